#include "import/traces/pt/pt_importer.h"

static const char *refusal_of(const struct pt_settings *settings, const struct trace_setup *setup)
{
    if (!settings->event)
        return "the recording does not describe its event";
    if (!settings->has_branches && strpbrk(setup->itrace->letters, "wp") == NULL)
        return "it has no branches (branch=0): import its events with --itrace wp";
    if (!setup->is_timed && setup->data->chunks.items[0].cpu >= 0)
        return "it has no times by which to tell its threads apart: record with tsc=1, or with"
               " --per-thread";
    return NULL;
}

static struct error *open_importer(struct trace_setup *setup, void **state)
{
    const struct itrace *itrace = setup->itrace;
    struct pt_importer *importer = *state = xcalloc(1, sizeof *importer);
    const struct pt_settings *settings = &importer->settings;
    TRY(itrace_check(itrace, "bcrwpeigl", "Intel PT"));
    importer->setup = setup;
    importer->settings = pt_settings_read(setup->data, setup->info);
    setup->is_timed = settings->clock.mult && settings->event->attr.sample_type & PERF_SAMPLE_TIME;
    if ((importer->refusal = refusal_of(settings, setup)))
        return NULL;
    importer->stores_calls = !*itrace->letters || strpbrk(itrace->letters, "bcr");
    if (importer->stores_calls)
        importer->instruction_event = trace_events_add(&setup->events, settings->event,
                                                       "traced-instructions", "instructions");
    // TSC packets alone come by the amount of trace, and would charge time to code with many
    // branches.
    if (importer->stores_calls && settings->has_fine_time)
        importer->time_event =
            trace_events_add(&setup->events, settings->event, "traced-time", "nanoseconds");
    TRY(pt_samples_init(&importer->samples, setup, settings));
    return trace_buffers_join(&setup->buffers, setup->data,
                              settings->is_snapshot ? pt_find_overlap : NULL);
}

static void survey(void *state, struct time_span *span)
{
    const struct pt_importer *importer = state;
    vector_each (buffer, &importer->setup->buffers.all) {
        vector_each (segment, &buffer->segments) {
            uint64_t first_ns, last_ns;
            flow_time_span(&importer->settings, &importer->setup->buffers, segment, &first_ns,
                           &last_ns);
            time_span_include(span, first_ns);
            time_span_include(span, last_ns);
        }
    }
}

static struct place_facts facts_of(void *context, uint32_t place)
{
    return traced_code_facts(&((struct pt_importer *)context)->code, place);
}

// A new thread comes out of its parent's clone call, unless it ran before the trace began. A forked
// process does too, but has its parent's stack.
static bool is_origin(void *context, uint64_t address)
{
    struct pt_importer *importer = context;
    const struct thread *thread = importer->current->moment.thread;
    if (!thread || thread->tid == thread->process->pid)
        return traced_code_is_program_entry(&importer->code, address);
    return thread->start_ns > importer->first_ns &&
           traced_code_follows_system_call(&importer->code, address);
}

static void begin_call(void *context, struct call_frame *frame, uint64_t address)
{
    struct pt_importer *importer = context;
    if (importer->stores_calls)
        call_rows_begin(&importer->calls, frame, &importer->current->moment, address);
}

static void end_call(void *context, const struct call_stack *stack, const struct call_frame *frame,
                     enum call_end end)
{
    struct pt_importer *importer = context;
    if (importer->stores_calls)
        call_rows_end(&importer->calls, stack, frame, end);
}

static void begin(void *state, struct conversion *conversion)
{
    struct pt_importer *importer = state;
    const struct pt_settings *settings = &importer->settings;
    const struct filters *filters = &conversion->options->filters;
    importer->conversion = conversion;
    traced_code_init(&importer->code, &conversion->code);
    call_tracker_init(&importer->tracker,
                      (struct call_observer){importer, facts_of, is_origin, begin_call, end_call});
    importer->tracker.sees_entries =
        settings->has_address_filter || settings->event->attr.exclude_user;
    traced_stacks_init(&importer->stacks, &importer->code, &importer->tracker,
                       &conversion->profile.tree);
    exact_costs_init(&importer->costs, conversion, &importer->stacks, importer->instruction_event,
                     importer->time_event);
    call_rows_init(&importer->calls, &importer->costs);
    pt_samples_begin(&importer->samples, conversion, &importer->stacks);
    importer->has_time_filter = importer->stores_calls && filters->of[FILTER_TIME].is_set;

    struct trace_buffers *buffers = &importer->setup->buffers;
    importer->streams = xcalloc(buffers->all.count, sizeof *importer->streams);
    for (size_t i = 0; i < buffers->all.count; i++)
        importer->streams[i] = (struct pt_stream){
            .decoder = flow_decoder_new(settings, buffers, &buffers->all.items[i],
                                        &importer->sections, traced_code_source(&importer->code)),
            .task = {UNKNOWN_ID, UNKNOWN_ID},
            .moment.cpu = buffers->all.items[i].cpu,
            .is_blind = true,
            .follows_gap = settings->is_snapshot,
        };
}

static void note_record(void *state, const struct record *record, struct trace_stream *stream)
{
    struct pt_importer *importer = state;
    const struct filter *filters = importer->conversion->options->filters.of;
    // These filters look a sample's address up when it is stored.
    if ((filters[FILTER_DSOS].is_set || filters[FILTER_SYMBOLS].is_set) &&
        record->type != RECORD_SAMPLE && record->type != RECORD_SWITCH)
        exact_costs_flush(&importer->costs);
    if (record->type == RECORD_TEXT_POKE && traced_code_poke(&importer->code, &record->text_poke)) {
        for (size_t i = 0; i < importer->setup->buffers.all.count; i++)
            flow_decoder_forget_code(importer->streams[i].decoder);
        code_sections_deinit(&importer->sections);
        exact_costs_flush(&importer->costs); // it holds blocks too
    }
    pt_threads_note_record(importer, record, stream);
}

static uint64_t finish(void *state, struct conversion *conversion)
{
    struct pt_importer *importer = state;
    struct diagnostics *diagnostics = &conversion->profile.diagnostics;
    if (importer->refusal) {
        trace_report_undecoded(diagnostics, importer->setup->data, importer->refusal);
        return 1;
    }
    vector_each (thread, &importer->threads)
        call_stack_clear(&(*thread)->stack);
    exact_costs_finish(&importer->costs);
    call_rows_report(&importer->calls, diagnostics);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "trace_threads_unknown",
                    importer->unseen_task_count,
                    "threads began while no context switches were recorded, so their code may be"
                    " given to another: record with --switch-events");
    const struct trace_buffers *buffers = &importer->setup->buffers;
    for (size_t i = 0; i < buffers->all.count; i++)
        importer->gaps.skipped_size += flow_decoder_skipped_size(importer->streams[i].decoder);
    return pt_gaps_report(&importer->gaps, &importer->settings, &importer->tracker, buffers->size,
                          diagnostics);
}

static void close_importer(void *state)
{
    struct pt_importer *importer = state;
    if (!importer)
        return;
    for (size_t i = 0; importer->streams && i < importer->setup->buffers.all.count; i++) {
        flow_decoder_free(importer->streams[i].decoder);
        pt_sampler_deinit(&importer->streams[i].sampler);
        vector_deinit(&importer->streams[i].runs.untimed);
    }
    free(importer->streams);
    vector_each (thread, &importer->threads) {
        call_stack_deinit(&(*thread)->stack);
        free(*thread);
    }
    vector_deinit(&importer->threads);
    hash_map_deinit(&importer->thread_numbers);
    code_sections_deinit(&importer->sections);
    traced_code_deinit(&importer->code);
    call_tracker_deinit(&importer->tracker);
    traced_stacks_deinit(&importer->stacks);
    exact_costs_deinit(&importer->costs);
    call_rows_deinit(&importer->calls);
    pt_samples_deinit(&importer->samples);
    pt_gaps_deinit(&importer->gaps);
    free(importer);
}

const struct trace_importer_type pt_importer_type = {.open = open_importer,
                                                     .survey = survey,
                                                     .begin = begin,
                                                     .advance = pt_steps_advance,
                                                     .note_record = note_record,
                                                     .finish = finish,
                                                     .close = close_importer};

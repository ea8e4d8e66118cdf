// Turns each ARM SPE record into a sample of the event that was traced.
#include "import/tables/memory_access.h"
#include "import/traces/trace_stream.h"
#include "machine/tasks.h"
#include "trace/counter_clock.h"
#include "trace/spe.h"

enum {
    CONFIG_TIMESTAMPS = 1 << 0
};

struct spe_stream {
    size_t next_segment;
    const struct trace_segment *segment;
    struct cursor trace;
    uint64_t passed_size, midr;
    struct spe_record record;
    bool has_record;
};

struct spe_importer {
    struct trace_setup *setup;
    const struct recorded_event *event;
    struct counter_clock clock;
    bool is_snapshot;
    struct conversion *conversion;
    struct spe_stream *streams;
    uint64_t every, record_count; // for --itrace=iNi
    uint64_t damaged_count, loss_count, unasked_count, threadless_count;
};

static struct error *open_importer(struct trace_setup *setup, void **state)
{
    const struct recording_info *info = setup->info;
    const struct itrace *itrace = setup->itrace;
    struct spe_importer *importer = *state = xcalloc(1, sizeof *importer);
    importer->setup = setup;
    TRY(itrace_check(itrace, "ibfmtaMe", "ARM SPE"));
    if (itrace->unit != PERIOD_DEFAULT && itrace->unit != PERIOD_INSTRUCTIONS)
        return error_new("--itrace: ARM SPE takes the period of i only in records, such as i10i");
    importer->every = MAX_OF(itrace->period, 1);
    for (size_t i = 0; i < info->event_count && !importer->event; i++)
        if (info->events[i]->attr.type == spe_pmu_type(setup->data))
            importer->event = info->events[i];
    if (!importer->event)
        return NULL;
    const struct perf_event_attr *attr = &importer->event->attr;
    if (attr->config & CONFIG_TIMESTAMPS && !attr->use_clockid)
        importer->clock = (struct counter_clock){info->tsc.shift, info->tsc.mult, info->tsc.zero,
                                                 info->tsc.cycles, info->tsc.mask};
    setup->is_timed = importer->clock.mult && attr->sample_type & PERF_SAMPLE_TIME;
    importer->is_snapshot = trace_chunks_overlap(setup->data);
    TRY(trace_buffers_join(&setup->buffers, setup->data,
                           importer->is_snapshot ? spe_find_overlap : NULL));
    importer->streams = xcalloc(setup->buffers.all.count, sizeof *importer->streams);
    for (size_t i = 0; i < setup->buffers.all.count; i++)
        importer->streams[i].midr =
            spe_midr(setup->data, setup->buffers.all.items[i].cpu, info->cpu_id);
    return NULL;
}

static uint64_t time_of(const struct spe_importer *importer, const struct spe_record *record)
{
    return record->timestamp ? counter_clock_time(&importer->clock, record->timestamp) : 0;
}

static void survey(void *state, struct time_span *span)
{
    const struct spe_importer *importer = state;
    const struct trace_buffers *buffers = &importer->setup->buffers;
    vector_each (buffer, &buffers->all) {
        vector_each (segment, &buffer->segments) {
            struct cursor trace = cursor_over(trace_segment_bytes(buffers, segment), false);
            struct spe_record record;
            for (enum spe_result result; (result = spe_read_record(&trace, &record)) != SPE_END;)
                if (result == SPE_RECORD)
                    time_span_include(span, time_of(importer, &record));
            mapped_file_release(&buffers->file, segment->offset, segment->size);
        }
    }
}

static void begin(void *state, struct conversion *conversion)
{
    ((struct spe_importer *)state)->conversion = conversion;
}

static bool read_record(struct spe_importer *importer, struct spe_stream *stream,
                        const struct trace_buffer *buffer)
{
    struct trace_buffers *buffers = &importer->setup->buffers;
    for (;;) {
        enum spe_result result = spe_read_record(&stream->trace, &stream->record);
        if (stream->segment)
            trace_buffers_pass(buffers, stream->segment, &stream->passed_size,
                               stream->segment->size - stream->trace.left);
        if (result == SPE_RECORD)
            return true;
        importer->damaged_count += result == SPE_DAMAGE;
        if (result != SPE_END)
            continue;
        if (stream->next_segment == buffer->segments.count)
            return false;
        importer->loss_count += stream->next_segment > 0;
        stream->segment = &buffer->segments.items[stream->next_segment++];
        stream->trace = cursor_over(trace_segment_bytes(buffers, stream->segment), false);
        stream->passed_size = 0;
    }
}

static bool is_asked_for(struct spe_importer *importer, const struct spe_record *record)
{
    static const struct {
        char letter;
        uint64_t events;
    } kinds[] = {{'f', SPE_L1_ACCESS | SPE_L1_MISS},
                 {'m', SPE_LAST_LEVEL_ACCESS | SPE_LAST_LEVEL_MISS},
                 {'t', SPE_TLB_ACCESS | SPE_TLB_MISS},
                 {'a', SPE_REMOTE}};
    const struct itrace *itrace = importer->setup->itrace;
    if (!*itrace->letters)
        return true;
    if (itrace_has(itrace, 'i'))
        return ++importer->record_count % importer->every == 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (record->events & kinds[i].events && itrace_has(itrace, kinds[i].letter))
            return true;
    return record->operation != SPE_OTHER &&
           itrace_has(itrace, record->operation == SPE_BRANCH ? 'b' : 'M');
}

static struct branch branch_of(const struct spe_record *record)
{
    return (struct branch){
        .from = record->pc,
        .to = record->target,
        .cycles = record->total_latency,
        .type = record->is_conditional ? PERF_BR_COND
                : record->is_indirect  ? PERF_BR_IND
                                       : PERF_BR_UNCOND,
        .is_mispredicted = record->events & SPE_MISPREDICTED,
        .is_predicted = !(record->events & SPE_MISPREDICTED),
        .is_not_taken = record->events & SPE_NOT_TAKEN,
    };
}

static void add_sample(struct spe_importer *importer, const struct spe_stream *stream,
                       const struct thread *thread, int32_t cpu)
{
    const struct spe_record *traced = &stream->record;
    const struct perf_event_attr *attr = &importer->event->attr;
    // The period is a 32-bit register's value.
    uint64_t period = attr->freq ? 1 : MIN_OF(MAX_OF(attr->sample_period, 1), UINT32_MAX);
    struct branch branch = branch_of(traced);
    struct record record = {
        .type = RECORD_SAMPLE,
        .mode = traced->mode,
        .time = time_of(importer, traced),
        .pid = thread ? thread->process->pid : UNKNOWN_ID,
        .tid = thread ? thread->tid : UNKNOWN_ID,
        .cpu = cpu,
        .event = importer->event,
        .sample = {.fields = PERF_SAMPLE_IP, .ip = traced->pc, .period = period * importer->every},
    };
    struct sample *sample = &record.sample;
    if (traced->operation == SPE_BRANCH) {
        sample->branches = &branch;
        sample->branch_count = 1;
    } else {
        sample->fields |= MEMORY_FIELDS;
        sample->data_address = traced->data_address;
        sample->physical_address = traced->physical_address;
        sample->data_source = spe_data_source(traced, stream->midr);
        sample->weight = sample->instruction_latency = traced->total_latency;
        sample->issue_latency = traced->issue_latency;
        sample->translation_latency = traced->translation_latency;
    }
    conversion_add(importer->conversion, &record);
}

// A processor's buffer without times could be matched with threads only by its context packets.
static struct thread *thread_of(const struct spe_importer *importer,
                                const struct trace_stream *stream, const struct spe_record *record)
{
    struct task_ids task = stream->scheduled;
    if (!importer->setup->is_timed && stream->buffer->cpu >= 0)
        task = (struct task_ids){UNKNOWN_ID, UNKNOWN_ID};
    if (record->tid >= 0 && record->tid != task.tid)
        task = (struct task_ids){UNKNOWN_ID, record->tid};
    return machine_thread(&importer->conversion->machine, task.pid, task.tid);
}

static void advance(void *state, struct trace_stream *stream, struct trace_turn *turn)
{
    struct spe_importer *importer = state;
    struct spe_stream *own = &importer->streams[stream->index];
    for (; turn->steps_left; turn->steps_left--) {
        if (!own->has_record && !(own->has_record = read_record(importer, own, stream->buffer))) {
            stream->is_done = true;
            return;
        }
        stream->time_ns = MAX_OF(stream->time_ns, time_of(importer, &own->record));
        if (stream->time_ns >= turn->limit_ns)
            return;
        const struct thread *thread = thread_of(importer, stream, &own->record);
        // Without times, only an address that is not mapped shows that an exec has happened.
        if (!turn->is_timed && thread &&
            trace_stream_wait_for_mapping(stream, turn, &importer->conversion->machine,
                                          thread->process, own->record.pc))
            return;
        if (is_asked_for(importer, &own->record)) {
            importer->threadless_count += !thread;
            add_sample(importer, own, thread, stream->buffer->cpu);
        } else {
            importer->unasked_count++;
        }
        own->has_record = false;
    }
}

static uint64_t finish(void *state, struct conversion *conversion)
{
    const struct spe_importer *importer = state;
    const struct aux_data *data = importer->setup->data;
    struct diagnostics *diagnostics = &conversion->profile.diagnostics;
    if (!importer->event) {
        trace_report_undecoded(diagnostics, data, "the recording does not describe its event");
        return 1;
    }
    trace_report_losses(diagnostics, importer->loss_count, importer->is_snapshot,
                        "with a longer period (-c)");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "trace_undecodable", importer->damaged_count,
                    "ARM SPE records are damaged or cut short, and give no sample");
    diagnostics_add(
        diagnostics, SEVERITY_WARNING, "spe_collisions", data->collision_count,
        "times the processor dropped samples because an earlier one was still under way,"
        " so slow operations are under-counted: record with a longer period (-c)");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "trace_threads_unknown",
                    importer->threadless_count,
                    "samples have no thread, and so no user code: record with ts_enable=1 and"
                    " --switch-events, or with --per-thread");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "dropped_by_itrace", importer->unasked_count,
                    "ARM SPE records are not among those that --itrace asks for");
    return importer->loss_count + importer->damaged_count;
}

static void close_importer(void *state)
{
    struct spe_importer *importer = state;
    if (importer)
        free(importer->streams);
    free(importer);
}

const struct trace_importer_type spe_importer_type = {.open = open_importer,
                                                      .survey = survey,
                                                      .begin = begin,
                                                      .advance = advance,
                                                      .finish = finish,
                                                      .close = close_importer};

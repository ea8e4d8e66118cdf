#include "import/sample_filter.h"

#include "profile/event_match.h"

enum symbol_verdict {
    VERDICT_DROP = 1,
    VERDICT_KEEP,
};

void sample_filter_init(struct sample_filter *sample_filter, const struct filters *filters,
                        const struct recording_info *info, struct code_map *code)
{
    *sample_filter = (struct sample_filter){.filters = filters, .info = info, .code = code};
    for (size_t kind = 0; kind < FILTER_KIND_COUNT; kind++)
        sample_filter->is_active |= filters->of[kind].is_set;
}

bool sample_filter_needs_span(const struct sample_filter *sample_filter)
{
    vector_each (range, &sample_filter->filters->of[FILTER_TIME].ranges)
        if (range->is_relative)
            return true;
    return false;
}

// A pipe can name further events until its end.
static bool has_event(struct sample_filter *sample_filter, size_t index)
{
    const struct recording_info *info = sample_filter->info;
    if (sample_filter->wanted_events.count != info->event_count) {
        size_t count = sample_filter->wanted_events.count = info->event_count;
        vector_reserve(&sample_filter->wanted_events, count);
        bool *is_wanted = memset(sample_filter->wanted_events.items, false, count),
             *is_match = xmalloc(count);
        const char **names = xcalloc(count, sizeof *names);
        for (size_t i = 0; i < count; i++)
            names[i] = info->events[i]->name;
        vector_each (wanted, &sample_filter->filters->of[FILTER_EVENT].items.strings) {
            events_match(wanted->bytes, names, count, is_match);
            for (size_t i = 0; i < count; i++)
                is_wanted[i] |= is_match[i];
        }
        free(names);
        free(is_match);
    }
    return sample_filter->wanted_events.items[index];
}

static bool has_dso(const struct sample_filter *sample_filter, const struct filter *filter,
                    struct location location)
{
    if (!location.dso_id)
        return false;
    const struct dso *dso = sample_filter->code->machine->dsos.all.items[location.dso_id - 1];
    return interner_find(&filter->items, dso->name) ||
           interner_find(&filter->items, dso->identity.path);
}

// By the function that is out of line, as in perf.
static bool has_symbol(struct sample_filter *sample_filter, const struct filter *filter,
                       struct location location)
{
    uint32_t *verdict =
        hash_map_at(&sample_filter->symbol_verdicts, location.offset, location.dso_id);
    if (!*verdict) {
        struct locations *locations = sample_filter->code->locations;
        struct lookup lookup = {.symbols = locations_dso_symbols(locations, location.dso_id),
                                .file_offset = location.offset};
        symbolizer_resolve(locations->symbolizer, &lookup, 1);
        uint32_t count = lookup.result.frame_count;
        const struct source_frame *frame = count ? &lookup.result.frames[count - 1] : NULL;
        bool is_named = frame && (interner_find(&filter->items, frame->name) ||
                                  interner_find(&filter->items, frame->linkage_name));
        *verdict = is_named ? VERDICT_KEEP : VERDICT_DROP;
    }
    return *verdict == VERDICT_KEEP;
}

// True also for the kinds that are not about the task.
static bool task_passes(const struct sample_filter *sample_filter, enum filter_kind kind,
                        const struct record *record, const struct thread *thread)
{
    const struct filter *filter = &sample_filter->filters->of[kind];
    switch (kind) {
    case FILTER_COMMS:
        return thread && interner_find(&filter->items, thread->name);
    case FILTER_PID:
        return filter_has_number(filter, sample_filter->span, (uint64_t)record->pid);
    case FILTER_TID:
        return filter_has_number(filter, sample_filter->span, (uint64_t)record->tid);
    case FILTER_CPU:
        return filter_has_number(filter, sample_filter->span, (uint64_t)record->cpu);
    case FILTER_TIME:
        return record->time && filter_has_number(filter, sample_filter->span, record->time);
    default:
        return true;
    }
}

static bool sample_passes(struct sample_filter *sample_filter, enum filter_kind kind,
                          const struct record *record, const struct thread *thread)
{
    const struct filter *filter = &sample_filter->filters->of[kind];
    if (kind == FILTER_EVENT)
        return has_event(sample_filter, record->event->index);
    if (kind == FILTER_HOST_ONLY || kind == FILTER_GUEST_ONLY)
        return cpu_mode_is_guest(record->mode) == (kind == FILTER_GUEST_ONLY);
    if (kind != FILTER_DSOS && kind != FILTER_SYMBOLS)
        return task_passes(sample_filter, kind, record, thread);
    struct location location = code_map_place(sample_filter->code, thread ? thread->process : NULL,
                                              record->mode, record->sample.ip);
    return kind == FILTER_DSOS ? has_dso(sample_filter, filter, location)
                               : has_symbol(sample_filter, filter, location);
}

bool sample_filter_keeps_sample(struct sample_filter *sample_filter, const struct record *record,
                                const struct thread *thread)
{
    bool is_kept = true;
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
        if (sample_filter->filters->of[kind].is_set &&
            !sample_passes(sample_filter, kind, record, thread)) {
            sample_filter->dropped_by[kind]++;
            is_kept = false;
        }
    }
    sample_filter->dropped += !is_kept;
    return is_kept;
}

bool sample_filter_keeps_task(const struct sample_filter *sample_filter,
                              const struct record *record, const struct thread *thread)
{
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++)
        if (sample_filter->filters->of[kind].is_set &&
            !task_passes(sample_filter, kind, record, thread))
            return false;
    return true;
}

static struct error *refuse_events(const struct recording_info *info)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < info->event_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", info->events[i]->name);
    return error_new("--event names none of its events, which are: %s", buffer_text(&names));
}

struct error *sample_filter_check(struct sample_filter *sample_filter,
                                  const struct recording_info *info)
{
    const struct filter *filters = sample_filter->filters->of;
    uint64_t fields = 0;
    bool has_wanted_event = false;
    for (size_t i = 0; i < info->event_count; i++) {
        fields |= info->events[i]->attr.sample_type;
        has_wanted_event |= has_event(sample_filter, i);
    }
    if (filters[FILTER_EVENT].is_set && !has_wanted_event)
        return refuse_events(info);
    if (filters[FILTER_CPU].is_set && !(fields & PERF_SAMPLE_CPU))
        return error_new(
            "--cpu cannot apply, as its samples name no cpu: record with --sample-cpu");
    if (filters[FILTER_TIME].is_set && !(fields & PERF_SAMPLE_TIME))
        return error_new("--time cannot apply, as its samples have no time: record with -T");
    return NULL;
}

void sample_filter_report(const struct sample_filter *sample_filter,
                          struct diagnostics *diagnostics)
{
    static const char *const kinds[FILTER_KIND_COUNT] = {
        [FILTER_COMMS] = "dropped_by_comms",
        [FILTER_DSOS] = "dropped_by_dsos",
        [FILTER_SYMBOLS] = "dropped_by_symbols",
        [FILTER_EVENT] = "dropped_by_event",
        [FILTER_PID] = "dropped_by_pid",
        [FILTER_TID] = "dropped_by_tid",
        [FILTER_CPU] = "dropped_by_cpu",
        [FILTER_TIME] = "dropped_by_time",
        [FILTER_HOST_ONLY] = "dropped_by_host_only",
        [FILTER_GUEST_ONLY] = "dropped_by_guest_only",
    };
    diagnostics_add(diagnostics, SEVERITY_WARNING, "samples_dropped", sample_filter->dropped,
                    "samples were left out by the filters");
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++)
        diagnostics_add(diagnostics, SEVERITY_NOTE, kinds[kind], sample_filter->dropped_by[kind],
                        "samples did not pass --%s, and perhaps other filters",
                        filter_option(kind));
}

void sample_filter_deinit(struct sample_filter *sample_filter)
{
    hash_map_deinit(&sample_filter->symbol_verdicts);
    vector_deinit(&sample_filter->wanted_events);
}

#include "convert/sieve.h"

#include "base/text.h"

enum verdict {
    VERDICT_DROP = 1,
    VERDICT_KEEP,
};

void sieve_init(struct sieve *sieve, const struct filters *filters, struct code_map *code)
{
    *sieve = (struct sieve){.filters = filters, .code = code};
    for (size_t kind = 0; kind < FILTER_KIND_COUNT; kind++)
        sieve->is_active |= filters->of[kind].is_set;
}

bool sieve_needs_span(const struct sieve *sieve)
{
    vector_each (range, &sieve->filters->of[FILTER_TIME].ranges)
        if (range->is_relative)
            return true;
    return false;
}

static uint64_t time_at(struct time_span span, uint64_t billionths)
{
    uint64_t length = span.last_ns - span.first_ns;
    return span.first_ns + length / WHOLE_RECORDING * billionths +
           length % WHOLE_RECORDING * billionths / WHOLE_RECORDING;
}

static bool has_number(const struct sieve *sieve, const struct filter *filter, uint64_t number)
{
    vector_each (range, &filter->ranges) {
        uint64_t first = range->first, last = range->last;
        if (range->is_relative) {
            // Parts that meet share no sample.
            first = time_at(sieve->span, first);
            last = time_at(sieve->span, last) - (last < WHOLE_RECORDING);
        }
        if (number >= first && number <= last)
            return true;
    }
    return false;
}

// `cycles` also stands for cycles:u and cycles:ppp.
static bool names_event(const char *wanted, const struct recorded_event *event)
{
    if (!text_starts_with(event->name, wanted))
        return false;
    const char *rest = event->name + strlen(wanted);
    return !*rest || *rest == '/' || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWeb")]);
}

static bool has_event(const struct filter *filter, const struct recorded_event *event)
{
    vector_each (wanted, &filter->items.strings)
        if (names_event(wanted->bytes, event))
            return true;
    return false;
}

static bool has_dso(const struct sieve *sieve, const struct filter *filter,
                    struct location location)
{
    if (!location.dso_id)
        return false;
    const struct dso *dso = sieve->code->machine->dsos.all.items[location.dso_id - 1];
    return interner_find(&filter->items, dso->name) ||
           interner_find(&filter->items, dso->identity.path);
}

// By the function that is out of line, as in perf.
static bool has_symbol(struct sieve *sieve, const struct filter *filter, struct location location)
{
    uint32_t *verdict = hash_map_at(&sieve->symbol_verdicts, location.offset, location.dso_id);
    if (!*verdict) {
        struct locations *locations = sieve->code->locations;
        struct lookup lookup = {.module = locations_module(locations, location.dso_id),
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
static bool task_passes(const struct sieve *sieve, enum filter_kind kind,
                        const struct record *record, const struct thread *thread)
{
    const struct filter *filter = &sieve->filters->of[kind];
    switch (kind) {
    case FILTER_COMMS:
        return thread && interner_find(&filter->items, thread->name);
    case FILTER_PID:
        return has_number(sieve, filter, (uint64_t)record->pid);
    case FILTER_TID:
        return has_number(sieve, filter, (uint64_t)record->tid);
    case FILTER_CPU:
        return has_number(sieve, filter, (uint64_t)record->cpu);
    case FILTER_TIME:
        return record->time && has_number(sieve, filter, record->time);
    default:
        return true;
    }
}

static bool sample_passes(struct sieve *sieve, enum filter_kind kind, const struct record *record,
                          const struct thread *thread)
{
    const struct filter *filter = &sieve->filters->of[kind];
    if (kind == FILTER_EVENT)
        return has_event(filter, record->event);
    if (kind == FILTER_HOST_ONLY || kind == FILTER_GUEST_ONLY)
        return cpu_mode_is_guest(record->mode) == (kind == FILTER_GUEST_ONLY);
    if (kind != FILTER_DSOS && kind != FILTER_SYMBOLS)
        return task_passes(sieve, kind, record, thread);
    struct location location = code_map_place(sieve->code, thread ? thread->process : NULL,
                                              record->mode, record->sample.ip);
    return kind == FILTER_DSOS ? has_dso(sieve, filter, location)
                               : has_symbol(sieve, filter, location);
}

bool sieve_keeps_sample(struct sieve *sieve, const struct record *record,
                        const struct thread *thread)
{
    bool is_kept = true;
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
        if (sieve->filters->of[kind].is_set && !sample_passes(sieve, kind, record, thread)) {
            sieve->dropped_by[kind]++;
            is_kept = false;
        }
    }
    sieve->dropped += !is_kept;
    return is_kept;
}

bool sieve_keeps_task(const struct sieve *sieve, const struct record *record,
                      const struct thread *thread)
{
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++)
        if (sieve->filters->of[kind].is_set && !task_passes(sieve, kind, record, thread))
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

struct error *sieve_check(const struct sieve *sieve, const struct recording_info *info)
{
    const struct filter *filters = sieve->filters->of;
    uint64_t fields = 0;
    bool has_wanted_event = false;
    for (size_t i = 0; i < info->event_count; i++) {
        fields |= info->events[i]->attr.sample_type;
        has_wanted_event |= has_event(&filters[FILTER_EVENT], info->events[i]);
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

void sieve_report(const struct sieve *sieve, struct diagnostics *diagnostics)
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
    diagnostics_add(diagnostics, SEVERITY_WARNING, "samples_dropped", sieve->dropped,
                    "samples were left out by the filters");
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++)
        diagnostics_add(diagnostics, SEVERITY_NOTE, kinds[kind], sieve->dropped_by[kind],
                        "samples did not pass --%s, and perhaps other filters",
                        filter_option(kind));
}

void sieve_deinit(struct sieve *sieve)
{
    hash_map_deinit(&sieve->symbol_verdicts);
}

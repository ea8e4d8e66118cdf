#include "perfdata/read_stats.h"

#include "base/buffer.h"

#include <inttypes.h>

static const char lost_records[] = "lost_records", cut_map_lists[] = "cut_map_lists";

void read_stats_add_damage(struct read_stats *stats, const char *part, uint64_t offset,
                           const char *cause, ...)
{
    if (stats->damage_count++)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "at offset %" PRIu64 "%s%s, ", offset, part ? " of " : "",
                  part ? part : "");
    va_list arguments;
    va_start(arguments, cause);
    buffer_vprintf(&text, cause, arguments);
    va_end(arguments);
    stats->first_damage = buffer_take(&text);
}

static void report_damage(const struct read_stats *stats, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unfinished_recording", stats->is_unfinished,
                    "recording ends at offset %" PRIu64 " unfinished: its recorder was killed or is"
                    " still running, so it lacks host facts and the table of build ids",
                    stats->unfinished_size);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "damaged_input", stats->damage_count,
                    "%s: %s; the intact records before it were read",
                    stats->damage_count == 1 ? "place is damaged or cut short"
                                             : "places are damaged or cut short, the first",
                    stats->first_damage);
}

uint64_t read_stats_lost_count(const struct read_stats *stats)
{
    return stats->dropped_samples + MAX_OF(stats->overflowed_samples, stats->overflowed_records);
}

static void report_losses(const struct read_stats *stats, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_WARNING, lost_records, stats->overflowed_records,
                    "records, mostly samples, were lost while recording because a buffer was full:"
                    " raise `perf record --mmap-pages` or sample less often");
    diagnostics_add(
        diagnostics, SEVERITY_WARNING, "lost_samples",
        read_stats_lost_count(stats) - stats->overflowed_records, "samples were lost %s",
        stats->overflowed_samples > stats->overflowed_records + stats->dropped_samples
            ? "because a buffer was full: raise `perf record --mmap-pages` or sample less often"
            : "by the processor while recording: sample less often, or fewer events at once");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "bpf_filtered_samples", stats->filtered_samples,
                    "samples were dropped on purpose by `perf record --filter`");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "throttled", stats->throttles,
                    "times the kernel paused sampling, so busy periods are under-counted: lower"
                    " `perf record -F`, or raise kernel.perf_event_max_sample_rate");
    diagnostics_add(diagnostics, SEVERITY_WARNING, cut_map_lists, stats->cut_map_lists,
                    "processes had more mappings than perf had time to list, so some of their code"
                    " has no binary: raise `perf record --proc-map-timeout`");
}

void read_stats_report(const struct read_stats *stats, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_NOTE, "sample_records", stats->sample_records,
                    "sample records were read");
    report_damage(stats, diagnostics);
    report_losses(stats, diagnostics);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unknown_records", stats->unknown_records,
                    "records of types that this version does not know were skipped");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "late_records", stats->late_records,
                    "records came too late to be put in order of time, and were applied as they"
                    " came");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "aux_trace_bytes", stats->aux_bytes,
                    "bytes of hardware trace (CoreSight, BTS or --aux-sample) were not decoded: run"
                    " `perf inject --itrace -i INPUT -o OUTPUT` and import its output");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unjoined_callchains",
                    stats->unjoined_callchains,
                    "samples have only kernel frames: their deferred user frames never came");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "counter_resets", stats->counter_resets,
                    "counter readings were below the one before, and give no sample");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unknown_counters", stats->unknown_counters,
                    "counter readings belong to no recorded event, and give no sample");
}

const char *read_stats_remedy_for_lost_mappings(const struct diagnostics *diagnostics)
{
    if (diagnostics_have(diagnostics, cut_map_lists))
        return "perf had no time to list all mappings, so raise `perf record --proc-map-timeout`";
    if (diagnostics_have(diagnostics, lost_records))
        return "records were lost, so raise `perf record --mmap-pages`";
    return NULL;
}

void read_stats_deinit(struct read_stats *stats)
{
    free(stats->first_damage);
}

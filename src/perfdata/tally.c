#include "perfdata/tally.h"

#include "base/buffer.h"

#include <inttypes.h>

void tally_damage(struct tally *tally, const char *part, uint64_t offset, const char *cause, ...)
{
    if (tally->damage_count++)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "at offset %" PRIu64 "%s%s, ", offset, part ? " of " : "",
                  part ? part : "");
    va_list arguments;
    va_start(arguments, cause);
    buffer_vprintf(&text, cause, arguments);
    va_end(arguments);
    tally->first_damage = buffer_take(&text);
}

static void report_damage(const struct tally *tally, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unfinished_recording", tally->is_unfinished,
                    "recording ends at offset %" PRIu64 " unfinished: its recorder was killed or is"
                    " still running, so it lacks host facts and the table of build ids",
                    tally->unfinished_size);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "damaged_input", tally->damage_count,
                    "%s: %s; the intact records before it were read",
                    tally->damage_count == 1 ? "place is damaged or cut short"
                                             : "places are damaged or cut short, the first",
                    tally->first_damage);
}

static void report_losses(const struct tally *tally, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_WARNING, "lost_records", tally->overflowed_records,
                    "records, mostly samples, were lost while recording because a buffer was full:"
                    " raise `perf record --mmap-pages` or sample less often");
    uint64_t unreported =
        tally->overflowed_samples - MIN_OF(tally->overflowed_samples, tally->overflowed_records);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "lost_samples",
                    tally->dropped_samples + unreported,
                    "samples were lost by the processor or kernel while recording: sample less"
                    " often, or raise `perf record --mmap-pages`");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "bpf_filtered_samples", tally->filtered_samples,
                    "samples were dropped on purpose by `perf record --filter`");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "throttled", tally->throttles,
                    "times the kernel paused sampling, so busy periods are under-counted: lower"
                    " `perf record -F`, or raise kernel.perf_event_max_sample_rate");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "cut_map_lists", tally->cut_map_lists,
                    "processes had more mappings than perf had time to list, so some of their code"
                    " has no binary: raise `perf record --proc-map-timeout`");
}

void tally_report(const struct tally *tally, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_NOTE, "sample_records", tally->sample_records,
                    "sample records were read");
    report_damage(tally, diagnostics);
    report_losses(tally, diagnostics);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unknown_records", tally->unknown_records,
                    "records of types that this version does not know were skipped");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "late_records", tally->late_records,
                    "records came too late to be put in order of time, and were applied as they"
                    " came");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "aux_trace_bytes", tally->aux_bytes,
                    "bytes of hardware trace (Intel PT, ARM SPE, CoreSight) were not decoded: run"
                    " `perf inject --itrace -i INPUT -o OUTPUT` and import its output");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unjoined_callchains",
                    tally->unjoined_callchains,
                    "samples have only kernel frames: their deferred user frames never came");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "counter_resets", tally->counter_resets,
                    "counter readings were below the one before, and give no sample");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "unknown_counters", tally->unknown_counters,
                    "counter readings belong to no recorded event, and give no sample");
}

void tally_deinit(struct tally *tally)
{
    free(tally->first_damage);
}

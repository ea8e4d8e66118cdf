#include "import/traces/trace_stream.h"

#include "machine/mappings.h"

enum {
    LONGEST_WAIT_NS = 10000000
};

const struct recorded_event *trace_events_add(struct trace_events *events,
                                              const struct recorded_event *traced, const char *name,
                                              const char *unit)
{
    struct recorded_event event = {
        .index = (uint32_t)events->all.count,
        .attr = {.type = traced->attr.type,
                 .sample_type = traced->attr.sample_type | PERF_SAMPLE_TIME},
        .name = name,
        .unit = unit,
        .pmu = traced->pmu,
    };
    const struct recorded_event *kept = arena_copy(&events->arena, &event, sizeof event);
    vector_push(&events->all, kept);
    return kept;
}

void trace_report_undecoded(struct diagnostics *diagnostics, const struct aux_data *data,
                            const char *cause)
{
    diagnostics_add(diagnostics, SEVERITY_WARNING, "aux_trace_bytes", data->promised_size,
                    "bytes of %s trace were not decoded, as %s",
                    data->kind == AUX_INTEL_PT ? "Intel PT" : "ARM SPE", cause);
}

void trace_report_losses(struct diagnostics *diagnostics, uint64_t count, bool is_snapshot,
                         const char *way_to_trace_less)
{
    if (is_snapshot)
        diagnostics_add(diagnostics, SEVERITY_NOTE, "trace_snapshot_gaps", count,
                        "gaps lie between snapshots: for longer ones, record with a larger buffer"
                        " (-m,128M)");
    else
        diagnostics_add(diagnostics, SEVERITY_WARNING, "trace_data_lost", count,
                        "times trace was lost because its buffer was full: record with a larger one"
                        " (-m,128M), or %s",
                        way_to_trace_less);
}

bool trace_stream_wait(struct trace_stream *stream, const struct trace_turn *turn)
{
    const struct record *next = turn->next_record;
    stream->is_waiting =
        next && (!turn->is_timed || next->time <= stream->time_ns + LONGEST_WAIT_NS);
    return stream->is_waiting;
}

bool trace_stream_wait_for_mapping(struct trace_stream *stream, const struct trace_turn *turn,
                                   const struct machine *machine, const struct process *process,
                                   uint64_t address)
{
    const struct record *next = turn->next_record;
    if (!next || address >> 63 || machine_find_code(machine, process, MODE_USER, address))
        return false;
    bool is_leaving =
        next->type == RECORD_EXIT || (next->type == RECORD_SWITCH && next->context_switch.is_out);
    return !(is_leaving && next->tid == stream->scheduled.tid) && trace_stream_wait(stream, turn);
}

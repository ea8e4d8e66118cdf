#include "import/tables/tracepoints.h"

struct event_plan {
    const struct trace_format *format; // that the plan was made from
    struct field_plan *plan;
};

static const struct field_plan *plan_for(struct tracepoint_writer *writer,
                                         const struct recorded_event *event)
{
    while (writer->plans.count <= event->index)
        vector_push(&writer->plans, (struct event_plan){0});
    struct event_plan *known = &writer->plans.items[event->index];
    if (!known->format && event->trace_format)
        *known = (struct event_plan){event->trace_format, field_plan_new(event->trace_format)};
    return known->plan;
}

void tracepoint_writer_add(struct tracepoint_writer *writer, const struct recording_info *info,
                           const struct record *record, int64_t sample_id, struct load *load)
{
    const struct recorded_event *event = record->event;
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !load_wants(load, TABLE_SAMPLE_TRACEPOINTS))
        return;
    struct cursor raw = cursor_over(record->sample.raw, info->is_swapped), head = raw;
    // In a group read the data is the leader's alone. It starts with its tracepoint's id.
    if (record->sample.fields & PERF_SAMPLE_READ && cursor_u16(&head) != event->attr.config)
        return;
    const struct field_plan *plan = plan_for(writer, event);
    if (!plan) {
        writer->undecoded_count++;
        return;
    }
    writer->json.size = 0;
    writer->cut_count += !field_plan_run(plan, raw, &writer->json);
    load_add(load, &(struct sample_tracepoints_row){.sample_id = sample_id,
                                                    .fields = buffer_text(&writer->json)});
}

void tracepoint_writer_report(const struct tracepoint_writer *writer,
                              struct diagnostics *diagnostics)
{
    diagnostics_add(
        diagnostics, SEVERITY_WARNING, "undecoded_tracepoints", writer->undecoded_count,
        "tracepoint samples have no fields: the recording lacks their format, which perf"
        " writes when it finishes, or that is malformed");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "cut_tracepoints", writer->cut_count,
                    "tracepoint samples are shorter than their format, so some fields are null");
}

void tracepoint_writer_deinit(struct tracepoint_writer *writer)
{
    vector_each (known, &writer->plans)
        field_plan_free(known->plan);
    vector_deinit(&writer->plans);
    buffer_deinit(&writer->json);
}

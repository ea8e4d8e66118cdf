#include "perfdata/order/loss_spans.h"

enum {
    MAX_CPUS = 1 << 16
};

// The slot for the time of the latest record on this record's processor; NULL if it names none. The
// cpu field comes after the time and the optional fields that are counted here.
static uint64_t *latest_on_cpu(struct loss_spans *spans, const struct event_table *events,
                               const struct raw_record *record)
{
    const struct event *event = event_of_record(events, record);
    uint64_t fields = event ? event->recorded.attr.sample_type : 0;
    if (!(fields & PERF_SAMPLE_CPU))
        return NULL;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    size_t words = 1U + !!(fields & PERF_SAMPLE_ID) + !!(fields & PERF_SAMPLE_STREAM_ID) +
                   (is_sample && fields & PERF_SAMPLE_ADDR);
    size_t time_at =
        is_sample ? event->sample_time_at : trailer_end(events, record) - event->trailer_time_at;
    struct cursor body = raw_record_body(record);
    cursor_take(&body, time_at + words * sizeof(uint64_t) - RECORD_HEADER_SIZE);
    uint32_t cpu = cursor_u32(&body);
    if (body.overran || cpu >= MAX_CPUS)
        return NULL;
    while (spans->latest_by_cpu.count <= cpu)
        vector_push(&spans->latest_by_cpu, 0);
    return &spans->latest_by_cpu.items[cpu];
}

void loss_spans_note_record(struct loss_spans *spans, const struct event_table *events,
                            const struct raw_record *record, uint64_t time_ns)
{
    uint64_t *latest = time_ns ? latest_on_cpu(spans, events, record) : NULL;
    if (latest)
        *latest = time_ns;
}

void loss_spans_add(struct loss_spans *spans, const struct event_table *events,
                    const struct raw_record *record, uint64_t earliest_ns)
{
    uint64_t time_ns = time_of_record(events, record);
    if (!time_ns)
        return;
    const uint64_t *latest = latest_on_cpu(spans, events, record);
    struct loss_span span = {MIN_OF(latest ? *latest : earliest_ns, time_ns), time_ns};
    while (spans->all.count && spans->all.items[spans->all.count - 1].to_ns >= span.from_ns) {
        struct loss_span last = spans->all.items[--spans->all.count];
        span =
            (struct loss_span){MIN_OF(span.from_ns, last.from_ns), MAX_OF(span.to_ns, last.to_ns)};
    }
    vector_push(&spans->all, span);
}

void loss_spans_deinit(struct loss_spans *spans)
{
    vector_deinit(&spans->all);
    vector_deinit(&spans->latest_by_cpu);
}

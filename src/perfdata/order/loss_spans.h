// The stretches of time in which records are missing because a ring buffer was full. The kernel
// reports a loss only when it is over, so the scan finds its start: the buffer's last record.
// Zero-initialised is empty.
#pragma once

#include "perfdata/decode/events.h"

struct loss_span {
    uint64_t from_ns, to_ns; // the records at both ends are there
};

struct loss_spans {
    VECTOR(struct loss_span) all; // in order, and apart
    VECTOR(uint64_t) latest_by_cpu;
};

void loss_spans_note_record(struct loss_spans *spans, const struct event_table *events,
                            const struct raw_record *record, uint64_t time_ns);

// For a LOST record. The loss begins at `earliest_ns` if records do not name their processor.
void loss_spans_add(struct loss_spans *spans, const struct event_table *events,
                    const struct raw_record *record, uint64_t earliest_ns);

// Whether any record between these times may be missing.
static inline bool loss_spans_overlap(const struct loss_spans *spans, uint64_t from_ns,
                                      uint64_t to_ns)
{
    size_t first_after = vector_count_up_to(&spans->all, to_ns, from_ns);
    return first_after < spans->all.count && spans->all.items[first_after].from_ns < to_ns;
}

void loss_spans_deinit(struct loss_spans *spans);

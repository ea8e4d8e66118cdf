// Stores the fields of tracepoint and probe samples. Zero-initialised is ready.
#pragma once

#include "base/diagnostics.h"
#include "import/tables/field_plan.h"
#include "perfdata/recording.h"
#include "store/load/load.h"

struct tracepoint_writer {
    VECTOR(struct event_plan) plans; // by event index
    struct buffer json;
    uint64_t undecoded_count, cut_count;
};

// For any sample with raw data.
void tracepoint_writer_add(struct tracepoint_writer *writer, const struct recording_info *info,
                           const struct record *record, int64_t sample_id, struct load *load);
void tracepoint_writer_report(const struct tracepoint_writer *writer,
                              struct diagnostics *diagnostics);
void tracepoint_writer_deinit(struct tracepoint_writer *writer);

// A recording's metadata, whether in a file's header and feature sections or in the
// recorder's own records. Zero-initialised is empty.
#pragma once

#include "perfdata/decode/events.h"
#include "perfdata/file/build_ids.h"
#include "perfdata/file/tracing_data.h"
#include "perfdata/recording.h"

struct metadata {
    struct recording_info info;
    struct event_table events;
    struct build_id_table build_ids;
    struct tracepoints tracepoints;
    struct interner texts;
    struct hash_map pmu_names;        // to a text, by attr type
    struct hash_map tracepoint_names; // to a text, by attr config: only old perf lists them
    VECTOR(const struct recorded_event *) described_events;
    bool is_changed; // since the events were last described
    bool is_from_perf_stat;
};

// Reads one feature section. False if it is malformed.
bool metadata_read_feature(struct metadata *metadata, uint64_t feature, struct cursor section);

// Reads entries of old perf's list of event names.
void metadata_read_event_types(struct metadata *metadata, struct cursor entries);

// Takes any record that perf itself made (type 64 and up), and ignores those not needed.
MUST_CHECK struct error *metadata_read_record(struct metadata *metadata,
                                              const struct raw_record *record, bool *is_malformed);

// Updates `info` and the events' names, units and formats from what has been read so far.
void metadata_describe_events(struct metadata *metadata);

void metadata_deinit(struct metadata *metadata);

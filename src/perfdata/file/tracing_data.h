// The tracepoint formats that a recording carries. Zero-initialised is empty.
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/vector.h"
#include "perfdata/record.h"

struct tracepoint {
    const char *name; // such as sched:sched_switch
    struct trace_format format;
};

struct tracepoints {
    struct hash_map numbers; // by id, which is an attr's config
    VECTOR(const struct tracepoint *) all;
    struct arena arena;
};

// Copies the formats out of perf's tracing data. False if it is malformed; those before the damage
// are kept.
bool tracepoints_read(struct tracepoints *tracepoints, struct span tracing_data);
// NULL if there is none.
const struct tracepoint *tracepoint_with_id(const struct tracepoints *tracepoints, uint64_t id);
void tracepoints_deinit(struct tracepoints *tracepoints);

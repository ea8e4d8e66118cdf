// Who ran traced code, where and when.
#pragma once

#include "import/traces/pt/traced_code.h"

struct trace_moment {
    struct thread *thread; // NULL if unknown
    int32_t cpu;
    uint64_t time_ns;
};

// A sample of the instruction at `address`, as the filters and the conversion take it.
static inline struct record trace_moment_sample(const struct trace_moment *moment,
                                                const struct recorded_event *event,
                                                uint64_t address, uint64_t period)
{
    return (struct record){
        .type = RECORD_SAMPLE,
        .mode = traced_mode(address),
        .time = moment->time_ns,
        .pid = moment->thread ? moment->thread->process->pid : UNKNOWN_ID,
        .tid = moment->thread ? moment->thread->tid : UNKNOWN_ID,
        .cpu = moment->cpu,
        .event = event,
        .sample = {.fields = PERF_SAMPLE_IP, .ip = address, .period = period},
    };
}

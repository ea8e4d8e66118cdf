// Pairs each thread's switch out with its next switch in. Zero-initialised is ready.
#pragma once

#include "import/sample_filter.h"
#include "store/load/load.h"

struct off_cpu {
    struct hash_map numbers; // by tid
    VECTOR(struct switch_state) threads;
};

// Whether the event's samples are taken as a thread leaves the processor.
static inline bool samples_switches(const struct recorded_event *event)
{
    if (event->attr.type == PERF_TYPE_SOFTWARE)
        return event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    return event->attr.type == PERF_TYPE_TRACEPOINT &&
           strcmp(event->name, "sched:sched_switch") == 0;
}

// The stack of such a sample goes to the interval that begins next.
void off_cpu_note_stack(struct off_cpu *off_cpu, int32_t tid, uint32_t stack_id);

// `thread` may be NULL. The filters judge an interval by its start.
void off_cpu_add_switch(struct off_cpu *off_cpu, const struct record *record, struct thread *thread,
                        const struct sample_filter *sample_filter,
                        const struct recording_info *info, struct load *load);

// Writes the intervals that have not ended.
void off_cpu_finish(struct off_cpu *off_cpu, struct load *load);
void off_cpu_deinit(struct off_cpu *off_cpu);

// The samples that --itrace asks of an Intel PT trace: single branches, instructions at a period,
// and ptwrite and power events. The events have perf's names.
#pragma once

#include "import/traces/pt/trace_moment.h"
#include "import/traces/pt/traced_stacks.h"
#include "import/traces/trace_stream.h"
#include "trace/pt/flow.h"

// An instruction, and its stack.
struct traced_point {
    uint64_t address;
    uint32_t callers, place;
};

// What one stream has seen. Zero-initialised is ready.
struct pt_sampler {
    struct branch open_branch; // its target comes with the next step; `from` is 0 if there is none
    struct traced_point last_point;
    uint64_t last_time_ns, fall_through;
    VECTOR(struct branch) history; // the newest last
    uint64_t instructions;         // since the last sample of one
    uint64_t next_sample_ns;
};

struct pt_samples {
    const struct itrace *itrace;
    const struct recorded_event *branch_event, *instruction_event; // NULL unless asked for
    const struct recorded_event *flow_events[FLOW_EVENT_COUNT];
    bool is_wanted;
    uint64_t period; // in instructions or nanoseconds
    bool is_period_time;

    struct conversion *conversion;
    struct traced_stacks *stacks;

    VECTOR(struct branch) newest_first;
};

// Adds the events that are asked for.
MUST_CHECK struct error *pt_samples_init(struct pt_samples *samples, struct trace_setup *setup,
                                         const struct pt_settings *settings);
// Before the first step.
void pt_samples_begin(struct pt_samples *samples, struct conversion *conversion,
                      struct traced_stacks *stacks);
void pt_samples_deinit(struct pt_samples *samples);

// Control has come to `target`, or has left the traced code if that is 0.
void pt_samples_arrive(struct pt_samples *samples, struct pt_sampler *sampler,
                       const struct trace_moment *moment, uint64_t target);
void pt_samples_add_block(struct pt_samples *samples, struct pt_sampler *sampler,
                          const struct trace_moment *moment, uint32_t callers,
                          const struct block_cache_entry *block);
void pt_samples_add_interrupt(struct pt_sampler *sampler, const struct trace_moment *moment,
                              struct traced_point point);
void pt_samples_add_enable(struct pt_samples *samples, struct pt_sampler *sampler,
                           const struct trace_moment *moment, struct traced_point point);
void pt_samples_add_event(struct pt_samples *samples, struct pt_sampler *sampler,
                          const struct trace_moment *moment, const struct flow_step *step);

// After a gap, or for another thread.
void pt_sampler_forget(struct pt_sampler *sampler);
void pt_sampler_deinit(struct pt_sampler *sampler);

// The state of an Intel PT import. pt_importer.c sets it up and follows the records, pt_threads.c
// says which thread a stream runs, and pt_steps.c takes the decoder's steps.
#pragma once

#include "import/traces/pt/call_rows.h"
#include "import/traces/pt/pt_gaps.h"
#include "import/traces/pt/pt_samples.h"

// A thread across its renames and its moves between processors.
struct traced_thread {
    const struct process *process;
    struct call_stack stack;
};

struct pt_stream {
    struct flow_decoder *decoder;
    struct flow_step step; // the next to be taken, if `has_step`
    bool has_step;

    struct task_ids task;
    struct trace_moment moment; // its time is that of the last step
    struct traced_thread *thread;
    uint32_t runner;
    uint32_t user_generation, kernel_generation; // of the mappings whose code the decoder has
    struct recent_runs runs;

    bool is_in_kernel, is_enabled;
    bool is_blind; // threads that run on its processor now leave no trace
    bool follows_gap;
    struct pt_sampler sampler;
};

struct pt_importer {
    struct trace_setup *setup;
    struct pt_settings settings;
    const char *refusal; // why the trace cannot be decoded at all, or NULL
    struct conversion *conversion;

    struct pt_stream *streams, *current;
    struct code_sections sections;
    struct traced_code code;
    struct hash_map thread_numbers;
    VECTOR(struct traced_thread *) threads;
    uint64_t first_ns; // of the trace
    uint64_t unseen_task_count;

    struct call_tracker tracker;
    struct traced_stacks stacks;
    const struct recorded_event *instruction_event, *time_event; // of the exact costs, or NULL
    bool stores_calls, has_time_filter;
    struct exact_costs costs;
    struct call_rows calls;
    struct pt_samples samples;
    struct pt_gaps gaps;
};

// Brings the stream's thread and code up to what the records have told.
void pt_threads_refresh(struct pt_importer *importer, struct pt_stream *stream);
// The stream now runs that task.
void pt_threads_adopt(struct pt_importer *importer, struct pt_stream *stream, struct task_ids task);
// Some of what the thread did is not in the trace.
void pt_threads_lose(struct traced_thread *thread);
// The thread has become another, or runs another program.
void pt_threads_begin_anew(struct traced_thread *thread);
// `stream` is that of the record's processor, or NULL.
void pt_threads_note_record(struct pt_importer *importer, const struct record *record,
                            const struct trace_stream *stream);

void pt_steps_advance(void *importer, struct trace_stream *stream, struct trace_turn *turn);

#include "import/tables/off_cpu.h"

#include "import/tables/machine_tables.h"

struct switch_state {
    uint32_t sampled_stack_id;          // since the thread last came on
    struct off_cpu_intervals_row row;   // has a thread while the interval is open
    const struct thread *exited_thread; // if it left after its exit: mostly for good
};

static struct switch_state *state_of(struct off_cpu *off_cpu, int32_t tid)
{
    uint32_t number = hash_map_number(&off_cpu->numbers, (uint32_t)tid, 0);
    if (number > off_cpu->threads.count)
        vector_push(&off_cpu->threads, (struct switch_state){0});
    return &off_cpu->threads.items[number - 1];
}

void off_cpu_note_stack(struct off_cpu *off_cpu, int32_t tid, uint32_t stack_id)
{
    state_of(off_cpu, tid)->sampled_stack_id = stack_id;
}

// `returned` is the thread that came on under this tid at `end_ns`, or NULL if none is known to.
static void close_interval(struct switch_state *state, const struct thread *returned,
                           uint64_t end_ns, struct load *load)
{
    state->row.end_ns =
        returned && end_ns >= (uint64_t)state->row.start_ns ? (int64_t)end_ns : SQL_NULL;
    if (state->row.thread_id && (!state->exited_thread || state->exited_thread == returned))
        load_add(load, &state->row);
    state->row.thread_id = 0;
}

// Linux 4.17 began to mark preemption, and 5.5 to take attrs of this size.
static const char *reason_for(const struct record *record, const struct recording_info *info)
{
    if (record->context_switch.is_preempted)
        return "preempted";
    bool would_be_marked = info->kernel_release ? strverscmp(info->kernel_release, "4.17") >= 0
                                                : record->event->attr.size >= PERF_ATTR_SIZE_VER6;
    return would_be_marked ? "blocked" : NULL;
}

void off_cpu_add_switch(struct off_cpu *off_cpu, const struct record *record, struct thread *thread,
                        const struct sample_filter *sample_filter,
                        const struct recording_info *info, struct load *load)
{
    // Tid 0 stands for every idle task, and for all tasks outside the recorder's pid namespace.
    if (!thread || record->tid <= 0 || !record->time)
        return;
    struct switch_state *state = state_of(off_cpu, record->tid);
    bool is_out = record->context_switch.is_out;
    close_interval(state, is_out ? NULL : thread, record->time, load);
    if (is_out &&
        (!sample_filter->is_active || sample_filter_keeps_task(sample_filter, record, thread))) {
        thread->is_used = true;
        state->exited_thread = thread->has_ended ? thread : NULL;
        state->row = (struct off_cpu_intervals_row){.thread_id = thread->id,
                                                    .stack_id = state->sampled_stack_id,
                                                    .cpu = null_if_unknown(record->cpu),
                                                    .start_ns = (int64_t)record->time,
                                                    .reason = reason_for(record, info)};
    }
    state->sampled_stack_id = 0;
}

void off_cpu_finish(struct off_cpu *off_cpu, struct load *load)
{
    vector_each (state, &off_cpu->threads)
        close_interval(state, NULL, 0, load);
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
    hash_map_deinit(&off_cpu->numbers);
    vector_deinit(&off_cpu->threads);
}

#include "import/waits/on_cpu.h"

#include "base/text.h"
#include "import/tables/machine_tables.h"

enum {
    // Without samples, short runs are gathered into slices of this length, to spare rows.
    SHORTEST_SLICE_NS = 1000000,
    // A thread's samples come unevenly, so this many periods of its time wait for later samples.
    SPARE_PERIODS = 8,
};

struct running_state {
    struct sighting last;
    bool is_running;
    uint64_t unwritten_ns;
};

static void write_slice(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at,
                        uint32_t stack_id, uint64_t length_ns)
{
    if (!length_ns || !pairing_keeps(pairing, at))
        return;
    load_add(*pairing->load, &(struct on_cpu_slices_row){.thread_id = at->thread->id,
                                                         .stack_id = stack_id,
                                                         .cpu = null_if_unknown(at->cpu),
                                                         .time_ns = (int64_t)at->time_ns,
                                                         .period = (int64_t)length_ns});
    cost_table_add(&on_cpu->costs, (struct cost_owner){1, stack_id, at->thread->id},
                   (struct cost){1, length_ns});
    on_cpu->period_squares += stack_id ? (double)length_ns * (double)length_ns : 0;
}

static void write_without_stack(struct on_cpu *on_cpu, struct pairing *pairing,
                                struct running_state *state, uint64_t kept_ns)
{
    write_slice(on_cpu, pairing, &state->last, 0, state->unwritten_ns - kept_ns);
    state->unwritten_ns = kept_ns;
}

// Writes the time that no later sample will take.
static void write_surplus(struct on_cpu *on_cpu, struct pairing *pairing,
                          struct running_state *state)
{
    uint64_t spare_ns = SPARE_PERIODS * on_cpu->clock_period_ns;
    if ((on_cpu->has_sampler && !spare_ns) || state->unwritten_ns <= spare_ns ||
        state->unwritten_ns - spare_ns < SHORTEST_SLICE_NS)
        return;
    on_cpu->unsampled_count += on_cpu->has_sampler;
    write_without_stack(on_cpu, pairing, state, spare_ns);
}

// False if it is not known how long the thread has run.
static bool run_until(const struct pairing *pairing, struct running_state *state, uint64_t time_ns)
{
    if (!state->is_running || !pairing_sees_all(pairing, state->last.time_ns, time_ns))
        return false;
    state->unwritten_ns += time_ns - state->last.time_ns;
    state->last.time_ns = time_ns;
    return true;
}

static struct running_state *state_of(struct on_cpu *on_cpu, struct pairing *pairing,
                                      const struct sighting *at)
{
    struct thread *thread = at->thread;
    uint32_t number = hash_map_number(&on_cpu->numbers, (uint32_t)thread->tid, 0);
    if (number > on_cpu->threads.count) {
        // A thread is running when it calls exec.
        const struct process *process = thread->process;
        bool ran_exec = text_equal(process->started_by, "exec") && process->pid == thread->tid;
        vector_push(&on_cpu->threads,
                    (struct running_state){{thread, process->start_ns, at->cpu, 0},
                                           .is_running = ran_exec && process->start_ns});
    }
    struct running_state *state = &on_cpu->threads.items[number - 1];
    if (state->last.thread != thread) {
        run_until(pairing, state, state->last.thread->end_ns);
        write_without_stack(on_cpu, pairing, state, 0);
    }
    return state;
}

void on_cpu_switch(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at,
                   bool is_out)
{
    struct running_state *state = state_of(on_cpu, pairing, at);
    if (is_out)
        run_until(pairing, state, at->time_ns);
    state->last = *at;
    state->is_running = !is_out;
    write_surplus(on_cpu, pairing, state);
}

void on_cpu_sample(struct on_cpu *on_cpu, struct pairing *pairing,
                   const struct running_sample *sample)
{
    const struct sighting *at = &sample->at;
    struct running_state *state = state_of(on_cpu, pairing, at);
    if (!run_until(pairing, state, at->time_ns))
        state->unwritten_ns = MAX_OF(state->unwritten_ns, sample->period_ns);
    state->last = *at;
    state->is_running = true;
    on_cpu->clock_period_ns = sample->period_ns;
    write_surplus(on_cpu, pairing, state);
    // The rest may have been spent in code that the clock skips, which this stack does not show.
    uint64_t taken_ns = sample->skips_some_code && sample->period_ns
                            ? MIN_OF(state->unwritten_ns, sample->period_ns)
                            : state->unwritten_ns;
    write_slice(on_cpu, pairing, at, at->stack_id, taken_ns);
    state->unwritten_ns -= taken_ns;
}

void on_cpu_sample_alone(struct on_cpu *on_cpu, struct pairing *pairing,
                         const struct running_sample *sample)
{
    write_slice(on_cpu, pairing, &sample->at, sample->at.stack_id, sample->period_ns);
}

void on_cpu_finish(struct on_cpu *on_cpu, struct pairing *pairing, uint64_t end_ns,
                   struct diagnostics *diagnostics)
{
    vector_each (state, &on_cpu->threads) {
        const struct thread *thread = state->last.thread;
        run_until(pairing, state, thread->has_ended ? thread->end_ns : end_ns);
        write_without_stack(on_cpu, pairing, state, 0);
    }
    diagnostics_add(diagnostics, SEVERITY_NOTE, "running_without_stack", on_cpu->unsampled_count,
                    "slices of on-cpu have no stack, because sampling paused or skipped the code "
                    "that ran: to sample the kernel too, record -e cpu-clock as root");
}

void on_cpu_deinit(struct on_cpu *on_cpu)
{
    hash_map_deinit(&on_cpu->numbers);
    vector_deinit(&on_cpu->threads);
    cost_table_deinit(&on_cpu->costs);
}

#include "import/waits/on_cpu.h"

#include "base/text.h"
#include "import/tables/machine_tables.h"

enum {
    // Without samples, short runs are gathered into slices of this length, to spare rows.
    SHORTEST_SLICE_NS = 1000000
};

struct running_state {
    struct sighting last;
    bool is_running;
    uint64_t unwritten_ns;
};

static void write_slice(struct on_cpu *on_cpu, struct pairing *pairing, struct running_state *state,
                        uint32_t stack_id)
{
    const struct sighting *at = &state->last;
    if (state->unwritten_ns && pairing_keeps(pairing, at)) {
        load_add(*pairing->load,
                 &(struct on_cpu_slices_row){.thread_id = at->thread->id,
                                             .stack_id = stack_id,
                                             .cpu = null_if_unknown(at->cpu),
                                             .time_ns = (int64_t)at->time_ns,
                                             .period = (int64_t)state->unwritten_ns});
        cost_table_add(&on_cpu->costs, (struct cost_owner){1, stack_id, at->thread->id},
                       (struct cost){1, state->unwritten_ns});
    }
    state->unwritten_ns = 0;
}

static void run_until(const struct pairing *pairing, struct running_state *state, uint64_t time_ns)
{
    if (!state->is_running || !pairing_sees_all(pairing, state->last.time_ns, time_ns))
        return;
    state->unwritten_ns += time_ns - state->last.time_ns;
    state->last.time_ns = time_ns;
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
        write_slice(on_cpu, pairing, state, 0);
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
    if (!on_cpu->has_sampler && state->unwritten_ns >= SHORTEST_SLICE_NS)
        write_slice(on_cpu, pairing, state, 0);
}

void on_cpu_sample(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at)
{
    struct running_state *state = state_of(on_cpu, pairing, at);
    run_until(pairing, state, at->time_ns);
    state->last = *at;
    state->is_running = true;
    write_slice(on_cpu, pairing, state, at->stack_id);
}

void on_cpu_finish(struct on_cpu *on_cpu, struct pairing *pairing, uint64_t end_ns)
{
    vector_each (state, &on_cpu->threads) {
        const struct thread *thread = state->last.thread;
        run_until(pairing, state, thread->has_ended ? thread->end_ns : end_ns);
        write_slice(on_cpu, pairing, state, 0);
    }
}

void on_cpu_deinit(struct on_cpu *on_cpu)
{
    hash_map_deinit(&on_cpu->numbers);
    vector_deinit(&on_cpu->threads);
    cost_table_deinit(&on_cpu->costs);
}

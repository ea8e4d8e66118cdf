#include "import/waits/off_cpu.h"

#include "import/tables/machine_tables.h"

enum {
    // A waker can come while a thread is still on its way to sleep. That takes microseconds.
    LONGEST_WAY_TO_SLEEP_NS = 1000000,
    PERCENT_WORTH_WARNING = 10,
};

const char reason_blocked[] = "blocked", reason_preempted[] = "preempted";

struct switch_state {
    bool is_known; // whether it has been seen to switch
    uint32_t sampled_stack_id;
    struct departure sampled;

    struct sighting left; // has a thread while a wait is open
    struct departure departure;
    bool left_after_exit; // mostly for good

    struct thread *sleeper; // set while `waker` holds a wake-up
    struct waker waker;
};

static struct switch_state *state_of(struct off_cpu *off_cpu, int32_t tid)
{
    uint32_t number = hash_map_number(&off_cpu->numbers, (uint32_t)tid, 0);
    if (number > off_cpu->threads.count)
        vector_push(&off_cpu->threads, (struct switch_state){0});
    return &off_cpu->threads.items[number - 1];
}

void off_cpu_note_sample(struct off_cpu *off_cpu, int32_t tid, uint32_t stack_id,
                         struct departure departure)
{
    struct switch_state *state = state_of(off_cpu, tid);
    state->sampled_stack_id = stack_id ? stack_id : state->sampled_stack_id;
    state->sampled = departure.reason ? departure : state->sampled;
}

// Writes the thread's pending wake-up. `back` is where it ran again, or NULL if that was not seen.
// Returns when it became runnable, or SQL_NULL unless the wake-up surely belongs to the open wait.
static int64_t close_wakeup(struct switch_state *state, struct pairing *pairing,
                            const struct sighting *back)
{
    const struct waker *waker = &state->waker;
    uint64_t left_ns = state->left.thread ? state->left.time_ns : 0;
    uint64_t woken_ns = MAX_OF(waker->at.time_ns, left_ns);
    bool has_start = left_ns && pairing_sees_all(pairing, left_ns, woken_ns);
    bool has_end = back && pairing_sees_all(pairing, woken_ns, back->time_ns);
    struct sighting at = {has_start ? state->left.thread : state->sleeper, waker->at.time_ns,
                          has_end ? back->cpu : UNKNOWN_ID, has_start ? state->left.stack_id : 0};
    if (pairing_keeps(pairing, &at)) {
        struct wakeups_row row = {
            .thread_id = at.thread->id,
            .stack_id = at.stack_id,
            .cpu = null_if_unknown(at.cpu),
            .time_ns = (int64_t)at.time_ns,
            .blocked_ns = has_start ? (int64_t)(woken_ns - left_ns) : SQL_NULL,
            .runnable_ns = has_end ? (int64_t)(back->time_ns - woken_ns) : SQL_NULL,
            .is_new_thread = waker->starts_thread,
            .woken_by = waker->woken_by,
            .waker_thread_id = waker->at.thread ? waker->at.thread->id : 0,
            .waker_stack_id = waker->at.stack_id,
        };
        load_add(*pairing->load, &row);
        wait_rollups_add_wakeup(&pairing->rollups, &row);
    }
    return has_start ? (int64_t)woken_ns : SQL_NULL;
}

static void write_wait(struct off_cpu *off_cpu, struct pairing *pairing,
                       const struct switch_state *state, int64_t woken_ns, int64_t end_ns)
{
    const struct sighting *left = &state->left;
    const struct departure *departure = &state->departure;
    struct off_cpu_intervals_row row = {
        .thread_id = left->thread->id,
        .stack_id = left->stack_id,
        .cpu = null_if_unknown(left->cpu),
        .start_ns = (int64_t)left->time_ns,
        .end_ns = end_ns,
        .reason = departure->reason,
        .state = departure->state,
        .runnable_since_ns =
            departure->reason == reason_preempted ? (int64_t)left->time_ns : woken_ns,
        .is_before_samples = departure->is_before_samples,
    };
    load_add(*pairing->load, &row);
    wait_rollups_add_wait(&pairing->rollups, &row);
    wait_rollups_add_delay(&pairing->rollups, &row);
    wait_rollups_add_unwoken(&pairing->rollups, &row);
    off_cpu->early_count += departure->is_before_samples;
    if (!wait_is_counted(&row))
        return;
    off_cpu->finished_count++;
    off_cpu->stackless_count += !left->stack_id;
    cost_table_add(&off_cpu->costs, (struct cost_owner){1, left->stack_id, left->thread->id},
                   (struct cost){1, (uint64_t)(end_ns - row.start_ns)});
}

// Whether the pending wake-up ended a wait. The kernel also reports wake-ups of running threads.
static bool ended_the_wait(const struct switch_state *state, const struct pairing *pairing,
                           const struct sighting *back)
{
    if (!state->sleeper || !state->left.thread)
        return state->sleeper && back && !state->is_known;
    if (state->waker.at.time_ns >= state->left.time_ns)
        return true;
    // The wake-up came just before the thread switched out. It is the one that ended the wait if
    // the wait was short, or if the recording sees every task and so has missed no later one.
    return back && (pairing->machine->is_root_pid_namespace ||
                    back->time_ns - state->left.time_ns <= LONGEST_WAY_TO_SLEEP_NS);
}

// Ends the open wait, if there is one. Without `back`, it is counted in `unpaired_count`.
static void close_wait(struct off_cpu *off_cpu, struct pairing *pairing, struct switch_state *state,
                       const struct sighting *back, uint64_t *unpaired_count)
{
    if (state->left_after_exit && !(back && back->thread == state->left.thread))
        state->left.thread = NULL;
    int64_t woken_ns =
        ended_the_wait(state, pairing, back) ? close_wakeup(state, pairing, back) : SQL_NULL;
    if (state->left.thread && pairing_keeps(pairing, &state->left)) {
        bool is_paired = back && pairing_sees_all(pairing, state->left.time_ns, back->time_ns);
        *unpaired_count += !is_paired;
        write_wait(off_cpu, pairing, state, woken_ns,
                   is_paired ? (int64_t)back->time_ns : SQL_NULL);
    }
    if (state->left.thread || back)
        state->sleeper = NULL;
    state->left.thread = NULL;
    state->left_after_exit = false;
}

void off_cpu_switch_out(struct off_cpu *off_cpu, struct pairing *pairing, const struct sighting *at,
                        struct departure departure)
{
    struct switch_state *state = state_of(off_cpu, at->thread->tid);
    bool is_whole = pairing_sees_all(pairing, state->left.time_ns, at->time_ns);
    close_wait(off_cpu, pairing, state, NULL,
               is_whole ? &off_cpu->unseen_return_count : &off_cpu->broken_count);
    state->departure = state->sampled.reason ? state->sampled : departure;
    state->is_known = !state->departure.is_for_good;
    if (state->is_known) {
        state->left = *at;
        state->left.stack_id = state->sampled_stack_id;
        state->left_after_exit = at->thread->has_ended;
    }
    if (!state->is_known || state->departure.reason == reason_preempted ||
        state->waker.starts_thread ||
        at->time_ns - state->waker.at.time_ns > LONGEST_WAY_TO_SLEEP_NS)
        state->sleeper = NULL;
    state->sampled_stack_id = 0;
    state->sampled.reason = NULL;
}

void off_cpu_switch_in(struct off_cpu *off_cpu, struct pairing *pairing, const struct sighting *at)
{
    struct switch_state *state = state_of(off_cpu, at->thread->tid);
    bool is_new =
        state->sleeper ? state->waker.starts_thread : !state->is_known && at->thread->start_ns;
    if (!state->left.thread && !is_new && pairing_keeps(pairing, at))
        off_cpu->startless_count++;
    close_wait(off_cpu, pairing, state, at, &off_cpu->broken_count);
    state->is_known = true;
    state->sampled_stack_id = 0;
    state->sampled.reason = NULL;
}

void off_cpu_wake(struct off_cpu *off_cpu, struct pairing *pairing, struct thread *sleeper,
                  const struct waker *waker)
{
    struct switch_state *state = state_of(off_cpu, sleeper->tid);
    if (waker->starts_thread) {
        close_wait(off_cpu, pairing, state, NULL, &off_cpu->broken_count);
        state->is_known = false;
    }
    if (state->left.thread && state->departure.reason == reason_preempted)
        return;
    // The first wake-up of a wait ends it. Without -a, some kernels report one a second time, for
    // the sleeper's sake and without the user's stack.
    bool is_asleep = state->left.thread || !state->is_known;
    if (is_asleep && state->sleeper == sleeper && state->waker.at.time_ns >= state->left.time_ns)
        return;
    state->sleeper = sleeper;
    state->waker = *waker;
}

static enum severity severity_of(const struct off_cpu *off_cpu, uint64_t count)
{
    return count * 100 > off_cpu->finished_count * PERCENT_WORTH_WARNING ? SEVERITY_WARNING
                                                                         : SEVERITY_NOTE;
}

void off_cpu_finish(struct off_cpu *off_cpu, struct pairing *pairing,
                    struct diagnostics *diagnostics)
{
    vector_each (state, &off_cpu->threads)
        close_wait(off_cpu, pairing, state, NULL, &off_cpu->endless_count);
    diagnostics_add(diagnostics, SEVERITY_NOTE, "waits_without_start", off_cpu->startless_count,
                    "waits ended whose start is not in the recording, and add no time");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "waits_without_end", off_cpu->endless_count,
                    "waits had not ended when the recording did, and add no time");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "waits_before_samples", off_cpu->early_count,
                    "waits began while perf was starting and took no samples yet, so they are no "
                    "part of the event off-cpu");
    diagnostics_add(diagnostics, severity_of(off_cpu, off_cpu->unseen_return_count),
                    "waits_without_return", off_cpu->unseen_return_count,
                    "waits add no time, because the thread was not seen to run again before its "
                    "next wait: record with --switch-events");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "waits_across_losses", off_cpu->broken_count,
                    "waits add no time, because records were lost during them: raise `perf record "
                    "--mmap-pages`");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "waits_without_stack", off_cpu->stackless_count,
                    "waits have no stack: record with -e sched:sched_switch -g");
}

void off_cpu_deinit(struct off_cpu *off_cpu)
{
    hash_map_deinit(&off_cpu->numbers);
    vector_deinit(&off_cpu->threads);
    cost_table_deinit(&off_cpu->costs);
}

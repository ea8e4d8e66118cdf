// Pairs each thread's switch out with its wake-up and its next switch in. Zero-initialised is
// ready. Tids are those of the recorder's pid namespace, and above 0.
#pragma once

#include "import/waits/pairing.h"

struct off_cpu {
    struct hash_map numbers; // by tid
    VECTOR(struct switch_state) threads;
    struct cost_table costs; // of the finished waits, by stack and thread, as event 1
    uint64_t finished_count, stackless_count, early_count;
    uint64_t startless_count, endless_count, unseen_return_count, broken_count;
};

// How a thread left the processor.
struct departure {
    const char *reason, *state; // as in off_cpu_intervals
    bool is_for_good;
    bool is_before_samples;
};

// Who ended a wait.
struct waker {
    const char *woken_by; // as in wakeups
    struct sighting at;   // has no thread for an interrupt
    bool starts_thread;
};

extern const char reason_blocked[], reason_preempted[];

// A sample that was taken at a switch gives its stack, and what else it knows, to the switch out
// that follows. `departure` has no reason if it knows nothing.
void off_cpu_note_sample(struct off_cpu *off_cpu, int32_t tid, uint32_t stack_id,
                         struct departure departure);

// The filters judge a wait by its start.
void off_cpu_switch_out(struct off_cpu *off_cpu, struct pairing *pairing, const struct sighting *at,
                        struct departure departure);
void off_cpu_switch_in(struct off_cpu *off_cpu, struct pairing *pairing, const struct sighting *at);
void off_cpu_wake(struct off_cpu *off_cpu, struct pairing *pairing, struct thread *sleeper,
                  const struct waker *waker);

// Writes the waits that have not ended, and counts what could not be paired.
void off_cpu_finish(struct off_cpu *off_cpu, struct pairing *pairing,
                    struct diagnostics *diagnostics);
void off_cpu_deinit(struct off_cpu *off_cpu);

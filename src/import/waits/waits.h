// Works out from a recording's switches and tracepoints how its threads waited: time off the
// processor, wake-ups and system calls. It pairs events as they pass, and keeps one state a thread.
#pragma once

#include "import/waits/event_roles.h"
#include "import/waits/off_cpu.h"
#include "import/waits/on_cpu.h"
#include "import/waits/syscalls.h"

struct waits {
    struct pairing pairing;
    bool is_needless; // known after the first sample: the recording has nothing to pair
    bool has_sample, has_switch;
    struct event_roles roles;
    struct off_cpu off_cpu;
    struct on_cpu on_cpu;
    struct syscalls syscalls;

    // Tracepoints give the tids of the root pid namespace, and perf those of its own.
    bool has_own_namespace;
    struct hash_map tid_by_root_tid;
};

// `*load` must be set before the first sample or switch.
void waits_init(struct waits *waits, const struct recording_info *info, struct machine *machine,
                const struct sample_filter *filter, struct load *const *load);

// The thread that a sample is about, if that is not `sampled`: the scheduler's statistics name it.
// Else NULL.
struct thread *waits_named_thread(struct waits *waits, const struct record *record,
                                  const struct thread *sampled);

// For each sample, even one that the filters drop: its `stack_id` is then 0. `thread` may be NULL.
void waits_add_sample(struct waits *waits, const struct record *record, struct thread *thread,
                      uint32_t stack_id);
void waits_add_switch(struct waits *waits, const struct record *record);

// Writes the remaining rows, and gives the profile its derived events with their costs. The
// recorded events must be there. `end_ns` is the time of the last record.
void waits_finish(struct waits *waits, struct profile *profile, uint64_t end_ns);
void waits_deinit(struct waits *waits);

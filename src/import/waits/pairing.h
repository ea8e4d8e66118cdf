// The state that off_cpu.c, on_cpu.c and syscalls.c share: the recording, the filters, and where
// their rows go.
#pragma once

#include "import/sample_filter.h"
#include "perfdata/order/loss_spans.h"
#include "profile/rollups/wait_rollups.h"

struct pairing {
    const struct recording_info *info;
    struct machine *machine;
    const struct sample_filter *filter;
    struct load *const *load; // it begins only at the first sample or switch
    struct wait_rollups rollups;
};

// A thread at one moment. The stack is 0 unless a sample of it was kept.
struct sighting {
    struct thread *thread;
    uint64_t time_ns;
    int32_t cpu;
    uint32_t stack_id;
};

// Whether the import's filters keep a row about this moment. If so, its thread counts as used.
static inline bool pairing_keeps(const struct pairing *pairing, const struct sighting *at)
{
    if (UNLIKELY(pairing->filter->is_active) &&
        !sample_filter_keeps_task(pairing->filter,
                                  &(struct record){.time = at->time_ns,
                                                   .pid = at->thread->process->pid,
                                                   .tid = at->thread->tid,
                                                   .cpu = at->cpu},
                                  at->thread))
        return false;
    at->thread->is_used = true;
    return true;
}

// Whether two events may be paired: they are in order, and no record between them was lost.
static inline bool pairing_sees_all(const struct pairing *pairing, uint64_t from_ns, uint64_t to_ns)
{
    return from_ns <= to_ns && !loss_spans_overlap(pairing->info->losses, from_ns, to_ns);
}

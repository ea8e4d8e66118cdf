// Says what each recorded event tells about waiting, and where its samples hold that.
// Zero-initialised is empty.
#pragma once

#include "import/tables/field_plan.h"
#include "perfdata/recording.h"

enum role_kind {
    ROLE_UNUSED,
    ROLE_CYCLES,    // its samples give stacks to the time on the processor
    ROLE_CLOCK,     // the same, and their periods are nanoseconds
    ROLE_AT_SWITCH, // its samples are taken as a thread leaves the processor, but say no more
    ROLE_SWITCH,    // the fields are prev_state and next_pid
    ROLE_WAKEUP,    // pid
    ROLE_FIRST_WAKEUP,
    ROLE_STATISTIC,     // pid and comm, of the task that it is about
    ROLE_SYSCALL_ENTRY, // the call's number
    ROLE_SYSCALL_EXIT,  // the number and the result
};

struct event_role {
    enum role_kind kind;
    struct field_plan *plan;
    const struct step *fields[2];
    const char *syscall; // if the tracepoint is for only one
};

struct event_roles {
    VECTOR(struct event_role) all; // by event index
    bool has_switch_records;       // `perf record --switch-events`
    bool has_switch_tracepoint;    // every hit of sched:sched_switch, with its fields
    bool samples_switches, samples_running;
    bool has_off_cpu_samples; // `perf record --off-cpu`
    bool has_any;             // whether there is anything to pair
    size_t thinned_count;     // of tracepoints that were sampled only now and then
};

// As with cpu-clock:u, which is all that perf may record without privileges.
static inline bool skips_some_code(const struct perf_event_attr *attr)
{
    return attr->exclude_kernel || attr->exclude_user;
}

void event_roles_init(struct event_roles *roles, const struct recording_info *info);
void event_roles_deinit(struct event_roles *roles);

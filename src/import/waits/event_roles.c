#include "import/waits/event_roles.h"

#include "base/text.h"

#include <fnmatch.h>

static const struct known_tracepoint {
    const char *pattern;
    enum role_kind kind;
    const char *fields[2];
    const char *better; // an event that takes its place if that is recorded too
} known_tracepoints[] = {
    {"sched:sched_switch", ROLE_SWITCH, {"prev_state", "next_pid"}, NULL},
    {"sched:sched_waking", ROLE_WAKEUP, {"pid"}, NULL},
    // This one may fire on the sleeper's processor, where the waker is no longer known.
    {"sched:sched_wakeup", ROLE_WAKEUP, {"pid"}, "sched:sched_waking"},
    {"sched:sched_wakeup_new", ROLE_FIRST_WAKEUP, {"pid"}, NULL},
    {"sched:sched_stat_*", ROLE_STATISTIC, {"pid", "comm"}, NULL},
    {"raw_syscalls:sys_enter", ROLE_SYSCALL_ENTRY, {"id"}, NULL},
    {"raw_syscalls:sys_exit", ROLE_SYSCALL_EXIT, {"id", "ret"}, NULL},
    {"syscalls:sys_enter_*", ROLE_SYSCALL_ENTRY, {"__syscall_nr"}, "raw_syscalls:sys_enter"},
    {"syscalls:sys_exit_*", ROLE_SYSCALL_EXIT, {"__syscall_nr", "ret"}, "raw_syscalls:sys_exit"},
};

// Whether it is that tracepoint, perhaps with terms or modifiers.
static bool is_tracepoint(const struct recorded_event *event, const char *pattern)
{
    const char *colon = strchr(event->name, ':');
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !colon)
        return false;
    char *name =
        xstrndup(event->name, (size_t)(colon + 1 - event->name) + strcspn(colon + 1, ":/"));
    bool fits = fnmatch(pattern, name, 0) == 0;
    free(name);
    return fits;
}

// Whether every hit of the tracepoint gave a sample. With PERF_SAMPLE_PERIOD the kernel samples
// each hit, whatever fixed period was asked for.
static bool has_every_hit(const struct perf_event_attr *attr)
{
    return !attr->freq && (attr->sample_period == 1 || attr->sample_type & PERF_SAMPLE_PERIOD);
}

static bool gives_fields(const struct recorded_event *event)
{
    return event->trace_format && event->attr.sample_type & PERF_SAMPLE_RAW;
}

static bool has_tracepoint(const struct recording_info *info, const char *pattern)
{
    for (size_t i = 0; pattern && i < info->event_count; i++)
        if (is_tracepoint(info->events[i], pattern))
            return true;
    return false;
}

static void read_tracepoint(struct event_role *role, const struct recorded_event *event,
                            const struct known_tracepoint *known)
{
    role->plan = field_plan_new(event->trace_format);
    for (size_t i = 0; role->plan && i < COUNT_OF(known->fields) && known->fields[i]; i++)
        if (!(role->fields[i] = field_plan_find(role->plan, known->fields[i])))
            return;
    role->kind = role->plan ? known->kind : role->kind;
    if (text_starts_with(known->pattern, "syscalls:"))
        role->syscall = event->name + strlen(known->pattern) - 1;
}

// NULL if the recording has neither cpu-clock nor task-clock. One that counts all code is best.
static const struct recorded_event *find_clock(const struct recording_info *info)
{
    const struct recorded_event *best = NULL;
    for (size_t i = 0; i < info->event_count; i++) {
        const struct recorded_event *event = info->events[i];
        if (event->attr.type == PERF_TYPE_SOFTWARE &&
            event->attr.config <= PERF_COUNT_SW_TASK_CLOCK &&
            text_equal(event->unit, "nanoseconds") &&
            (!best || (skips_some_code(&best->attr) && !skips_some_code(&event->attr))))
            best = event;
    }
    return best;
}

static enum role_kind plain_kind(const struct recorded_event *event,
                                 const struct recorded_event *clock)
{
    const struct perf_event_attr *attr = &event->attr;
    if ((attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
        is_tracepoint(event, "sched:sched_switch"))
        return ROLE_AT_SWITCH;
    if (clock)
        return event == clock ? ROLE_CLOCK : ROLE_UNUSED;
    return text_equal(event->unit, "cycles") ? ROLE_CYCLES : ROLE_UNUSED;
}

// Gives its role to each event that is this tracepoint.
static void assign(struct event_roles *roles, const struct recording_info *info,
                   const struct known_tracepoint *known)
{
    bool is_paired = known->kind != ROLE_STATISTIC;
    SCOPED(hash_map_deinit) struct hash_map taken = {0}; // perf can record an event twice
    for (size_t i = 0; i < info->event_count; i++) {
        const struct recorded_event *event = info->events[i];
        if (!gives_fields(event) || !is_tracepoint(event, known->pattern))
            continue;
        size_t count = taken.count;
        if (is_paired && !has_every_hit(&event->attr))
            roles->thinned_count++;
        else if (!is_paired || hash_map_number(&taken, event->attr.config, 0) > count)
            read_tracepoint(&roles->all.items[i], event, known);
        roles->has_switch_tracepoint |= roles->all.items[i].kind == ROLE_SWITCH;
        roles->has_any = true;
    }
}

void event_roles_init(struct event_roles *roles, const struct recording_info *info)
{
    *roles = (struct event_roles){0};
    const struct recorded_event *clock = find_clock(info);
    for (size_t i = 0; i < info->event_count; i++) {
        const struct recorded_event *event = info->events[i];
        enum role_kind kind = plain_kind(event, clock);
        vector_push(&roles->all, (struct event_role){.kind = kind});
        roles->samples_switches |= kind == ROLE_AT_SWITCH;
        roles->samples_running |= kind == ROLE_CYCLES || kind == ROLE_CLOCK;
        roles->has_switch_records |= event->attr.context_switch;
        roles->has_off_cpu_samples |= event->is_off_cpu;
    }
    roles->has_any =
        roles->samples_switches || roles->has_switch_records || roles->has_off_cpu_samples;
    for (size_t i = 0; i < COUNT_OF(known_tracepoints); i++)
        if (!has_tracepoint(info, known_tracepoints[i].better))
            assign(roles, info, &known_tracepoints[i]);
}

void event_roles_deinit(struct event_roles *roles)
{
    vector_each (role, &roles->all)
        field_plan_free(role->plan);
    vector_deinit(&roles->all);
}

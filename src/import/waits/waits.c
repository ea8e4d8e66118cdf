#include "import/waits/waits.h"

#include "machine/tasks.h"
#include "profile/event_match.h"

// The bits of common_flags and of sched_switch's prev_state.
enum {
    IN_HARD_INTERRUPT = 0x08,
    IN_SOFT_INTERRUPT = 0x10,
    IN_NMI = 0x40,

    STATE_SLEEPING = 0x01,
    STATE_UNINTERRUPTIBLE = 0x02,
    STATE_STOPPED = 0x0c,
    STATE_DEAD = 0x30,
    STATE_IDLE = 0x80,
    STATE_MASK = 0xff, // a higher bit marks preemption; which one depends on the kernel's version
};

// A tracepoint's sample, with the fields that its role names.
struct hit {
    uint8_t flags;
    int64_t fields[2];
};

void waits_init(struct waits *waits, const struct recording_info *info, struct machine *machine,
                const struct sample_filter *filter, struct load *const *load)
{
    *waits = (struct waits){.pairing = {info, machine, filter, .load = load}};
}

static void know_events(struct waits *waits)
{
    const struct recording_info *info = waits->pairing.info;
    if (LIKELY(waits->roles.all.count))
        return;
    event_roles_init(&waits->roles, info);
    waits->is_needless = !waits->roles.has_any;
    waits->on_cpu.has_sampler = waits->roles.samples_running;
    waits->syscalls.arch = cpu_arch_from_name(info->arch);
}

static const struct event_role *role_of(struct waits *waits, const struct record *record)
{
    static const struct event_role none;
    know_events(waits);
    if (record->event->index >= waits->roles.all.count || !record->time ||
        record_machine_pid(record))
        return &none;
    // A member of a sampled group has a count of its own, but only the leader's fields.
    const struct event_role *role = &waits->roles.all.items[record->event->index];
    return record->sample.repeats_record && role->kind > ROLE_CLOCK ? &none : role;
}

// False if the data is cut short, or is another tracepoint's, as after `perf inject -s`.
static bool read_hit(struct waits *waits, const struct record *record,
                     const struct event_role *role, struct hit *hit)
{
    struct cursor raw = cursor_over(record->sample.raw, waits->pairing.info->is_swapped);
    struct cursor head = raw;
    if (cursor_u16(&head) != record->event->attr.config)
        return false;
    hit->flags = cursor_u8(&head);
    cursor_u8(&head);
    uint32_t root_tid = cursor_u32(&head);
    waits->has_own_namespace |= record->tid >= 0 && root_tid != (uint32_t)record->tid;
    if (UNLIKELY(waits->has_own_namespace) && record->tid > 0)
        *hash_map_at(&waits->tid_by_root_tid, root_tid, 0) = (uint32_t)record->tid;
    return field_read_number(role->fields[0], &raw, &hit->fields[0]) &&
           (!role->fields[1] || role->kind == ROLE_STATISTIC ||
            field_read_number(role->fields[1], &raw, &hit->fields[1]));
}

// 0 for the idle task, and for a task that has not been seen in the recorder's namespace.
static int32_t own_tid(const struct waits *waits, int64_t root_tid)
{
    if (root_tid <= 0 || root_tid > INT32_MAX)
        return 0;
    return waits->has_own_namespace
               ? (int32_t)hash_map_get(&waits->tid_by_root_tid, (uint64_t)root_tid, 0)
               : (int32_t)root_tid;
}

// NULL unless the recording follows that thread.
static struct thread *followed_thread(const struct waits *waits, int64_t root_tid)
{
    int32_t tid = own_tid(waits, root_tid);
    struct thread *thread = tid ? machine_find_thread(waits->pairing.machine, tid) : NULL;
    return thread && thread->process->pid != UNKNOWN_ID ? thread : NULL;
}

struct thread *waits_named_thread(struct waits *waits, const struct record *record,
                                  const struct thread *sampled)
{
    const struct event_role *role = role_of(waits, record);
    struct hit hit;
    if (role->kind != ROLE_STATISTIC || !read_hit(waits, record, role, &hit))
        return NULL;
    struct machine *machine = waits->pairing.machine;
    struct thread *thread = machine_thread(machine, UNKNOWN_ID, own_tid(waits, hit.fields[0]));
    if (thread == sampled)
        return NULL;
    thread->is_used = true;
    if (!thread->name && thread->tid) {
        struct span name = field_read_text(
            role->fields[1], cursor_over(record->sample.raw, waits->pairing.info->is_swapped));
        if (name.size)
            thread->name = interner_text(&machine->names,
                                         intern_bytes(&machine->names, name.bytes, name.size));
    }
    return thread;
}

static void add_switch(struct waits *waits, const struct sighting *at,
                       const struct departure *departure)
{
    waits->has_switch = true;
    if (departure)
        off_cpu_switch_out(&waits->off_cpu, &waits->pairing, at, *departure);
    else
        off_cpu_switch_in(&waits->off_cpu, &waits->pairing, at);
    on_cpu_switch(&waits->on_cpu, &waits->pairing, at, departure);
}

static struct departure departure_in_state(int64_t state)
{
    return (struct departure){
        .reason = state & STATE_MASK ? reason_blocked : reason_preempted,
        .state = state & STATE_SLEEPING          ? "sleeping"
                 : state & STATE_UNINTERRUPTIBLE ? "uninterruptible"
                 : state & STATE_STOPPED         ? "stopped"
                 : state & STATE_IDLE            ? "idle"
                                                 : NULL,
        .is_for_good = state & STATE_DEAD,
    };
}

// Switch records are better where there are any: they also show a thread's return without -a.
static void take_sched_switch(struct waits *waits, const struct sighting *at, const struct hit *hit)
{
    struct departure departure = departure_in_state(hit->fields[0]);
    if (at->thread)
        off_cpu_note_sample(&waits->off_cpu, at->thread->tid, at->stack_id, departure);
    if (waits->roles.has_switch_records)
        return;
    if (at->thread)
        add_switch(waits, at, &departure);
    struct sighting next = {followed_thread(waits, hit->fields[1]), at->time_ns, at->cpu, 0};
    if (next.thread)
        add_switch(waits, &next, NULL);
}

static void take_wakeup(struct waits *waits, const struct sighting *at, const struct hit *hit,
                        bool starts_thread)
{
    struct thread *sleeper = followed_thread(waits, hit->fields[0]);
    struct waker waker = {at->thread ? "thread" : NULL, *at, starts_thread};
    if (hit->flags & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT | IN_NMI)) {
        waker.woken_by = hit->flags & (IN_HARD_INTERRUPT | IN_NMI) ? "interrupt" : "softirq";
        waker.at.thread = NULL;
    }
    if (sleeper)
        off_cpu_wake(&waits->off_cpu, &waits->pairing, sleeper, &waker);
}

static void take_syscall(struct waits *waits, const struct record *record,
                         const struct event_role *role, const struct sighting *at,
                         const struct hit *hit)
{
    struct syscall_event event = {*at, hit->fields[0], role->syscall, record->sample.register_abi};
    if (role->kind == ROLE_SYSCALL_ENTRY)
        syscalls_enter(&waits->syscalls, &waits->pairing, event);
    else
        syscalls_exit(&waits->syscalls, &waits->pairing, event, hit->fields[1]);
}

static void take_running(struct waits *waits, const struct record *record,
                         const struct event_role *role, const struct sighting *at)
{
    struct running_sample sample = {*at, role->kind == ROLE_CLOCK ? record->sample.period : 0,
                                    skips_some_code(&record->event->attr)};
    if (waits->roles.has_switch_records || waits->roles.has_switch_tracepoint)
        on_cpu_sample(&waits->on_cpu, &waits->pairing, &sample);
    else if (waits->roles.has_off_cpu_samples)
        on_cpu_sample_alone(&waits->on_cpu, &waits->pairing, &sample);
}

void waits_add_sample(struct waits *waits, const struct record *record, struct thread *thread,
                      uint32_t stack_id)
{
    const struct event_role *role = role_of(waits, record);
    waits->has_sample = true;
    // Tid 0 stands for every idle task, and for all tasks outside the recorder's pid namespace.
    struct sighting at = {record->tid > 0 ? thread : NULL, record->time, record->cpu, stack_id};
    if (record->event->is_off_cpu && !waits->has_switch && thread &&
        (stack_id || !waits->pairing.filter->is_active))
        wait_rollups_add_sum(&waits->pairing.rollups,
                             &(struct samples_row){.thread_id = thread->id,
                                                   .stack_id = stack_id,
                                                   .period = (int64_t)record->sample.period});
    struct hit hit = {0};
    bool has_hit = role->kind >= ROLE_SWITCH && role->kind != ROLE_STATISTIC &&
                   read_hit(waits, record, role, &hit);
    if (role->kind == ROLE_SWITCH && has_hit)
        take_sched_switch(waits, &at, &hit);
    else if ((role->kind == ROLE_SWITCH || role->kind == ROLE_AT_SWITCH) && at.thread)
        off_cpu_note_sample(&waits->off_cpu, record->tid, stack_id, (struct departure){0});
    else if ((role->kind == ROLE_WAKEUP || role->kind == ROLE_FIRST_WAKEUP) && has_hit)
        take_wakeup(waits, &at, &hit, role->kind == ROLE_FIRST_WAKEUP);
    else if (role->kind >= ROLE_SYSCALL_ENTRY && has_hit && at.thread)
        take_syscall(waits, record, role, &at, &hit);
    else if ((role->kind == ROLE_CYCLES || role->kind == ROLE_CLOCK) && at.thread)
        take_running(waits, record, role, &at);
}

// Linux 4.17 began to mark preemption, and 5.5 to take attrs of this size.
static const char *reason_for(const struct record *record, const struct recording_info *info)
{
    if (record->context_switch.is_preempted)
        return reason_preempted;
    bool would_be_marked = info->kernel_release ? strverscmp(info->kernel_release, "4.17") >= 0
                                                : record->event->attr.size >= PERF_ATTR_SIZE_VER6;
    return would_be_marked ? reason_blocked : NULL;
}

void waits_add_switch(struct waits *waits, const struct record *record)
{
    know_events(waits);
    waits->is_needless = false;
    waits->roles.has_switch_records = true;
    struct sighting at = {machine_thread(waits->pairing.machine, record->pid, record->tid),
                          record->time, record->cpu, 0};
    if (record->tid <= 0 || !record->time)
        return;
    if (!record->context_switch.is_out) {
        add_switch(waits, &at, NULL);
        return;
    }
    add_switch(waits, &at,
               &(struct departure){.reason = reason_for(record, waits->pairing.info),
                                   .is_before_samples =
                                       waits->roles.samples_switches && !waits->has_sample});
}

static void add_derived_event(struct profile *profile, const char *name, struct cost_table *costs,
                              double period_squares)
{
    cost_table_group(costs);
    if (!costs->entries.count)
        return;
    struct events_row event = derived_event(name);
    uint32_t event_id = (uint32_t)profile->events.count + 1;
    uint64_t total_ns = 0;
    vector_each (entry, &costs->entries) {
        total_ns += entry->cost.period;
        cost_table_add(&profile->stack_costs, (struct cost_owner){event_id, entry->key.stack_id, 0},
                       entry->cost);
        cost_table_add(&profile->thread_costs,
                       (struct cost_owner){event_id, 0, entry->key.thread_id}, entry->cost);
    }
    event.weighted_period = weighted_period_of(period_squares, total_ns);
    vector_push(&profile->events, event);
}

// Filters on events and code leave waits without their stacks, and cannot judge them.
static bool has_whole_stacks(const struct waits *waits)
{
    const struct filter *filters = waits->pairing.filter->filters->of;
    const struct off_cpu *off_cpu = &waits->off_cpu;
    return !filters[FILTER_DSOS].is_set && !filters[FILTER_SYMBOLS].is_set &&
           !filters[FILTER_GUEST_ONLY].is_set &&
           !(filters[FILTER_EVENT].is_set && off_cpu->stackless_count == off_cpu->finished_count);
}

void waits_finish(struct waits *waits, struct profile *profile, uint64_t end_ns)
{
    struct pairing *pairing = &waits->pairing;
    off_cpu_finish(&waits->off_cpu, pairing, &profile->diagnostics);
    on_cpu_finish(&waits->on_cpu, pairing, end_ns, &profile->diagnostics);
    syscalls_finish(&waits->syscalls, pairing, &profile->diagnostics);
    diagnostics_add(&profile->diagnostics, SEVERITY_WARNING, "thinned_tracepoints",
                    waits->roles.thinned_count,
                    "tracepoints were sampled only now and then, so they are not paired into waits "
                    "or system calls: give -F and -c to the other events alone, as in "
                    "cpu-clock/freq=999/");
    wait_rollups_write(&pairing->rollups, WAIT_ROLLUP_TABLES, profile, *pairing->load);
    if (!has_whole_stacks(waits))
        return;
    // perf's own off-CPU samples would count the same time again.
    if (!waits->roles.has_off_cpu_samples)
        add_derived_event(profile, off_cpu_event, &waits->off_cpu.costs, 0);
    if (waits->off_cpu.finished_count || waits->roles.has_off_cpu_samples)
        add_derived_event(profile, on_cpu_event, &waits->on_cpu.costs,
                          waits->on_cpu.period_squares);
}

void waits_deinit(struct waits *waits)
{
    wait_rollups_deinit(&waits->pairing.rollups);
    event_roles_deinit(&waits->roles);
    off_cpu_deinit(&waits->off_cpu);
    on_cpu_deinit(&waits->on_cpu);
    syscalls_deinit(&waits->syscalls);
    hash_map_deinit(&waits->tid_by_root_tid);
}

#include "machine/tasks.h"

#include "base/text.h"

// Each guest has pids and tids of its own.
struct task_id {
    int32_t machine_pid, pid, tid;
};

static struct task_id task_of(const struct record *record)
{
    return (struct task_id){record_machine_pid(record), record->pid, record->tid};
}

static struct task_id parent_of(const struct record *fork)
{
    return (struct task_id){record_machine_pid(fork), fork->task.parent_pid, fork->task.parent_tid};
}

static uint64_t key_in_machine(int32_t machine_pid, int32_t id)
{
    return (uint64_t)(uint32_t)machine_pid << 32 | (uint32_t)id;
}

static struct process *find_process(const struct machine *machine, struct task_id task)
{
    uint32_t id =
        hash_map_get(&machine->process_by_pid, key_in_machine(task.machine_pid, task.pid), 0);
    return id ? machine->processes.items[id - 1] : NULL;
}

// Threads whose tid is unknown are told apart by their pid.
static uint32_t thread_key(int32_t pid, int32_t tid)
{
    return tid == UNKNOWN_ID ? (uint32_t)pid : 0;
}

static inline struct thread *find_thread(const struct machine *machine, struct task_id task)
{
    uint32_t id = hash_map_get(&machine->thread_by_tid, key_in_machine(task.machine_pid, task.tid),
                               thread_key(task.pid, task.tid));
    struct thread *thread = id ? machine->threads.items[id - 1] : NULL;
    if (!thread || task.pid == UNKNOWN_ID)
        return thread;
    // Otherwise the tid has been reused, and the record that said so was lost.
    bool is_current = thread->process->pid == task.pid && !thread->process->is_replaced;
    return is_current ? thread : NULL;
}

void process_drop_mappings(struct process *process)
{
    address_space_deinit(&process->mappings);
    process->program = NULL;
    address_space_deinit(&process->injected_code);
}

static struct process *start_process(struct machine *machine, struct task_id task)
{
    struct process *earlier = find_process(machine, task);
    if (earlier) {
        earlier->is_replaced = true;
        earlier->generation = machine_new_generation(machine);
        process_drop_mappings(earlier);
    }
    struct process *process = arena_allocate(&machine->arena, sizeof *process);
    vector_push(&machine->processes, process);
    *process = (struct process){.id = (uint32_t)machine->processes.count,
                                .pid = task.pid,
                                .machine_pid = task.machine_pid,
                                .parent_pid = UNKNOWN_ID,
                                .generation = machine_new_generation(machine)};
    *hash_map_at(&machine->process_by_pid, key_in_machine(task.machine_pid, task.pid), 0) =
        process->id;
    return process;
}

static void name_thread(struct thread *thread, const char *name)
{
    thread->name = name;
    if (thread->tid == thread->process->pid)
        thread->process->name = name;
}

static struct thread *start_thread(struct machine *machine, struct process *process, int32_t tid,
                                   const char *name, uint64_t time_ns)
{
    struct thread *thread = arena_allocate(&machine->arena, sizeof *thread);
    vector_push(&machine->threads, thread);
    *thread = (struct thread){.id = (uint32_t)machine->threads.count,
                              .tid = tid,
                              .process = process,
                              .start_ns = time_ns};
    name_thread(thread, name);
    process->live_thread_count += tid != UNKNOWN_ID;
    *hash_map_at(&machine->thread_by_tid, key_in_machine(process->machine_pid, tid),
                 thread_key(process->pid, tid)) = thread->id;
    return thread;
}

static void end_thread(struct thread *thread, uint64_t time_ns)
{
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread->end_ns = time_ns;
    thread->process->live_thread_count -= thread->tid != UNKNOWN_ID;
}

static struct process *get_process(struct machine *machine, struct task_id task)
{
    struct process *process = find_process(machine, task);
    return process ? process : start_process(machine, task);
}

static inline struct thread *get_thread(struct machine *machine, struct task_id task)
{
    struct thread *thread = find_thread(machine, task);
    if (LIKELY(thread) || (task.pid == UNKNOWN_ID && task.tid == UNKNOWN_ID))
        return thread;
    // In any other pid namespace, tid 0 also stands for every task outside that namespace.
    bool is_idle_task = task.tid == 0 && machine->is_root_pid_namespace;
    return start_thread(machine, get_process(machine, task), task.tid,
                        is_idle_task ? "swapper" : NULL, 0);
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    return get_thread(machine, (struct task_id){.pid = pid, .tid = tid});
}

struct thread *machine_find_thread(const struct machine *machine, int32_t tid)
{
    return find_thread(machine, (struct task_id){.pid = UNKNOWN_ID, .tid = tid});
}

struct thread *machine_thread_of(struct machine *machine, const struct record *record)
{
    return get_thread(machine, task_of(record));
}

struct process *machine_process_of(struct machine *machine, const struct record *record)
{
    return get_process(machine, task_of(record));
}

static void apply_exec(struct machine *machine, const struct record *record, const char *name)
{
    struct thread *thread = find_thread(machine, task_of(record));
    if (thread)
        end_thread(thread, record->time);
    struct process *before = find_process(machine, task_of(record));
    struct process *process = start_process(machine, task_of(record));
    process->start_ns = record->time;
    process->started_by = "exec";
    if (before) {
        before->end_ns = record->time;
        before->ended_by = "exec";
        process->parent = before->parent;
        process->parent_pid = before->parent_pid;
    }
    start_thread(machine, process, record->tid, name, record->time);
}

void tasks_apply_comm(struct machine *machine, const struct record *record)
{
    const char *name = interner_keep(&machine->names, record->comm.name);
    if (record->pid == 2 && !record_machine_pid(record) && text_equal(name, "kthreadd"))
        machine->is_root_pid_namespace = true;
    if (record->comm.is_exec) {
        apply_exec(machine, record, name);
        return;
    }
    struct thread *thread = find_thread(machine, task_of(record));
    if (thread && thread->name == name)
        return;
    if (thread && !record->time && !thread->is_used) {
        name_thread(thread, name);
        return;
    }
    if (thread)
        end_thread(thread, record->time);
    start_thread(machine, machine_process_of(machine, record), record->tid, name, record->time);
}

static void set_parent(struct machine *machine, struct process *process, const struct record *fork)
{
    process->parent_pid = fork->task.parent_pid;
    process->parent = find_process(machine, parent_of(fork));
}

static struct process *fork_process(struct machine *machine, const struct record *record)
{
    struct process *process = start_process(machine, task_of(record));
    process->start_ns = record->time;
    process->started_by = "fork";
    set_parent(machine, process, record);
    if (process->parent) {
        process->mappings = address_space_copy(&process->parent->mappings);
        process->program = process->parent->program;
        process->injected_code = address_space_copy(&process->parent->injected_code);
    }
    return process;
}

void tasks_apply_fork(struct machine *machine, const struct record *record)
{
    const struct task_record *task = &record->task;
    bool is_new_process = record->pid == record->tid && record->pid != task->parent_pid;
    if (task->is_synthesized) {
        struct thread *thread = machine_thread_of(machine, record);
        if (thread && is_new_process)
            set_parent(machine, thread->process, record);
        return;
    }
    const struct thread *parent = find_thread(machine, parent_of(record));
    struct thread *earlier =
        find_thread(machine, (struct task_id){record_machine_pid(record), UNKNOWN_ID, record->tid});
    if (earlier)
        end_thread(earlier, 0);
    struct process *process =
        is_new_process ? fork_process(machine, record) : machine_process_of(machine, record);
    start_thread(machine, process, record->tid, parent ? parent->name : NULL, record->time);
}

void tasks_apply_exit(struct machine *machine, const struct record *record)
{
    struct thread *thread = find_thread(machine, task_of(record));
    if (!thread || thread->has_ended)
        return;
    end_thread(thread, record->time);
    struct process *process = thread->process;
    process->leader_has_exited |= thread->tid == process->pid;
    if (process->leader_has_exited && !process->live_thread_count) {
        process->end_ns = record->time;
        process->ended_by = "exit";
    }
}

#include "import/tables/machine_tables.h"

static void add_process(const struct process *process, struct profile *profile)
{
    vector_push(
        &profile->processes,
        (struct processes_row){.pid = null_if_unknown(process->pid),
                               .name = process->name,
                               .parent_id = process->parent ? process->parent->id : 0,
                               .parent_pid = null_if_unknown(process->parent_pid),
                               .start_ns = null_if_zero(process->start_ns),
                               .end_ns = null_if_zero(process->end_ns),
                               .started_by = process->started_by,
                               .ended_by = process->ended_by,
                               .machine_pid = null_if_zero((uint32_t)process->machine_pid)});
}

static void add_thread(const struct thread *thread, struct profile *profile)
{
    uint64_t end_ns = thread->has_ended ? thread->end_ns : thread->process->end_ns;
    vector_push(&profile->threads,
                (struct threads_row){.process_id = thread->process->id,
                                     .pid = null_if_unknown(thread->process->pid),
                                     .tid = null_if_unknown(thread->tid),
                                     .comm = thread->name,
                                     .start_ns = null_if_zero(thread->start_ns),
                                     .end_ns = null_if_zero(end_ns)});
}

static void write_mapping(const struct mapping *mapping, struct load *load)
{
    const struct process *owner = mapping->owner;
    uint64_t end_ns = mapping->end_ns || !owner ? mapping->end_ns : owner->end_ns;
    load_add(load, &(struct mappings_row){.process_id = owner ? owner->id : 0,
                                          .dso_id = mapping->dso->id,
                                          .start_address = (int64_t)mapping->start,
                                          .size = (int64_t)mapping->size,
                                          .file_offset = (int64_t)mapping->file_offset,
                                          .is_executable = mapping->is_executable,
                                          .start_ns = null_if_zero(mapping->start_ns),
                                          .end_ns = null_if_zero(end_ns)});
}

static void write_namespace(const struct namespace_entry *entry, struct load *load)
{
    static const char *const kinds[NR_NAMESPACES] = {
        [NET_NS_INDEX] = "net",       [UTS_NS_INDEX] = "uts",   [IPC_NS_INDEX] = "ipc",
        [PID_NS_INDEX] = "pid",       [USER_NS_INDEX] = "user", [MNT_NS_INDEX] = "mnt",
        [CGROUP_NS_INDEX] = "cgroup",
    };
    load_add(load, &(struct namespaces_row){.thread_id = entry->thread->id,
                                            .time_ns = null_if_zero(entry->time_ns),
                                            .kind = kinds[entry->kind],
                                            .device = (int64_t)entry->link.dev,
                                            .inode = (int64_t)entry->link.ino});
}

void machine_tables_write(const struct machine *machine, struct profile *profile, struct load *load)
{
    vector_each (process, &machine->processes)
        add_process(*process, profile);
    vector_each (thread, &machine->threads)
        add_thread(*thread, profile);
    vector_each (mapping, &machine->mappings)
        write_mapping(*mapping, load);
    vector_each (entry, &machine->namespaces)
        write_namespace(entry, load);
    vector_each (cgroup, &machine->cgroups)
        load_add(load, &(struct cgroups_row){.kernel_id = (int64_t)cgroup->kernel_id,
                                             .path = cgroup->path});
}

#include "machine/machine.h"

#include "machine/mappings.h"
#include "machine/tasks.h"

uint32_t machine_cgroup(struct machine *machine, uint64_t kernel_id)
{
    uint32_t id = hash_map_number(&machine->cgroup_by_kernel_id, kernel_id, 0);
    if (id > machine->cgroups.count)
        vector_push(&machine->cgroups, (struct cgroup){.kernel_id = kernel_id});
    return id;
}

static void apply_cgroup(struct machine *machine, const struct cgroup_record *cgroup)
{
    uint32_t id = machine_cgroup(machine, cgroup->id);
    machine->cgroups.items[id - 1].path = interner_keep(&machine->names, cgroup->path);
}

static void apply_namespaces(struct machine *machine, const struct record *record)
{
    const struct thread *thread = machine_thread_of(machine, record);
    for (size_t kind = 0; thread && kind < record->namespaces.count; kind++) {
        struct perf_ns_link_info link = record->namespaces.links[kind];
        if (link.ino)
            vector_push(&machine->namespaces,
                        (struct namespace_entry){thread, record->time, kind, link});
    }
}

void machine_apply(struct machine *machine, const struct record *record)
{
    // A guest's pids are not the host's, so its tasks count only if it is known which guest it is.
    if (cpu_mode_is_guest(record->mode) && !record_machine_pid(record) &&
        record->type != RECORD_MMAP)
        return;
    switch (record->type) {
    case RECORD_MMAP:
        mappings_apply_mmap(machine, record);
        break;
    case RECORD_KSYMBOL:
        if (!record_machine_pid(record))
            mappings_apply_ksymbol(machine, record);
        break;
    case RECORD_COMM:
        tasks_apply_comm(machine, record);
        break;
    case RECORD_FORK:
        tasks_apply_fork(machine, record);
        break;
    case RECORD_EXIT:
        tasks_apply_exit(machine, record);
        break;
    case RECORD_CGROUP:
        if (!record_machine_pid(record))
            apply_cgroup(machine, &record->cgroup);
        break;
    case RECORD_NAMESPACES:
        apply_namespaces(machine, record);
        break;
    case RECORD_SAMPLE:
    case RECORD_SWITCH:
    case RECORD_TRACE_START:
    case RECORD_TEXT_POKE:
        break;
    }
}

void machine_deinit(struct machine *machine)
{
    vector_each (process, &machine->processes)
        process_drop_mappings(*process);
    vector_each (guest, &machine->guests)
        address_space_deinit(guest);
    address_space_deinit(&machine->kernel_mappings);
    address_space_deinit(&machine->kernel_modules);
    address_space_deinit(&machine->kernel_symbols);
    dso_table_deinit(&machine->dsos);
    vector_deinit(&machine->processes);
    vector_deinit(&machine->threads);
    vector_deinit(&machine->mappings);
    vector_deinit(&machine->cgroups);
    vector_deinit(&machine->namespaces);
    vector_deinit(&machine->guests);
    hash_map_deinit(&machine->process_by_pid);
    hash_map_deinit(&machine->thread_by_tid);
    hash_map_deinit(&machine->cgroup_by_kernel_id);
    hash_map_deinit(&machine->perf_map_by_pid);
    hash_map_deinit(&machine->guest_by_pid);
    interner_deinit(&machine->names);
    arena_deinit(&machine->arena);
}

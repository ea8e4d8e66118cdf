#include "import/waits/syscalls.h"

#include "base/text.h"
#include "import/tables/machine_tables.h"

// The kernel maps the vdso and these pages into every process, and below 4 GiB only in a 32-bit
// one.
static bool shows_32_bits(const struct mapping *mapping)
{
    const char *path = mapping->dso->identity.path;
    return mapping->owner && mapping->start <= UINT32_MAX &&
           (mapping->dso->identity.kind == DSO_VDSO || text_equal(path, "[sigpage]") ||
            text_equal(path, "[vectors]"));
}

static bool is_32_bit(struct syscalls *syscalls, const struct machine *machine,
                      const struct syscall_event *event)
{
    if (event->register_abi)
        return event->register_abi == PERF_SAMPLE_REGS_ABI_32;
    while (syscalls->checked_mapping_count < machine->mappings.count) {
        const struct mapping *mapping = machine->mappings.items[syscalls->checked_mapping_count++];
        if (shows_32_bits(mapping))
            hash_map_number(&syscalls->narrow_processes, mapping->owner->id, 0);
    }
    // A forked child has the program of the process that mapped it.
    const struct process *process = event->at.thread->process;
    return hash_map_get(&syscalls->narrow_processes,
                        process->program ? process->program->owner->id : process->id, 0);
}

static void find_name(struct syscalls *syscalls, const struct pairing *pairing,
                      struct syscall_event *event)
{
    bool is_narrow = is_32_bit(syscalls, pairing->machine, event);
    event->register_abi = is_narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    // A tracepoint has the name of the kernel's function, such as newfstat for fstat.
    const char *name = syscall_name(&syscalls->names, syscalls->arch, is_narrow, event->number);
    event->name = name ? name : interner_keep(&syscalls->names.texts, event->name);
}

// sigreturn restores the registers, so its exit reports a meaningless number and result.
static bool is_signal_return(const struct syscall_event *call)
{
    return text_equal(call->name, "rt_sigreturn") || text_equal(call->name, "sigreturn");
}

// `call` is the entry, or the exit if `start_ns` is NULL.
static void write_call(struct syscalls *syscalls, struct pairing *pairing,
                       const struct syscall_event *call, int64_t start_ns, int64_t end_ns,
                       int64_t result)
{
    if (!pairing_keeps(pairing, &call->at))
        return;
    int64_t signed_result =
        call->register_abi == PERF_SAMPLE_REGS_ABI_32 ? (int32_t)result : result;
    const char *error = end_ns == SQL_NULL
                            ? NULL
                            : syscall_error_name(&syscalls->names, syscalls->arch, signed_result);
    error = error && !is_signal_return(call) ? error : NULL;
    struct syscalls_row row = {.thread_id = call->at.thread->id,
                               .stack_id = call->at.stack_id,
                               .cpu = null_if_unknown(call->at.cpu),
                               .number = call->number,
                               .name = call->name,
                               .start_ns = start_ns,
                               .end_ns = end_ns,
                               .result = error ? signed_result : result,
                               .error = error};
    load_add(*pairing->load, &row);
    wait_rollups_add_syscall(&pairing->rollups, &row);
    syscalls->unpaired_count += start_ns == SQL_NULL || end_ns == SQL_NULL;
    syscalls->unnamed_count += !call->name;
}

static struct syscall_event *entry_of(struct syscalls *syscalls, int32_t tid)
{
    uint32_t number = hash_map_number(&syscalls->numbers, (uint32_t)tid, 0);
    if (number > syscalls->entries.count)
        vector_push(&syscalls->entries, (struct syscall_event){0});
    return &syscalls->entries.items[number - 1];
}

static void close_call(struct syscalls *syscalls, struct pairing *pairing,
                       struct syscall_event *entry, int64_t end_ns, int64_t result)
{
    if (entry->at.thread)
        write_call(syscalls, pairing, entry, (int64_t)entry->at.time_ns, end_ns, result);
    entry->at.thread = NULL;
}

void syscalls_enter(struct syscalls *syscalls, struct pairing *pairing, struct syscall_event entry)
{
    struct syscall_event *open = entry_of(syscalls, entry.at.thread->tid);
    close_call(syscalls, pairing, open, SQL_NULL, SQL_NULL);
    find_name(syscalls, pairing, &entry);
    *open = entry;
}

// An exec returns with the number that the new program's ABI has for execve.
static bool belong_together(const struct syscall_event *entry, const struct syscall_event *exit)
{
    return entry->number == exit->number || (exit->number < 0 && is_signal_return(entry)) ||
           (entry->name && text_starts_with(entry->name, "execve") &&
            entry->at.thread->process != exit->at.thread->process);
}

void syscalls_exit(struct syscalls *syscalls, struct pairing *pairing, struct syscall_event exit,
                   int64_t result)
{
    struct syscall_event *entry = entry_of(syscalls, exit.at.thread->tid);
    if (entry->at.thread && belong_together(entry, &exit) &&
        pairing_sees_all(pairing, entry->at.time_ns, exit.at.time_ns)) {
        close_call(syscalls, pairing, entry, (int64_t)exit.at.time_ns, result);
        return;
    }
    close_call(syscalls, pairing, entry, SQL_NULL, SQL_NULL);
    find_name(syscalls, pairing, &exit);
    write_call(syscalls, pairing, &exit, SQL_NULL, (int64_t)exit.at.time_ns, result);
}

void syscalls_finish(struct syscalls *syscalls, struct pairing *pairing,
                     struct diagnostics *diagnostics)
{
    vector_each (entry, &syscalls->entries)
        close_call(syscalls, pairing, entry, SQL_NULL, SQL_NULL);
    diagnostics_add(diagnostics, SEVERITY_NOTE, "unpaired_syscalls", syscalls->unpaired_count,
                    "system calls lack their entry or their exit, and add no time");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "unnamed_syscalls", syscalls->unnamed_count,
                    "system calls have only a number: their architecture is unknown, or they are "
                    "newer than this machine's libseccomp");
}

void syscalls_deinit(struct syscalls *syscalls)
{
    hash_map_deinit(&syscalls->numbers);
    vector_deinit(&syscalls->entries);
    syscall_names_deinit(&syscalls->names);
    hash_map_deinit(&syscalls->narrow_processes);
}

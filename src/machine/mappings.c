#include "machine/mappings.h"

#include "base/text.h"
#include "machine/moved_code.h"
#include "machine/tasks.h"

#include <fnmatch.h>
#include <stdio.h>

enum {
    // Random addresses are higher. Leaving them out lets recordings share what is read of a file.
    HIGHEST_FIXED_ADDRESS = 1 << 30
};

static const char kernel_path[] = "[kernel.kallsyms]";

static struct mapping *add_mapping(struct machine *machine, struct mapping mapping)
{
    struct mapping *kept = arena_copy(&machine->arena, &mapping, sizeof mapping);
    vector_push(&machine->mappings, kept);
    kept->id = (uint32_t)machine->mappings.count;
    return kept;
}

static struct mapping mapping_of_record(const struct record *record)
{
    return (struct mapping){.start = record->mmap.start,
                            .size = record->mmap.size,
                            .file_offset = record->mmap.file_offset,
                            .start_ns = record->time,
                            .is_shared = record->mmap.is_shared,
                            .is_executable = record->mmap.is_executable};
}

static bool is_anonymous(const struct mmap_record *mmap)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "[heap]",
                                           "[stack", "/SYSV",     "[anon:",         "/memfd:"};
    if (mmap->has_huge_pages)
        return !mmap->build_id.size;
    // A JIT shares its memfd between two mappings. One that holds an ELF file is mapped privately.
    if (text_starts_with(mmap->path, "/memfd:") && mmap->is_private && mmap->inode)
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(mmap->path, prefixes[i]))
            return !mmap->build_id.size;
    return !*mmap->path;
}

static struct dso_identity user_identity(const struct machine *machine, int32_t pid,
                                         const struct mmap_record *mmap)
{
    struct dso_identity identity = {.kind = DSO_OTHER, .path = mmap->path, .pid = pid};
    if (is_anonymous(mmap))
        return identity;
    identity.build_id = mmap->build_id;
    if (strcmp(mmap->path, "[vdso]") == 0) {
        identity.kind = DSO_VDSO;
        // A 32-bit task has an image of its own; the listed build id is that of the 64-bit one.
        if (machine->is_64_bit && mmap->start <= UINT32_MAX) {
            identity.path = "[vdso32]";
            identity.build_id = (struct build_id){0};
        }
    } else if (mmap->path[0] != '[') {
        bool is_jitdump = fnmatch("jit-[0-9]*.dump", path_last_part(mmap->path), 0) == 0;
        identity.kind = is_jitdump ? DSO_JITDUMP : DSO_FILE;
        identity.device = mmap->device;
        identity.inode = mmap->inode;
        identity.inode_generation = mmap->inode_generation;
    }
    if (mmap->is_executable) {
        identity.map_offset = identity.kind == DSO_VDSO ? 0 : mmap->file_offset;
        identity.map_size = mmap->size;
        identity.map_address = mmap->start < HIGHEST_FIXED_ADDRESS ? mmap->start : 0;
    }
    return identity;
}

static void map_in_process(struct machine *machine, const struct record *record)
{
    struct process *process = machine_process_of(machine, record);
    struct dso_identity identity = user_identity(machine, record->pid, &record->mmap);
    // Only a build id can show that a file of the host is the one that ran in a guest.
    if (process->machine_pid && identity.kind != DSO_OTHER && !identity.build_id.size)
        identity.kind = DSO_GUEST;
    struct mapping *mapping = add_mapping(machine, mapping_of_record(record));
    mapping->dso = dso_table_intern(&machine->dsos, &identity);
    mapping->owner = process;
    mapping->is_anonymous = is_anonymous(&record->mmap);
    if (mapping->is_anonymous)
        moved_code_note(process, mapping);
    if (!process->program && identity.kind == DSO_FILE && mapping->is_executable)
        process->program = mapping;
    if (identity.kind == DSO_VDSO || identity.kind == DSO_OTHER)
        mapping->file_offset = 0;
    if (identity.kind == DSO_JITDUMP)
        process->jitdump = mapping->dso;
    process->uses_jitdump |= identity.kind == DSO_JITDUMP;
    process->has_anonymous_code |= mapping->is_anonymous && mapping->is_executable;
    bool is_injected = dso_is_injected_code(identity.path);
    address_space_map(is_injected ? &process->injected_code : &process->mappings, mapping);
    process->generation = machine_new_generation(machine);
}

static struct address_space *guest_mappings(struct machine *machine, int32_t pid)
{
    uint32_t number = hash_map_number(&machine->guest_by_pid, (uint32_t)MAX_OF(pid, 0), 0);
    if (number > machine->guests.count)
        vector_push(&machine->guests, (struct address_space){0});
    return &machine->guests.items[number - 1];
}

static void map_in_kernel(struct machine *machine, const struct record *record, bool is_guest)
{
    const struct mmap_record *mmap = &record->mmap;
    int32_t machine_pid = record_machine_pid(record);
    // Under kptr_restrict, old perf puts every module at 0, where the last would cover all memory.
    if (!mmap->start && !text_starts_with(mmap->path, "[kernel.") &&
        !text_starts_with(mmap->path, "[guest."))
        return;
    struct mapping *mapping = add_mapping(machine, mapping_of_record(record));
    struct dso_identity identity = {.kind = is_guest ? DSO_GUEST : DSO_MODULE,
                                    .path = mmap->path,
                                    .build_id = mmap->build_id,
                                    .map_size = mmap->size,
                                    .reference_address = mmap->start};
    // The path ends in the reference symbol ([kernel.kallsyms]_text), whose address is the offset.
    const char *const core_path = is_guest ? "[guest.kernel.kallsyms]" : kernel_path;
    const char *const recorded_path = machine_pid ? kernel_path : core_path;
    bool is_core = strncmp(mmap->path, recorded_path, strlen(recorded_path) - 1) == 0;
    if (is_core) {
        const char *bracket = strchr(mmap->path, ']');
        identity.kind = is_guest ? DSO_GUEST : DSO_KERNEL;
        identity.path = core_path;
        identity.reference_symbol = bracket && bracket[1] ? bracket + 1 : NULL;
        identity.reference_address = mmap->file_offset;
        if (!mmap->start && !mmap->size)
            mapping->size = UINT64_MAX;
    }
    mapping->is_executable = true;
    if (!is_guest && machine->kernel && strcmp(mmap->path, "__entry_SYSCALL_64_trampoline") == 0) {
        // A second view of kernel text, whose address is given as the file offset.
        mapping->dso = machine->kernel;
        mapping->file_offset = mmap->file_offset - machine->kernel->identity.reference_address;
    } else {
        mapping->dso = dso_table_intern(&machine->dsos, &identity);
        mapping->file_offset = mmap->start - identity.reference_address;
    }
    if (identity.kind == DSO_KERNEL)
        machine->kernel = mapping->dso;

    struct address_space *space =
        is_guest  ? guest_mappings(machine, machine_pid ? machine_pid : record->pid)
        : is_core ? &machine->kernel_mappings
                  : &machine->kernel_modules;
    address_space_map(space, mapping);
    machine->kernel_generation = machine_new_generation(machine);
}

// `perf inject -B` writes a mapping, with its build id, just before the first sample that needs it.
// By mistake, it gives a guest mode to those that hold only callers of kernel code.
static bool has_false_guest_mode(const struct machine *machine, const struct record *record)
{
    if (record_machine_pid(record) || !record->time || !record->mmap.build_id.size)
        return false;
    return record->mode == MODE_GUEST_USER ||
           (!machine->guests.count && !text_starts_with(record->mmap.path, "[guest."));
}

void mappings_apply_mmap(struct machine *machine, const struct record *record)
{
    bool is_guest = cpu_mode_is_guest(record->mode) && !has_false_guest_mode(machine, record);
    // The oldest recordings give no mode; the kernel's mappings then have no process.
    bool is_kernel = record->mode == MODE_KERNEL || record->mode == MODE_GUEST_KERNEL ||
                     (record->mode == MODE_UNKNOWN && record->pid == UNKNOWN_ID);
    if (is_kernel)
        map_in_kernel(machine, record, is_guest);
    else if (!is_guest || record_machine_pid(record))
        map_in_process(machine, record);
}

void mappings_apply_ksymbol(struct machine *machine, const struct record *record)
{
    const struct ksymbol_record *symbol = &record->ksymbol;
    machine->kernel_generation = machine_new_generation(machine);
    if (symbol->is_removal) {
        address_space_unmap_kernel(&machine->kernel_symbols, symbol->start, symbol->size,
                                   record->time);
        return;
    }
    struct dso_identity identity = {.kind = symbol->is_out_of_line ? DSO_KSYMBOL : DSO_BPF,
                                    .path = symbol->name,
                                    .map_size = symbol->size};
    struct mapping mapping = {.start = symbol->start,
                              .size = symbol->size,
                              .dso = dso_table_intern(&machine->dsos, &identity),
                              .start_ns = record->time,
                              .is_executable = true};
    address_space_map(&machine->kernel_symbols, add_mapping(machine, mapping));
}

static const struct mapping *find_in_kernel(const struct machine *machine, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&machine->kernel_symbols, address);
    if (!mapping)
        mapping = address_space_find(&machine->kernel_modules, address);
    return mapping ? mapping : address_space_find(&machine->kernel_mappings, address);
}

static const struct mapping *find_in_guest(const struct machine *machine, int32_t pid,
                                           uint64_t address)
{
    uint32_t number = hash_map_get(&machine->guest_by_pid, (uint32_t)pid, 0);
    if (!number)
        number = hash_map_get(&machine->guest_by_pid, 0, 0); // the default guest
    return number ? address_space_find(&machine->guests.items[number - 1], address) : NULL;
}

static const struct mapping *find_in_process(const struct process *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->mappings, address);
    if (mapping && mapping->is_anonymous && mapping->is_executable) {
        const struct mapping *file = moved_code_find(process, mapping, address);
        mapping = file ? file : mapping;
    }
    if (!mapping || mapping->is_anonymous) {
        const struct mapping *injected = address_space_find(&process->injected_code, address);
        mapping = injected ? injected : mapping;
    }
    return mapping && mapping->is_executable ? mapping : NULL;
}

const struct mapping *machine_find_code(const struct machine *machine,
                                        const struct process *process, enum cpu_mode mode,
                                        uint64_t address)
{
    if (mode == MODE_KERNEL)
        return find_in_kernel(machine, address);
    if (!process)
        return mode == MODE_GUEST_KERNEL ? find_in_guest(machine, 0, address) : NULL;
    if (mode == MODE_GUEST_KERNEL)
        return find_in_guest(machine, process->machine_pid ? process->machine_pid : process->pid,
                             address);
    bool is_in_process = mode == (process->machine_pid ? MODE_GUEST_USER : MODE_USER);
    return is_in_process ? find_in_process(process, address) : NULL;
}

struct dso *machine_perf_map(struct machine *machine, struct process *process)
{
    if (process->perf_map)
        return process->perf_map;
    char path[sizeof "/tmp/perf--2147483648.map"];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", process->pid);
    struct dso_identity identity = {.kind = DSO_PERF_MAP,
                                    .path = path,
                                    .pid = process->pid,
                                    .process_start_ns = process->start_ns};
    process->perf_map = dso_table_add(&machine->dsos, &identity);

    // The file holds the code of the last process with this pid, so it cannot name an earlier
    // one's. A forked child may ask for an earlier one's map late.
    uint32_t *latest = hash_map_at(&machine->perf_map_by_pid, (uint32_t)process->pid, 0);
    if (*latest > process->id) {
        process->perf_map->identity.kind = DSO_OTHER;
        return process->perf_map;
    }
    if (*latest)
        machine->processes.items[*latest - 1]->perf_map->identity.kind = DSO_OTHER;
    *latest = process->id;
    return process->perf_map;
}

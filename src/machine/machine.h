// The recorded machine as it was at the time of the last record applied: its tasks and their
// mappings. Those that have ended are kept, so pointers stay valid. Zero-initialised is empty.
#pragma once

#include "machine/address_space.h"
#include "perfdata/record.h"

// A process while it runs one program. Times are 0 where the recording does not say.
struct process {
    uint32_t id;
    int32_t pid, parent_pid;
    int32_t machine_pid; // for a guest's process, the host's pid of the guest; else 0
    const struct process *parent;
    const char *name;
    uint64_t start_ns, end_ns;
    const char *started_by, *ended_by;
    uint32_t live_thread_count;
    bool leader_has_exited;
    bool is_replaced; // by an exec, or by another process with its pid

    struct address_space mappings;
    const struct mapping *program; // its first mapping of a file's code
    // The files of `perf inject --jit`, kept apart so that no anonymous mapping erases them.
    struct address_space injected_code;
    struct dso *jitdump, *perf_map;
    bool has_anonymous_code, uses_jitdump; // its own, or from before a fork
    uint32_t generation;                   // see machine_new_generation
};

// A thread while it has one name.
struct thread {
    uint32_t id;
    int32_t tid;
    struct process *process;
    const char *name;
    uint64_t start_ns, end_ns;
    bool has_ended;
    bool is_used; // some row refers to it, so its name must not change
};

struct namespace_entry {
    const struct thread *thread;
    uint64_t time_ns;
    size_t kind; // NET_NS_INDEX and its siblings
    struct perf_ns_link_info link;
};

struct cgroup {
    uint64_t kernel_id;
    const char *path;
};

struct machine {
    struct dso_table dsos;
    // The item with id n is at n - 1.
    VECTOR(struct process *) processes;
    VECTOR(struct thread *) threads;
    VECTOR(struct mapping *) mappings;
    VECTOR(struct cgroup) cgroups;
    VECTOR(struct namespace_entry) namespaces;

    struct hash_map process_by_pid, thread_by_tid, cgroup_by_kernel_id, perf_map_by_pid;
    bool is_root_pid_namespace;
    bool is_64_bit; // set by the caller

    struct dso *kernel;
    // Searched from last to first, since they nest. The symbols come from KSYMBOL records.
    struct address_space kernel_mappings, kernel_modules, kernel_symbols;
    struct hash_map guest_by_pid;
    VECTOR(struct address_space) guests;
    uint32_t kernel_generation, last_generation;

    struct interner names;
    struct arena arena;
};

// Takes any record; samples and context switches change nothing.
void machine_apply(struct machine *machine, const struct record *record);

// The cgroup's id, from 1.
uint32_t machine_cgroup(struct machine *machine, uint64_t kernel_id);

// A fresh number for each change of mappings. Caches of addresses use it in their keys.
static inline uint32_t machine_new_generation(struct machine *machine)
{
    return ++machine->last_generation;
}

void machine_deinit(struct machine *machine);

// Pairs each thread's entries into system calls with their exits. Zero-initialised is ready.
#pragma once

#include "import/waits/pairing.h"
#include "import/waits/syscall_names.h"

struct syscalls {
    enum cpu_arch arch;                   // the caller sets it
    struct hash_map numbers;              // by tid
    VECTOR(struct syscall_event) entries; // each has a thread while its call is open
    struct syscall_names names;

    struct hash_map narrow_processes; // by id: those that were started as 32-bit programs
    size_t checked_mapping_count;
    uint64_t unpaired_count, unnamed_count;
};

struct syscall_event {
    struct sighting at;
    int64_t number;
    const char *name;      // NULL unless the tracepoint is for one system call
    uint64_t register_abi; // PERF_SAMPLE_REGS_ABI_*, or 0 if the sample does not say
};

// The filters judge a call by its entry.
void syscalls_enter(struct syscalls *syscalls, struct pairing *pairing, struct syscall_event entry);
void syscalls_exit(struct syscalls *syscalls, struct pairing *pairing, struct syscall_event exit,
                   int64_t result);

// Writes the calls that have not returned, and counts what could not be paired or named.
void syscalls_finish(struct syscalls *syscalls, struct pairing *pairing,
                     struct diagnostics *diagnostics);
void syscalls_deinit(struct syscalls *syscalls);

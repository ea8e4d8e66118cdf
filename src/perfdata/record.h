// The records of a recording, decoded: host byte order, and no trace of perf's many layouts.
#pragma once

#include "base/cursor.h"
#include "elf/arch.h"
#include "elf/build_id.h"
#include "perfdata/cpu_mode.h"

#include <linux/perf_event.h>

enum {
    UNKNOWN_ID = -1
}; // for a pid, tid or cpu

// The layout of a tracepoint's raw data.
struct trace_format {
    struct span text; // as in the event's `format` file
    uint8_t long_size;
};

struct recorded_event {
    uint32_t index; // among the recording's events
    struct perf_event_attr attr;
    const char *name;                          // from the recording, or else made from the attr
    const char *unit;                          // what its period counts
    const char *pmu;                           // or NULL
    const struct recorded_event *group_leader; // or NULL
    const struct trace_format *trace_format;   // or NULL
    bool is_off_cpu;     // of `perf record --off-cpu`: the period is time spent waiting
    int32_t machine_pid; // from `perf inject --guest-data`: the host's pid of the guest; else 0
};

struct branch {
    uint64_t from, to;
    uint16_t cycles;
    uint8_t type;     // PERF_BR_*
    uint8_t new_type; // PERF_BR_NEW_*, where `type` is PERF_BR_EXTEND_ABI
    bool is_mispredicted, is_predicted, is_abort;
    bool is_not_taken; // it fell through, or ran only on a mispredicted path
};

struct sample {
    uint64_t fields; // the PERF_SAMPLE_* bits of the members that are set; `period` always is
    uint64_t ip;
    uint64_t period;     // for a group read, this member's delta
    bool repeats_record; // a later member of a group read: only event and period are new

    const struct recorded_event *sampler; // in a group read, the event that took the sample

    const unaligned_u64 *callchain; // innermost first, with context markers; deferred parts joined
    size_t callchain_length;

    const struct branch *branches; // newest first
    size_t branch_count;

    uint64_t register_abi;               // PERF_SAMPLE_REGS_ABI_*
    const unaligned_u64 *user_registers; // one per bit of attr.sample_regs_user; NULL with ABI 0
    struct span user_stack;              // the valid bytes from SP up, in the recorded byte order
    size_t user_stack_capacity;          // what the dump had room for

    struct span raw;
    uint64_t cgroup;
    uint64_t data_address, physical_address, data_page_size, code_page_size, data_source;
    uint64_t weight;
    uint16_t instruction_latency, retire_latency;
    uint16_t issue_latency, translation_latency; // only from ARM SPE
};

// MMAP and MMAP2. The record's mode tells a kernel's from a process's.
struct mmap_record {
    uint64_t start, size, file_offset;
    const char *path;
    struct build_id build_id; // its own, or else the one that the recording lists for the path
    uint64_t device;          // major << 32 | minor; like the next two, 0 if not recorded
    uint64_t inode, inode_generation;
    bool is_executable, is_shared;
    bool is_private, has_huge_pages; // MAP_PRIVATE and MAP_HUGETLB; false if not recorded
};

struct comm_record {
    const char *name;
    bool is_exec;
};

// FORK and EXIT.
struct task_record {
    int32_t parent_pid, parent_tid;
    bool is_synthesized; // the task was running before the recording began
};

struct switch_record {
    bool is_out, is_preempted;
    int32_t other_pid, other_tid; // the next task, or the one before; unknown unless CPU-wide
};

// The kernel has changed its own code.
struct text_poke_record {
    uint64_t address;
    struct span bytes;
};

struct ksymbol_record {
    uint64_t start, size;
    const char *name;
    bool is_removal;
    bool is_out_of_line; // a page of ftrace or kprobes, and not BPF
};

struct cgroup_record {
    uint64_t id;
    const char *path;
};

struct namespaces_record {
    size_t count; // indexed by NET_NS_INDEX and its siblings
    struct perf_ns_link_info links[NR_NAMESPACES];
};

enum record_type {
    RECORD_SAMPLE,
    RECORD_MMAP,
    RECORD_COMM,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_SWITCH,
    RECORD_KSYMBOL,
    RECORD_CGROUP,
    RECORD_NAMESPACES,
    RECORD_TRACE_START, // a processor begins to trace the task
    RECORD_TEXT_POKE,
};

struct record {
    enum record_type type;
    enum cpu_mode mode;
    uint64_t time;    // 0 if it has none: synthesized records, and off-CPU summaries
    int32_t pid, tid; // the task that it is about: for a FORK, the child
    int32_t cpu;
    const struct recorded_event *event; // always set for a sample
    union {
        struct sample sample;
        struct mmap_record mmap;
        struct comm_record comm;
        struct task_record task;
        struct switch_record context_switch;
        struct ksymbol_record ksymbol;
        struct cgroup_record cgroup;
        struct namespaces_record namespaces;
        struct text_poke_record text_poke;
    };
};

// 0 unless the record's pids are those of a guest.
static inline int32_t record_machine_pid(const struct record *record)
{
    return record->event ? record->event->machine_pid : 0;
}

// The attr that describes a sample's callchain, branches and registers.
static inline const struct perf_event_attr *sample_attr(const struct record *record)
{
    return &(record->sample.sampler ? record->sample.sampler : record->event)->attr;
}

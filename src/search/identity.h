// All that is known of a piece of code from its recording, and where to look for its files.
// A database stores the identity and the origin, so that the search can be repeated later.
#pragma once

#include "base/cursor.h"
#include "elf/build_id.h"

#include <stddef.h>

// The kind settles what a file offset in the code means.
enum dso_kind {
    DSO_FILE,     // offset in the ELF file
    DSO_VDSO,     // offset in the image. The path is [vdso], or [vdso32] for a 32-bit task
    DSO_KERNEL,   // run-time address minus reference_address, which is 0 if perf could not read it
    DSO_MODULE,   // run-time address minus reference_address, the start of its text
    DSO_BPF,      // offset in one KSYMBOL range; the path is the symbol's name
    DSO_KSYMBOL,  // like DSO_BPF, for the other code that a kernel makes, such as ftrace's
    DSO_PERF_MAP, // run-time address in anonymous memory; the path is /tmp/perf-PID.map
    DSO_JITDUMP,  // offset of that byte of code in the dump file: see jit_timeline.h
    DSO_GUEST,    // a guest's kernel or module, never resolved against the host
    DSO_OTHER,    // no file stands behind it, such as [vsyscall] or [heap]
    DSO_KIND_COUNT,
};

// Numbers are 0, and text NULL, where the recording does not say.
struct dso_identity {
    enum dso_kind kind;
    const char *path; // as recorded, so perhaps ending in " (deleted)"
    struct build_id build_id;
    uint64_t device; // major << 32 | minor
    uint64_t inode, inode_generation;
    uint64_t map_offset, map_size; // its first executable mapping
    // Where that mapping starts, if that is as low as a program at a fixed address would be.
    uint64_t map_address;
    // When the file at `path` was overwritten or replaced, if that is known to be after it was
    // mapped.
    int64_t replaced_at_ns;
    const char *reference_symbol; // the kernel's reference symbol, such as _text
    uint64_t reference_address;
    int32_t pid;                 // the first process that mapped it
    uint64_t process_start_ns;   // for a perf map: when that process began, on the recorded clock
    int64_t process_ended_at_ns; // for a perf map or jitdump: a wall time by which it had ended
};

// Whether `perf inject --jit` made this file.
bool dso_is_injected_code(const char *path);

// The machine and time that a recording comes from.
struct dso_origin {
    const char *hostname, *arch, *kernel_release;
    int64_t ended_at_ns; // wall time since 1970 when the recording ended; 0 while it still runs
    const char *recording_path; // NULL for a pipe
    const char *kcore_dir;
    struct build_id kernel_build_id;
    // The feature section in which simpleperf lists symbols. It is not stored.
    struct span simpleperf_files;
    bool is_protobuf; // that section's newer form
};

// Where the user pointed. All may be NULL.
struct search_options {
    const char *symfs, *kallsyms, *vmlinux, *buildid_dir;
    const char *archive_cache; // a build-id cache of the binaries in the archives that are imported
    const char *const *debug_dirs;
    size_t debug_dir_count;
    uint64_t disk_cache_size; // in bytes, for inflated debug info; 0 turns that cache off
};

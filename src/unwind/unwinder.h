// Finds the user frames of a sample from its registers and its copy of the stack.
// An unwinder serves one profile on one thread, and must be freed before the binaries it has seen.
#pragma once

#include "perfdata/record.h"
#include "unwind/code_finder.h"
#include "unwind/stack_ending.h"

struct unwound_stack {
    const uint32_t *locations; // innermost first; valid until the next call
    size_t count;              // 0 if no code is mapped at `pc`
    uint64_t pc;               // of the innermost frame
    enum stack_ending ending;
    bool lacked_cfi;       // some step was taken without it
    int64_t missed_offset; // from the dump's start, if the walk ended by a read outside it
};

struct unwinder;

// For a recording that does not name its architecture: the one whose set of registers the sample
// has, if the binary at its pc is for that one too. i386 shares its set with 32-bit ARM, and RISC-V
// with LoongArch.
enum cpu_arch unwinder_infer_arch(const struct record *record, const struct code_finder *finder);

// `is_swapped` says that stacks have the other byte order.
struct unwinder *unwinder_new(enum cpu_arch arch, bool is_swapped);
void unwinder_free(struct unwinder *unwinder); // takes NULL too

// `record` is a sample with user registers. Return addresses are located at one byte less, which
// lies in the call. False if the task's architecture has no table, or its pc was not sampled.
bool unwinder_walk(struct unwinder *unwinder, const struct record *record,
                   const struct code_finder *finder, size_t max_depth, struct unwound_stack *stack);

enum leaf_caller {
    LEAF_CALLER_IN_CHAIN,
    LEAF_CALLER_FOUND,
    LEAF_CALLER_UNKNOWN, // it may be missing: the leaf has no CFI
};

// A frame-pointer chain misses the caller of a function that still has its return address in the
// link register. `leaf` and `next` are the chain's first two user addresses; `next` may be 0.
// Sets `caller` to the return address if it finds one that is missing.
enum leaf_caller unwinder_leaf_caller(struct unwinder *unwinder, const struct record *record,
                                      const struct code_finder *finder, uint64_t leaf,
                                      uint64_t next, uint64_t *caller);

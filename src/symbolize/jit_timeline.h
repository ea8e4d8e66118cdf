// Which code of a jitdump file stood at an address at a time. Code moves and is replaced, so a
// sample's address is turned into the offset of that code in the dump, which never changes.
//
// A forked child may go on writing to its parent's dump, so the code of each writer is kept apart.
#pragma once

#include "base/cursor.h"
#include "base/range_map.h"
#include "search/identity.h"

// The recording's clock, to compare the dump's times with.
struct jit_clock {
    const char *name;                       // as given to -k, or NULL
    uint64_t tsc_shift, tsc_mult, tsc_zero; // TIME_CONV; tsc_mult is 0 without it
};

// Marks a run-time address that stands for an offset, because the dump was missing, had not been
// written that far, or has times that cannot be compared. It is named if the whole dump has just
// one piece of code there.
#define JIT_OFFSET_IS_ADDRESS (UINT64_C(1) << 63)
// Marks a run-time address at which the dump had no code at the time. It is never named.
#define JIT_OFFSET_IS_UNLISTED (UINT64_C(1) << 62)

// Where the code of a dump stands. Zero-initialised is empty.
struct code_layout {
    struct range_map code;      // a value is the file offset minus the address, or 0 for no code
    struct range_map contested; // where code was replaced at an unknown time
    bool is_unknown;            // the dump is missing, or has not been written this far
};

// False if there is no code at `address`. The offset may be marked as JIT_OFFSET_IS_ADDRESS.
bool code_layout_find(const struct code_layout *layout, uint64_t address, uint64_t *file_offset);
struct code_layout code_layout_copy(const struct code_layout *layout); // costs nothing
void code_layout_deinit(struct code_layout *layout);

struct jit_timeline;

// For a dso of kind DSO_JITDUMP. NULL if there is no usable dump, but a perf map to use instead.
struct jit_timeline *jit_timeline_open(const struct search_options *search,
                                       const struct dso_origin *origin,
                                       const struct dso_identity *identity,
                                       const struct jit_clock *clock);
void jit_timeline_close(struct jit_timeline *timeline); // takes NULL too

// Applies the dump's records up to `time_ns`, which mostly grows from call to call. Returns a
// number that grows whenever an address may have got another answer.
uint32_t jit_timeline_advance(struct jit_timeline *timeline, uint64_t time_ns);

enum {
    JIT_WRITER_OWNER = 0, // the process that began the dump
    JIT_WRITER_ANY = -1,  // for memory that the processes share
};

// The present code of one writer: a child's pid, or one of the above. Valid until the next advance.
const struct code_layout *jit_timeline_layout(const struct jit_timeline *timeline, int32_t writer);

// One piece of code, as its records describe it.
struct jit_code {
    uint64_t file_offset, size;
    uint64_t loaded_at_ns; // on the recording's clock; 0 if that is not known
    // Either is empty if the code has none, and valid until the next advance.
    struct span eh_frame;
    struct span dotnet_method; // the machine code, if it begins with a prologue of .NET's
    bool is_python_trampoline; // set only for a perf map, whose offsets are addresses
};

// The code around an offset that a layout gave. False for a marked offset.
bool jit_timeline_code_at(const struct jit_timeline *timeline, uint64_t file_offset,
                          struct jit_code *code);

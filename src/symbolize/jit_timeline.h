// Which code of a jitdump file stood at an address at a time. Code moves and is replaced, so a
// sample's address is turned into the offset of that code in the dump, which never changes.
#pragma once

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

struct jit_timeline;

// For a dso of kind DSO_JITDUMP. NULL if there is no usable dump, but a perf map to use instead.
struct jit_timeline *jit_timeline_open(const struct search_options *search,
                                       const struct dso_origin *origin,
                                       const struct dso_identity *identity,
                                       const struct jit_clock *clock);
void jit_timeline_close(struct jit_timeline *timeline); // takes NULL too

// Applies the dump's records up to `time_ns`, which mostly grows from call to call. Returns
// whether an address may now have another answer than before.
bool jit_timeline_advance(struct jit_timeline *timeline, uint64_t time_ns);

// False if the dump has no code at `address` now.
bool jit_timeline_find(const struct jit_timeline *timeline, uint64_t address,
                       uint64_t *file_offset);

// Gives different names to JIT functions that would share one: methods of two classes, functions of
// two files, overloads. A function counts as soon as its runtime has listed it, so that a name does
// not depend on where the samples happened to fall.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "symbolize/symbolizer.h"

// For all the JIT code of one profile. Zero-initialised is empty.
struct jit_namesakes {
    struct interner names;
    VECTOR(uint32_t) latest; // by name id minus one: the number, from 1, of its latest function
    VECTOR(struct jit_namesake *) functions;
    struct interner identities; // numbers the functions
    struct buffer scratch;
    struct arena arena;
};

// First, for each frame of JIT code.
void jit_namesakes_add_frame(struct jit_namesakes *namesakes, const struct source_frame *frame);
// Then, for each perf map or jitdump that gave names.
void jit_namesakes_add_file(struct jit_namesakes *namesakes, enum dso_kind kind, const char *path);
// Last, for each frame again: itself, or a renamed copy that lasts as long as `namesakes`.
const struct source_frame *jit_namesakes_rename(struct jit_namesakes *namesakes,
                                                const struct source_frame *frame);

void jit_namesakes_deinit(struct jit_namesakes *namesakes);

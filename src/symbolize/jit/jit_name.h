// Takes apart the symbols that JIT runtimes write, so that the tiers of one function get one name.
#pragma once

#include "base/buffer.h"
#include "symbolize/text_range.h"

// Appends the name as functions.name has it, if `symbol` has the form that V8, CPython, a JVM or
// .NET gives it. Else it returns false and appends nothing.
bool jit_name_append(struct buffer *out, const char *symbol);

// The source file that the symbol names; empty if it names none.
struct text_range jit_name_file(const char *symbol);

// Whether it is from one of V8's optimizing compilers, which inline.
bool jit_name_is_optimized(const char *symbol);

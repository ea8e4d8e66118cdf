// Frame rules, on x86-64, for JIT code that has no unwind tables but a known form. Each function
// returns false, with `rule` unchanged, for other code.
#pragma once

#include "base/cursor.h"
#include "unwind/frame_rule.h"

// For the small methods that .NET compiles without a frame pointer, and for those that
// on-stack replacement has left. Its ABI fixes the form of prologues and epilogues, and the stack
// pointer does not change between them.
bool dotnet_rule_read(struct span code, const struct architecture *arch, uint64_t offset,
                      struct frame_rule *rule);

// For the trampolines that CPython lists in a perf map. Their size tells which code they have.
bool python_rule_read(uint64_t code_size, const struct architecture *arch, uint64_t offset,
                      struct frame_rule *rule);

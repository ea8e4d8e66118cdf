// What the fuzzers of both JIT formats do with a symbol.
#pragma once

#include "symbolize/jit/jit_name.h"

#include <assert.h>

static inline void check_symbol(const char *symbol)
{
    SCOPED(buffer_deinit) struct buffer name = {0};
    assert(jit_name_append(&name, symbol) || !name.size);
    assert(strlen(buffer_text(&name)) == name.size);
    struct text_range file = jit_name_file(symbol);
    assert(symbol <= file.next && file.next <= file.end && file.end <= symbol + strlen(symbol));
    jit_name_is_optimized(symbol);
}

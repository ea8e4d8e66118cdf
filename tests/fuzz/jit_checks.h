// What the fuzzers of both JIT formats do with a symbol.
#pragma once

#include "symbolize/jit/jit_name.h"

#include <assert.h>

static inline void check_symbol(const char *symbol)
{
    SCOPED(buffer_deinit) struct buffer name = {0};
    struct jit_name parts = jit_name_parse(symbol);
    jit_name_append(&name, &parts);
    jit_name_append_parameters(&name, &parts);
    assert(strlen(buffer_text(&name)) == name.size);
    const struct text_range all[] = {parts.tier, parts.type,     parts.function, parts.parameters,
                                     parts.file, parts.position, parts.serial};
    for (const struct text_range *part = all; part < all + COUNT_OF(all); part++)
        assert(!part->next || (symbol <= part->next && part->next <= part->end &&
                               part->end <= symbol + strlen(symbol)));
}

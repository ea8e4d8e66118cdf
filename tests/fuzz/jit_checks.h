// What the fuzzers of both JIT formats do with a symbol.
#pragma once

#include "symbolize/jit/jit_name.h"
#include "symbolize/jit_namesakes.h"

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

static inline void check_namesakes(const struct interner *symbols)
{
    SCOPED(jit_namesakes_deinit) struct jit_namesakes namesakes = {0};
    vector_each (symbol, &symbols->strings)
        jit_namesakes_add_frame(&namesakes, &(struct source_frame){.linkage_name = symbol->bytes});
    vector_each (symbol, &symbols->strings) {
        struct source_frame frame = {.name = symbol->bytes, .linkage_name = symbol->bytes};
        assert(jit_namesakes_rename(&namesakes, &frame)->name);
    }
}

#include "symbolize/jit/jit_sources.h"

#include "symbolize/function_name.h"
#include "symbolize/jit/jit_name.h"

struct source_frame *lane_add_jit_symbol(struct lane *lane, const char *symbol)
{
    struct source_frame frame = {.name = symbol, .linkage_name = symbol};
    lane->scratch.size = 0;
    if (jit_name_append(&lane->scratch, symbol) && lane->scratch.size)
        frame.name = interner_keep(&lane->strings, buffer_text(&lane->scratch));
    else if (symbol_is_mangled(symbol))
        frame.name = lane_function_name(lane, symbol);
    frame.file = text_range_keep(jit_name_file(symbol), &lane->strings);
    vector_push(&lane->frames, frame);
    return &lane->frames.items[lane->frames.count - 1];
}

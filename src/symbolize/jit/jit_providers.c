#include "symbolize/jit/jit_providers.h"

#include "symbolize/function_name.h"
#include "symbolize/jit/jit_name.h"

struct source_frame *workspace_add_jit_symbol(struct workspace *workspace, const char *symbol)
{
    struct source_frame frame = {.name = symbol, .linkage_name = symbol};
    workspace->scratch.size = 0;
    if (jit_name_append(&workspace->scratch, symbol) && workspace->scratch.size)
        frame.name = interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
    else if (symbol_is_mangled(symbol))
        frame.name = workspace_function_name(workspace, symbol);
    frame.file = text_range_keep(jit_name_file(symbol), &workspace->strings);
    vector_push(&workspace->frames, frame);
    return &workspace->frames.items[workspace->frames.count - 1];
}

#include "symbolize/jit/jit_providers.h"

#include "symbolize/function_name.h"
#include "symbolize/jit/jit_name.h"

void workspace_add_jit_symbol(struct workspace *workspace, const char *symbol,
                              const struct jit_line *line)
{
    struct source_frame frame = {.name = symbol, .linkage_name = symbol};
    struct jit_name name = jit_name_parse(symbol);
    if (name.runtime != RUNTIME_UNKNOWN) {
        workspace->scratch.size = 0;
        jit_name_append(&workspace->scratch, &name);
        frame.name = interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
    } else if (symbol_is_mangled(symbol)) {
        frame.name = workspace_function_name(workspace, symbol);
    }
    frame.file = line && line->line && line->file && *line->file
                     ? line->file
                     : text_range_keep(name.file, &workspace->strings);
    frame.line = line && frame.file ? line->line : 0;
    vector_push(&workspace->frames, frame);
}

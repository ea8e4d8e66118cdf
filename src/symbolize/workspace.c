#include "symbolize/workspace.h"

#include "symbolize/function_name.h"

const char *workspace_function_name(struct workspace *workspace, const char *symbol)
{
    uint32_t *id = hash_map_at(&workspace->name_ids, (uintptr_t)symbol, 0);
    if (!*id) {
        workspace->scratch.size = 0;
        function_name_append(&workspace->scratch, symbol);
        *id = intern_text(&workspace->strings, buffer_text(&workspace->scratch));
    }
    return interner_text(&workspace->strings, *id);
}

void workspace_add_symbol(struct workspace *workspace, const char *symbol)
{
    vector_push(&workspace->frames,
                (struct source_frame){.name = workspace_function_name(workspace, symbol),
                                      .linkage_name = symbol});
}

void workspace_deinit(struct workspace *workspace)
{
    vector_deinit(&workspace->frames);
    interner_deinit(&workspace->strings);
    buffer_deinit(&workspace->scratch);
    hash_map_deinit(&workspace->name_ids);
}

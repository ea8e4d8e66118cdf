#include "symbolize/workspace.h"

#include "symbolize/function_name.h"

static const char *demangle(struct workspace *workspace, const char *symbol, bool has_parameters)
{
    uint32_t *id = hash_map_at(&workspace->name_ids, (uintptr_t)symbol, has_parameters);
    if (!*id) {
        workspace->scratch.size = 0;
        (has_parameters ? function_signature_append : function_name_append)(&workspace->scratch,
                                                                            symbol);
        *id = intern_text(&workspace->strings, buffer_text(&workspace->scratch));
    }
    return interner_text(&workspace->strings, *id);
}

const char *workspace_function_name(struct workspace *workspace, const char *symbol)
{
    return demangle(workspace, symbol, false);
}

const char *workspace_function_signature(struct workspace *workspace, const char *symbol)
{
    return demangle(workspace, symbol, true);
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
    hash_map_deinit(&workspace->distinct_name_ids);
    hash_map_deinit(&workspace->folded_name_ids);
}

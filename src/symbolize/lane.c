#include "symbolize/lane.h"

#include "symbolize/function_name.h"

const char *lane_function_name(struct lane *lane, const char *symbol)
{
    uint32_t *id = hash_map_at(&lane->name_ids, (uintptr_t)symbol, 0);
    if (!*id) {
        lane->scratch.size = 0;
        function_name_append(&lane->scratch, symbol);
        *id = intern_text(&lane->strings, buffer_text(&lane->scratch));
    }
    return interner_text(&lane->strings, *id);
}

void lane_add_symbol(struct lane *lane, const char *symbol)
{
    vector_push(&lane->frames, (struct source_frame){.name = lane_function_name(lane, symbol),
                                                     .linkage_name = symbol});
}

void lane_deinit(struct lane *lane)
{
    vector_deinit(&lane->frames);
    interner_deinit(&lane->strings);
    buffer_deinit(&lane->scratch);
    hash_map_deinit(&lane->name_ids);
}

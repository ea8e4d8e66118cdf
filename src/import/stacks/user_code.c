#include "import/stacks/user_code.h"

static uint32_t locate(void *context, uint64_t address)
{
    const struct user_code *code = context;
    return code_map_locate_mapped(code->map, code->process, address);
}

static bool inspect(void *context, uint64_t address, struct binary **binary, uint64_t *file_offset)
{
    const struct user_code *code = context;
    struct location place = code_map_place(code->map, code->process, MODE_USER, address);
    if (!place.dso_id)
        return false;
    struct locations *locations = code->map->locations;
    enum dso_kind kind = locations->dsos->all.items[place.dso_id - 1]->identity.kind;
    *binary = kind == DSO_FILE || kind == DSO_VDSO
                  ? dso_symbols_binary(locations_dso_symbols(locations, place.dso_id))
                  : NULL;
    *file_offset = place.offset;
    return true;
}

struct code_finder user_code_finder(struct user_code *code)
{
    return (struct code_finder){code, code->process->generation, locate, inspect};
}

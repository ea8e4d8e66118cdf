#include "import/stacks/user_code.h"

static uint32_t locate(void *context, uint64_t address)
{
    const struct user_code *code = context;
    return code_map_locate_mapped(code->map, code->process, address);
}

struct mapped_code user_code_at(struct locations *locations, const struct location *location)
{
    enum dso_kind kind = locations->dsos->all.items[location->dso_id - 1]->identity.kind;
    struct binary *binary =
        kind == DSO_FILE || kind == DSO_VDSO
            ? dso_symbols_binary(locations_dso_symbols(locations, location->dso_id))
            : NULL;
    return (struct mapped_code){.kind = kind, .binary = binary, .file_offset = location->offset};
}

static bool inspect(void *context, uint64_t address, struct mapped_code *found)
{
    const struct user_code *code = context;
    struct location place = code_map_place(code->map, code->process, MODE_USER, address);
    if (!place.dso_id)
        return false;
    *found = user_code_at(code->map->locations, &place);
    struct jit_code jit;
    if (found->kind == DSO_PERF_MAP
            ? jit_code_map_trampoline_at(&code->map->jit, code->process, address, &jit)
            : found->kind == DSO_JITDUMP && jit_code_map_code_at(&code->map->jit, &place, &jit)) {
        found->is_python_trampoline = jit.is_python_trampoline;
        found->eh_frame = jit.eh_frame;
        found->dotnet_method = jit.dotnet_method;
        found->code_offset = jit.file_offset;
        found->code_size = jit.size;
        found->dso_id = place.dso_id;
    }
    return true;
}

struct code_finder user_code_finder(struct user_code *code)
{
    return (struct code_finder){code, code->process->generation, locate, inspect};
}

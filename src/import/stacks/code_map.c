#include "import/stacks/code_map.h"

#include "machine/mappings.h"

void code_map_init(struct code_map *map, struct machine *machine, struct locations *locations,
                   const struct search_options *search)
{
    *map = (struct code_map){.machine = machine, .locations = locations};
    jit_code_map_init(&map->jit, machine, locations, search);
}

void code_map_apply(struct code_map *map, const struct record *record)
{
    machine_apply(map->machine, record);
    if (record->type == RECORD_FORK)
        jit_code_map_fork(&map->jit, record);
}

struct location code_map_place(struct code_map *map, struct process *process, enum cpu_mode mode,
                               uint64_t address)
{
    const struct mapping *mapping = machine_find_code(map->machine, process, mode, address);
    bool is_user = mode == MODE_USER && process;
    if (!mapping || mapping->is_anonymous)
        return is_user ? jit_code_map_place(&map->jit, process, mapping, address)
                       : (struct location){.offset = address, .mode = mode};
    struct location location = {address - mapping->start + mapping->file_offset, mapping->dso->id,
                                mode};
    if (is_user && process->uses_jitdump)
        jit_code_map_place_precompiled(&map->jit, process, mapping, address, &location);
    return location;
}

uint32_t code_map_locate_uncached(struct code_map *map, struct process *process, enum cpu_mode mode,
                                  uint64_t address)
{
    return locations_intern(map->locations, code_map_place(map, process, mode, address));
}

void code_map_deinit(struct code_map *map)
{
    jit_code_map_deinit(&map->jit);
}

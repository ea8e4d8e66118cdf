#include "import/stacks/code_map.h"

#include "machine/mappings.h"

// NULL if the process has no usable jitdump.
static struct jit_timeline *timeline_of(struct code_map *map, const struct process *process)
{
    if (!process->jitdump)
        return NULL;
    uint32_t number = hash_map_number(&map->timeline_by_dso, process->jitdump->id, 0);
    if (number > map->timelines.count) {
        vector_push(&map->timelines,
                    jit_timeline_open(map->search, map->locations->origin,
                                      &process->jitdump->identity, &map->jit_clock));
        // So that the dso says why, even if no location ever lies in it.
        locations_dso_symbols(map->locations, process->jitdump->id);
    }
    return map->timelines.items[number - 1];
}

void code_map_advance(struct code_map *map, struct process *process, uint64_t time_ns)
{
    struct jit_timeline *timeline = timeline_of(map, process);
    if (timeline && jit_timeline_advance(timeline, time_ns))
        process->generation = machine_new_generation(map->machine);
}

struct location code_map_place(struct code_map *map, struct process *process, enum cpu_mode mode,
                               uint64_t address)
{
    const struct mapping *mapping = machine_find_code(map->machine, process, mode, address);
    if (mapping && !mapping->is_anonymous)
        return (struct location){address - mapping->start + mapping->file_offset, mapping->dso->id,
                                 mode};
    struct location location = {.offset = address, .mode = mode};
    if (mode != MODE_USER || !process)
        return location;
    const struct jit_timeline *timeline = timeline_of(map, process);
    uint64_t dump_offset;
    if (timeline && jit_timeline_find(timeline, address, &dump_offset))
        return (struct location){dump_offset, process->jitdump->id, mode};
    if (mapping)
        location.dso_id = machine_perf_map(map->machine, process)->id;
    return location;
}

uint32_t code_map_locate_uncached(struct code_map *map, struct process *process, enum cpu_mode mode,
                                  uint64_t address)
{
    return locations_intern(map->locations, code_map_place(map, process, mode, address));
}

void code_map_deinit(struct code_map *map)
{
    vector_each (timeline, &map->timelines)
        jit_timeline_close(*timeline);
    vector_deinit(&map->timelines);
    hash_map_deinit(&map->timeline_by_dso);
}

// Turns run-time addresses into locations, by the machine's present state.
#pragma once

#include "import/stacks/jit_code.h"

enum {
    CODE_CACHE_BITS = 15
};

struct code_cache_entry {
    uint64_t address;
    uint32_t generation; // of the mappings that gave this answer
    uint32_t location_id;
};

struct code_map {
    struct machine *machine;
    struct locations *locations;
    struct jit_code_map jit;
    struct code_cache_entry cache[1 << CODE_CACHE_BITS];
};

// The three must outlive the map.
void code_map_init(struct code_map *map, struct machine *machine, struct locations *locations,
                   const struct search_options *search);

// Applies a record to the machine.
void code_map_apply(struct code_map *map, const struct record *record);

// Brings a process's JIT code up to a sample's time, before the sample's addresses are located.
static inline void code_map_advance(struct code_map *map, struct process *process, uint64_t time_ns)
{
    if (UNLIKELY(process->uses_jitdump))
        jit_code_map_advance(&map->jit, process, time_ns);
}

// Where an address is, without giving it an id. `process` may be NULL.
struct location code_map_place(struct code_map *map, struct process *process, enum cpu_mode mode,
                               uint64_t address);

uint32_t code_map_locate_uncached(struct code_map *map, struct process *process, enum cpu_mode mode,
                                  uint64_t address);

static inline struct code_cache_entry *code_map_cache_entry(struct code_map *map,
                                                            uint32_t generation, uint64_t address)
{
    uint64_t hash = (address + ((uint64_t)generation << 24)) * 0x9e3779b97f4a7c15ULL;
    return &map->cache[hash >> (64 - CODE_CACHE_BITS)];
}

// The id of the location at `address`. For a return address, pass one less.
static inline uint32_t code_map_locate(struct code_map *map, struct process *process,
                                       enum cpu_mode mode, uint64_t address)
{
    uint32_t generation = mode == MODE_KERNEL            ? map->machine->kernel_generation
                          : mode == MODE_USER && process ? process->generation
                                                         : 0;
    if (UNLIKELY(!generation))
        return code_map_locate_uncached(map, process, mode, address);
    struct code_cache_entry *entry = code_map_cache_entry(map, generation, address);
    if (UNLIKELY(entry->address != address || entry->generation != generation))
        *entry = (struct code_cache_entry){address, generation,
                                           code_map_locate_uncached(map, process, mode, address)};
    return entry->location_id;
}

// The same for a user address that may be garbage: 0, and no new location, if nothing is mapped.
static inline uint32_t code_map_locate_mapped(struct code_map *map, struct process *process,
                                              uint64_t address)
{
    struct code_cache_entry *entry = code_map_cache_entry(map, process->generation, address);
    if (LIKELY(entry->address == address && entry->generation == process->generation &&
               entry->location_id))
        return locations_at(map->locations, entry->location_id)->dso_id ? entry->location_id : 0;
    struct location place = code_map_place(map, process, MODE_USER, address);
    if (!place.dso_id)
        return 0;
    *entry = (struct code_cache_entry){address, process->generation,
                                       locations_intern(map->locations, place)};
    return entry->location_id;
}

void code_map_deinit(struct code_map *map);

#include "base/hash_map.h"

void hash_map_grow(struct hash_map *map)
{
    struct hash_map grown = {.count = map->count, .capacity = map->slots ? map->capacity * 2 : 16};
    grown.slots = xcalloc_resident(grown.capacity, sizeof *grown.slots);
    for (size_t i = 0; map->slots && i < map->capacity; i++) {
        const struct hash_slot *slot = &map->slots[i];
        if (slot->value)
            *hash_map_probe(&grown, slot->wide, slot->narrow) = *slot;
    }
    free(map->slots);
    *map = grown;
}

void hash_map_deinit(struct hash_map *map)
{
    free(map->slots);
    *map = (struct hash_map){0};
}

// Maps a 96-bit key, given as a wide and a narrow part, to a non-zero 32-bit value: usually an id
// or an index plus one. Open addressing in 16-byte slots. Zero-initialised is empty.
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct hash_slot {
    uint64_t wide;
    uint32_t narrow;
    uint32_t value; // 0 marks a free slot
};

struct hash_map {
    struct hash_slot *slots;
    size_t count, capacity; // the capacity is a power of two
};

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    uint64_t mixed = (a ^ (b * 0xc2b2ae3d27d4eb4fULL)) * 0x9e3779b97f4a7c15ULL;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93ULL;
    return mixed ^ (mixed >> 32);
}

// The key's slot, or the free one where it belongs. The map must have slots.
static inline struct hash_slot *hash_map_probe(const struct hash_map *map, uint64_t wide,
                                               uint32_t narrow)
{
    size_t mask = map->capacity - 1;
    for (size_t index = (size_t)hash_pair(wide, narrow) & mask;; index = (index + 1) & mask) {
        struct hash_slot *slot = &map->slots[index];
        if (!slot->value || (slot->wide == wide && slot->narrow == narrow))
            return slot;
    }
}

// 0 if the key is absent.
static inline uint32_t hash_map_get(const struct hash_map *map, uint64_t wide, uint32_t narrow)
{
    return map->slots ? hash_map_probe(map, wide, narrow)->value : 0;
}

void hash_map_grow(struct hash_map *map);

// The address of the key's value, valid until the next call. For a new key it holds 0, and the
// caller must store a non-zero value there.
static inline uint32_t *hash_map_at(struct hash_map *map, uint64_t wide, uint32_t narrow)
{
    if (UNLIKELY(!map->slots || map->count * 4 >= map->capacity * 3))
        hash_map_grow(map);
    struct hash_slot *slot = hash_map_probe(map, wide, narrow);
    if (!slot->value) {
        slot->wide = wide;
        slot->narrow = narrow;
        map->count++;
    }
    return &slot->value;
}

// Numbers distinct keys from 1 in order of first use. A key is new if its number is `map->count`
// and the count has just grown.
static inline uint32_t hash_map_number(struct hash_map *map, uint64_t wide, uint32_t narrow)
{
    uint32_t *value = hash_map_at(map, wide, narrow);
    if (!*value)
        *value = (uint32_t)map->count;
    return *value;
}

void hash_map_deinit(struct hash_map *map);

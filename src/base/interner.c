#include "base/interner.h"

#include <string.h>
#include <xxhash.h>

// Strings whose hashes collide are told apart by the narrow key, which counts up from 0.
static uint32_t find(const struct interner *interner, const void *bytes, size_t size, uint64_t hash,
                     uint32_t *collisions)
{
    for (*collisions = 0;; ++*collisions) {
        uint32_t id = hash_map_get(&interner->ids, hash, *collisions);
        if (!id)
            return 0;
        const struct interned *known = &interner->strings.items[id - 1];
        if (known->size == size && memcmp(known->bytes, bytes, size) == 0)
            return id;
    }
}

uint32_t intern_bytes(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t hash = XXH3_64bits(bytes, size);
    uint32_t collisions;
    uint32_t id = find(interner, bytes, size, hash, &collisions);
    if (id)
        return id;
    vector_push(&interner->strings,
                (struct interned){arena_strndup(&interner->arena, bytes, size), size});
    return hash_map_number(&interner->ids, hash, collisions);
}

uint32_t intern_text(struct interner *interner, const char *text)
{
    return text ? intern_bytes(interner, text, strlen(text)) : 0;
}

uint32_t interner_find(const struct interner *interner, const char *text)
{
    if (!text)
        return 0;
    size_t size = strlen(text);
    uint32_t collisions;
    return find(interner, text, size, XXH3_64bits(text, size), &collisions);
}

void interner_deinit(struct interner *interner)
{
    hash_map_deinit(&interner->ids);
    vector_deinit(&interner->strings);
    arena_deinit(&interner->arena);
}

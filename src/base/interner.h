// Numbers distinct byte strings from 1 in order of first use, and keeps one NUL-terminated copy of
// each that never moves. Zero-initialised is empty.
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/vector.h"

struct interned {
    const char *bytes;
    size_t size;
};

struct interner {
    struct hash_map ids;
    VECTOR(struct interned) strings; // string `id` is item `id - 1`
    struct arena arena;
};

uint32_t intern_bytes(struct interner *interner, const void *bytes, size_t size);
uint32_t intern_text(struct interner *interner, const char *text);         // 0 for NULL
uint32_t interner_find(const struct interner *interner, const char *text); // 0 if absent or NULL

// NULL for 0.
static inline const char *interner_text(const struct interner *interner, uint32_t id)
{
    return id ? interner->strings.items[id - 1].bytes : NULL;
}

// The lasting copy of `text`. NULL stays NULL.
static inline const char *interner_keep(struct interner *interner, const char *text)
{
    return interner_text(interner, intern_text(interner, text));
}

void interner_deinit(struct interner *interner);

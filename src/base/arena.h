// Many small allocations that are freed together and never move. Zero-initialised is empty.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t total_size; // bytes held, for memory budgets
};

// Uninitialised, and aligned to 8 bytes.
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length); // copies all `length`
char *arena_strdup(struct arena *arena, const char *text);                 // NULL stays NULL
void arena_deinit(struct arena *arena);

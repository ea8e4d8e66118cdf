#include "base/arena.h"

#include "base/memory.h"

#include <string.h>

enum {
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 1024 * 1024,
};

struct arena_block {
    struct arena_block *previous;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->room || !arena->blocks) {
        size_t usual = MIN_OF(arena->total_size + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK);
        arena->room = MAX_OF(size, usual);
        struct arena_block *block = xmalloc(sizeof *block + arena->room);
        block->previous = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes;
        arena->total_size += arena->room;
    }
    void *bytes = arena->next;
    arena->next += size;
    arena->room -= size;
    return bytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_allocate(arena, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}

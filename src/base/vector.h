// A growable array of any type. Zero-initialised is empty. Growing moves the items.
#pragma once

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

// For the macros below: returns `items` with room for at least `needed`.
__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t item_size);

#define vector_reserve(vector, needed)                                                             \
    ((void)(UNLIKELY(!(vector)->items || (needed) > (vector)->capacity) &&                         \
            ((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (needed),         \
                                           sizeof *(vector)->items))))

// Appends an uninitialised item and gives its address.
#define vector_add(vector)                                                                         \
    (vector_reserve(vector, (vector)->count + 1), &(vector)->items[(vector)->count++])

#define vector_push(vector, ...)                                                                   \
    do {                                                                                           \
        __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__);                                  \
        *vector_add(vector) = pushed_item;                                                         \
    } while (0)

#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                   \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

// A binary search. `condition` is an expression of `index` that holds for the indexes from `first`
// up to some point, and not from there to `end`. Gives that point.
#define partition_point(index, first, end, condition)                                              \
    ({                                                                                             \
        size_t search_low = (first), search_high = (end);                                          \
        while (search_low < search_high) {                                                         \
            size_t index = search_low + (search_high - search_low) / 2;                            \
            if (condition)                                                                         \
                search_low = (index) + 1;                                                          \
            else                                                                                   \
                search_high = (index);                                                             \
        }                                                                                          \
        search_low;                                                                                \
    })

// In a vector sorted by `member`, how many items have it at or below `key`.
#define vector_count_up_to(vector, member, key)                                                    \
    partition_point(search_at, 0, (vector)->count, (vector)->items[search_at].member <= (key))

#define vector_deinit(vector)                                                                      \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

// For comparison functions: -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : 8;
    *capacity = MAX_OF(needed, doubled);
    return xreallocarray(items, *capacity, item_size);
}

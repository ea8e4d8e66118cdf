// Reads untrusted bytes. A read past the end gives zeros and sets `overran` for good, so a parser
// reads a whole structure and checks once.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

struct span {
    const uint8_t *bytes;
    size_t size;
};

struct cursor {
    const uint8_t *next;
    size_t left;
    bool swapped; // the data has the other byte order
    bool overran;
};

static inline struct cursor cursor_over(struct span span, bool swapped)
{
    return (struct cursor){.next = span.bytes, .left = span.size, .swapped = swapped};
}

// The next `size` bytes, or NULL if there are fewer.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor->left)) {
        cursor->overran = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    if (size)
        cursor->next += size;
    cursor->left -= (size_t)size;
    return bytes;
}

static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count,
                                               uint64_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

// The next `size` bytes as a cursor of their own, which has overrun if there are fewer.
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return (struct cursor){bytes, bytes ? (size_t)size : 0, cursor->swapped, cursor->overran};
}

// Fills `into`, with zeros if there are too few bytes.
static inline void cursor_read(struct cursor *cursor, void *into, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (LIKELY(bytes))
        memcpy(into, bytes, size);
    else
        memset(into, 0, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    uint8_t value;
    cursor_read(cursor, &value, sizeof value);
    return value;
}

#define DEFINE_CURSOR_READER(bits)                                                                 \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                             \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        cursor_read(cursor, &value, sizeof value);                                                 \
        return cursor->swapped ? __builtin_bswap##bits(value) : value;                             \
    }

DEFINE_CURSOR_READER(16)
DEFINE_CURSOR_READER(32)
DEFINE_CURSOR_READER(64)

// Reads a LEB128 number. A signed one comes as its bit pattern.
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = cursor_u8(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

// A NUL-terminated string, or "" if the data ends before its NUL.
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->next, 0, cursor->left) : NULL;
    const uint8_t *text =
        cursor_take(cursor, end ? (uint64_t)(end - cursor->next) + 1 : UINT64_MAX);
    return text ? (const char *)text : "";
}

// Growable bytes or text. Zero-initialised is empty.
#pragma once

#include "base/vector.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size, capacity;
};

// Makes room for `extra` more bytes and gives their address; the size stays.
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(!buffer->bytes || extra > buffer->capacity - buffer->size))
        buffer->bytes = vector_grow(buffer->bytes, &buffer->capacity, buffer->size + extra, 1);
    return buffer->bytes + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_room(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_append_char(struct buffer *buffer, char byte)
{
    *buffer_room(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

// Decimal, several times faster than printf.
void buffer_append_integer(struct buffer *buffer, int64_t value);
// Unsigned LEB128, as protobuf and Thrift have it.
void buffer_append_varint(struct buffer *out, uint64_t value);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

// The content as a C string, valid until the next change.
char *buffer_text(struct buffer *buffer);
// The content as a C string that the caller frees. Leaves the buffer empty.
char *buffer_take(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

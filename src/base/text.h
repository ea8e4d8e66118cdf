// Makes untrusted bytes safe for where they go, and small string helpers.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// Appends valid UTF-8: each NUL, and each byte outside a valid sequence, becomes the four
// characters \xNN, so different names stay different.
void text_append_utf8(struct buffer *out, const char *bytes, size_t size);
// Undoes text_append_utf8 for a string, in place.
void text_restore_bytes(char *text);
// As text_append_utf8, and control characters (newline and tab too) become \xNN.
void text_append_printable(struct buffer *out, const char *bytes, size_t size);
// The same text as text_append_utf8 gives, as a quoted JSON string that is also safe in <script>.
void text_append_json(struct buffer *out, const char *bytes, size_t size);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// How many bytes at the start are a UTF-8 byte order mark: 3 or 0.
static inline size_t text_byte_order_mark_size(const char *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool text_ends_with(const char *text, const char *suffix);
bool text_equal(const char *a, const char *b); // NULL equals only NULL
// The patterns are those of fnmatch(3).
bool text_fits_any(const char *text, const char *const *patterns, size_t count);
const char *path_last_part(const char *path);

// Whether all of `text` is a decimal integer from `least` to `most`.
bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value);

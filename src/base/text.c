#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

enum destination {
    TO_DATABASE,
    TO_TERMINAL,
    TO_JSON,
};

// The length of the multi-byte sequence at `bytes` by RFC 3629, or 0 if there is none.
static size_t sequence_length(const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (!length || length > size)
        return 0;
    int least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    int most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

// How many bytes at `bytes` pass unchanged as one character; 0 if the first needs an escape.
static inline size_t plain_length(const uint8_t *bytes, size_t size, enum destination to)
{
    uint8_t byte = bytes[0];
    if (byte >= 0x80) {
        size_t length = sequence_length(bytes, size);
        bool is_c1_control = length == 2 && byte == 0xc2 && bytes[1] < 0xa0;
        return to == TO_TERMINAL && is_c1_control ? 0 : length;
    }
    if (to == TO_DATABASE)
        return byte != 0;
    if (byte < 0x20 || byte == 0x7f)
        return 0;
    return to == TO_TERMINAL || (byte != '"' && byte != '\\' && byte != '<');
}

static void append_escape(struct buffer *out, uint8_t byte, enum destination to)
{
    enum {
        ROOM = 8
    };
    char *end = buffer_room(out, ROOM);
    int length;
    if (to != TO_JSON)
        length = snprintf(end, ROOM, "\\x%02x", byte);
    else if (byte == 0 || byte >= 0x80)
        length = snprintf(end, ROOM, "\\\\x%02x", byte);
    else if (byte == '"' || byte == '\\')
        length = snprintf(end, ROOM, "\\%c", byte);
    else
        length = snprintf(end, ROOM, "\\u%04x", byte);
    out->size += (size_t)length;
}

static inline void append_escaped(struct buffer *out, const char *text, size_t size,
                                  enum destination to)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        size_t length = plain_length(bytes + at, size - at, to);
        if (LIKELY(length)) {
            at += length;
            continue;
        }
        buffer_append(out, bytes + copied, at - copied);
        append_escape(out, bytes[at], to);
        copied = ++at;
    }
    if (size > copied)
        buffer_append(out, bytes + copied, size - copied);
}

void text_append_utf8(struct buffer *out, const char *bytes, size_t size)
{
    // Nearly all text is ASCII, which can be checked a word at a time.
    static const uint64_t ones = 0x0101010101010101, top_bits = ones << 7;
    size_t plain = 0;
    for (uint64_t word; plain + sizeof word <= size; plain += sizeof word) {
        memcpy(&word, bytes + plain, sizeof word);
        if ((word | (word - ones)) & top_bits) // a byte above 127, or a NUL
            break;
    }
    buffer_append(out, bytes, plain);
    append_escaped(out, bytes + plain, size - plain, TO_DATABASE);
}

void text_restore_bytes(char *text)
{
    char *to = text;
    while (*text) {
        if (fnmatch("\\x[89a-f][0-9a-f]*", text, FNM_NOESCAPE) == 0) {
            *to++ = (char)strtoul((char[]){text[2], text[3], 0}, NULL, 16);
            text += strlen("\\xNN");
        } else {
            *to++ = *text++;
        }
    }
    *to = 0;
}

void text_append_printable(struct buffer *out, const char *bytes, size_t size)
{
    append_escaped(out, bytes, size, TO_TERMINAL);
}

void text_append_json(struct buffer *out, const char *bytes, size_t size)
{
    buffer_append_char(out, '"');
    append_escaped(out, bytes, size, TO_JSON);
    buffer_append_char(out, '"');
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_fits_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *value >= least && *value <= most;
}

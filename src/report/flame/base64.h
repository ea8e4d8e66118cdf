// Numbers and bytes as text that is safe in JSON, HTML and XML. web/vlq.js reads the numbers.
#pragma once

#include "base/buffer.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// Base64 VLQ: five bits a digit, the lowest first. The sixth bit says that more follow.
static inline void append_vlq(struct buffer *out, uint64_t number)
{
    for (; number >= 32; number >>= 5)
        buffer_append_char(out, BASE64_DIGITS[32 + number % 32]);
    buffer_append_char(out, BASE64_DIGITS[number]);
}

// Base64 without its padding.
static inline void append_base64(struct buffer *out, const struct buffer *bytes)
{
    uint32_t bits = 0, count = 0;
    for (size_t i = 0; i < bytes->size; i++) {
        bits = bits << 8 | (uint8_t)bytes->bytes[i];
        for (count += 8; count >= 6; count -= 6)
            buffer_append_char(out, BASE64_DIGITS[bits >> (count - 6) & 63]);
    }
    if (count)
        buffer_append_char(out, BASE64_DIGITS[bits << (6 - count) & 63]);
}

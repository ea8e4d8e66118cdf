// Reads the lines of kallsyms and perf maps: hex numbers and words, separated by blanks. The text
// is a mapped file, so it has no NUL at its end.
#pragma once

#include "base/cursor.h"
#include "base/interner.h"
#include "base/text.h"

#include <endian.h>

// The part of a line, or of a whole text, that is still to be read.
struct text_range {
    const char *next, *end;
};

// The text without a UTF-8 byte order mark.
static inline struct text_range text_range_of(struct span span)
{
    const char *text = span.size ? (const char *)span.bytes : "";
    size_t skipped = text_byte_order_mark_size(text, span.size);
    return (struct text_range){text + skipped, text + span.size};
}

static inline size_t text_range_length(struct text_range text)
{
    return (size_t)(text.end - text.next);
}

static inline bool text_range_is(struct text_range text, const char *wanted)
{
    size_t length = text_range_length(text);
    return length == strlen(wanted) && memcmp(text.next, wanted, length) == 0;
}

// A lasting copy, as a C string; NULL if the text is empty.
static inline const char *text_range_keep(struct text_range text, struct interner *strings)
{
    size_t length = text_range_length(text);
    return length && *text.next ? interner_text(strings, intern_bytes(strings, text.next, length))
                                : NULL;
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static inline void skip_blanks(struct text_range *line)
{
    while (line->next < line->end && is_blank(*line->next))
        line->next++;
}

// The next line, without the blanks around it. The text must not be at its end.
static inline struct text_range take_line(struct text_range *text)
{
    const char *newline = memchr(text->next, '\n', (size_t)(text->end - text->next));
    struct text_range line = {text->next, newline ? newline : text->end};
    text->next = newline ? newline + 1 : text->end;
    skip_blanks(&line);
    while (line.end > line.next && is_blank(line.end[-1]))
        line.end--;
    return line;
}

// The next word, perhaps empty, and the blanks after it.
static inline struct text_range take_word(struct text_range *line)
{
    struct text_range word = {line->next, line->next};
    while (word.end < line->end && !is_blank(*word.end))
        word.end++;
    line->next = word.end;
    skip_blanks(line);
    return word;
}

// Converts eight hex digits at once, a byte of the word each. False if one is something else.
static inline bool read_eight_digits(const char *text, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101, tops = ones * 0x80;
    uint64_t word = be64toh(*(const unaligned_u64 *)text), lower = word | ones * 0x20;
    uint64_t digits = (word + ones * (0x80 - '0')) & ~(word + ones * (0x7f - '9'));
    uint64_t letters = (lower + ones * (0x80 - 'a')) & ~(lower + ones * (0x7f - 'f'));
    if (((digits | letters) & ~word & tops) != tops)
        return false;
    word = (word & ones * 0x0f) + (letters >> 7 & ones) * 9;
    word = (word | word >> 4) & 0x00ff00ff00ff00ff;
    word = (word | word >> 8) & 0x0000ffff0000ffff;
    *value = (word | word >> 16) & 0xffffffff;
    return true;
}

// Takes a hex number, with or without 0x, and the blanks that must follow it.
static inline bool take_hex(struct text_range *line, uint64_t *number)
{
    const char *next = line->next;
    if (line->end - next > 2 && next[0] == '0' && (next[1] | 0x20) == 'x')
        next += 2;
    const char *first = next;
    uint64_t value = 0, eight;
    for (; next - first < 16 && line->end - next >= 8 && read_eight_digits(next, &eight); next += 8)
        value = value << 32 | eight;
    for (; next < line->end && !is_blank(*next); next++) {
        unsigned digit = (uint8_t)*next - (unsigned)'0';
        unsigned letter = ((uint8_t)*next | 0x20U) - 'a';
        if ((digit > 9 && letter > 5) || value >> 60)
            return false;
        value = value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    if (next == first || next == line->end)
        return false;
    line->next = next;
    skip_blanks(line);
    *number = value;
    return true;
}

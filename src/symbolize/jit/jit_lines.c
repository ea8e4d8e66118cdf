#include "symbolize/jit/jit_lines.h"

enum {
    // V8 adds the size of the ELF header that `perf inject` once put before the code.
    V8_ADDRESS_BIAS = 0x40,
    MAX_PADDING = 7,
};

static bool is_printable(const char *text)
{
    while ((uint8_t)*text >= ' ')
        text++;
    return !*text;
}

// With a `name_length`, the names are skipped unread. False if an entry makes no sense.
static bool read_entries(struct jit_lines *lines, const struct jit_dump *dump,
                         const struct jit_record *record, uint64_t code_size, size_t name_length)
{
    struct cursor entries = cursor_over(record->lines, dump->is_swapped);
    uint64_t bias = 0;
    const char *file = NULL;
    lines->all.count = 0;
    for (uint64_t i = 0; i < record->line_count; i++) {
        uint64_t offset = cursor_u64(&entries) - record->address;
        if (i == 0 && dump->is_from_v8 && offset >= V8_ADDRESS_BIAS)
            bias = V8_ADDRESS_BIAS;
        offset -= bias;
        uint32_t line = cursor_u32(&entries);
        cursor_u32(&entries); // column
        struct cursor ahead = entries;
        bool repeats_name = strcmp(cursor_string(&ahead), "\xff") == 0;
        size_t skipped = repeats_name ? 0 : name_length;
        cursor_take(&entries, skipped);
        const char *name = cursor_string(&entries);
        bool is_sound = skipped ? !*name : is_printable(name) && (*name || !dump->is_from_v8);
        if (entries.overran || offset > code_size || !is_sound)
            return false;
        if (!name_length && !repeats_name)
            file = name;
        vector_push(&lines->all, (struct jit_line){(uint32_t)offset, (uint32_t)i, line, file});
    }
    return !dump->is_from_v8 || entries.left <= MAX_PADDING;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

void jit_lines_read(struct jit_lines *lines, const struct jit_dump *dump,
                    const struct jit_record *debug_info, uint64_t code_size, size_t own_file_length)
{
    bool may_be_garbled = dump->is_from_v8 && own_file_length;
    if (read_entries(lines, dump, debug_info, code_size, 0) ||
        (may_be_garbled && read_entries(lines, dump, debug_info, code_size, own_file_length)))
        vector_sort(&lines->all, compare_offsets);
    else
        jit_lines_deinit(lines);
}

const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset)
{
    size_t count = vector_count_up_to(&lines->all, offset, offset);
    return count ? &lines->all.items[count - 1] : NULL;
}

void jit_lines_deinit(struct jit_lines *lines)
{
    vector_deinit(&lines->all);
}

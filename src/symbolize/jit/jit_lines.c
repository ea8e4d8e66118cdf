#include "symbolize/jit/jit_lines.h"

#include "symbolize/jit/jit_name.h"

enum {
    ELF_HEADER_SIZE = 0x40,
    LARGEST_ERLANG_PROLOGUE = 0x100,
    MAX_PADDING = 7,
};

static int compare_offsets(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

static bool is_garbled(const char *file, bool is_from_v8)
{
    const char *end = file;
    while ((uint8_t)*end >= ' ')
        end++;
    return *end || (end == file && is_from_v8);
}

// V8 and LLVM add the size of an ELF header to each address, to make up for a fault that
// `perf inject` once had. Only its folder shows that a dump is LLVM's, whose first entry is always
// at the start of the function.
static int64_t address_bias(const struct jit_function *function, int64_t first_offset)
{
    bool is_biased = function->is_from_v8 ? first_offset >= ELF_HEADER_SIZE
                                          : first_offset == ELF_HEADER_SIZE &&
                                                strstr(function->dump_path, "/llvm-IR-jit-");
    return is_biased ? ELF_HEADER_SIZE : 0;
}

// HotSpot describes instructions by the address that follows them, as it does a call by its return
// address, and perf's agent passes that on. What comes after the last address has no line.
static void move_ends_to_starts(struct jit_lines *lines)
{
    int64_t start = 0;
    vector_each (line, &lines->all) {
        int64_t end = line->offset;
        line->offset = start;
        start = end;
    }
    vector_push(&lines->all, (struct jit_line){.offset = start});
}

bool jit_lines_normalize(struct jit_lines *lines, const struct jit_function *function)
{
    struct jit_name name = jit_name_parse(function->symbol);
    // For its baseline code V8 gives offsets in the bytecode, which say nothing of the machine
    // code.
    if (jit_name_is_baseline(&name))
        lines->all.count = 0;
    if (!lines->all.count)
        return true;
    vector_sort(&lines->all, compare_offsets);
    int64_t bias = address_bias(function, lines->all.items[0].offset);
    vector_each (line, &lines->all) {
        line->offset -= bias;
        // Erlang's first entry lies in a prologue that it lists as code of its own.
        int64_t lowest = line == lines->all.items ? -LARGEST_ERLANG_PROLOGUE : 0;
        if (line->offset < lowest || line->offset > (int64_t)function->size ||
            (line->file && is_garbled(line->file, function->is_from_v8))) {
            lines->all.count = 0;
            return false;
        }
    }
    if (name.runtime == RUNTIME_JVMTI)
        move_ends_to_starts(lines);
    return true;
}

// With a `name_length`, the names are skipped unread. False if the entries do not fit the record.
static bool read_entries(struct jit_lines *lines, const struct jit_dump *dump,
                         const struct jit_record *record, size_t name_length)
{
    struct cursor entries = cursor_over(record->lines, dump->is_swapped);
    const char *file = NULL;
    lines->all.count = 0;
    for (uint64_t i = 0; i < record->line_count; i++) {
        int64_t offset = (int64_t)(cursor_u64(&entries) - record->address);
        uint32_t line = cursor_u32(&entries), column = cursor_u32(&entries);
        struct cursor ahead = entries;
        bool repeats_name = strcmp(cursor_string(&ahead), "\xff") == 0;
        size_t skipped = repeats_name ? 0 : name_length;
        cursor_take(&entries, skipped);
        const char *name = cursor_string(&entries);
        if (entries.overran || (skipped && *name))
            return false;
        if (!name_length && !repeats_name)
            file = name;
        if (file && is_garbled(file, dump->is_from_v8))
            return false;
        vector_push(&lines->all, (struct jit_line){offset, (uint32_t)i, line, file, column});
    }
    return !dump->is_from_v8 || entries.left <= MAX_PADDING;
}

// Some releases of V8, as in Node.js 18 and 20, write stray memory in place of each file name, at
// the length of the function's own script.
bool jit_lines_read(struct jit_lines *lines, const struct jit_dump *dump,
                    const struct jit_record *debug_info, const char *symbol)
{
    if (read_entries(lines, dump, debug_info, 0))
        return true;
    size_t name_length = dump->is_from_v8 ? text_range_length(jit_name_parse(symbol).file) : 0;
    if (name_length && read_entries(lines, dump, debug_info, name_length))
        return true;
    lines->all.count = 0;
    return false;
}

const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset)
{
    size_t count = vector_count_up_to(&lines->all, offset, (int64_t)offset);
    return count ? &lines->all.items[count - 1] : NULL;
}

void jit_lines_deinit(struct jit_lines *lines)
{
    vector_deinit(&lines->all);
}

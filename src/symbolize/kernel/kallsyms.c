#include "symbolize/kernel/kallsyms.h"

#include <xxhash.h>

enum {
    HASH_BIT_COUNT = 1 << 21,
    // Symbols have no sizes, so like perf we let the last one reach to the end of the next page.
    PAGE_SIZE_ASSUMED = 4096
};

// "ADDRESS TYPE NAME", then "[MODULE]" unless it is the core's.
struct entry {
    uint64_t address;
    bool is_code;
    struct text_range name;
};

static inline bool take_address_and_type(struct text_range *line, uint64_t *address, char *type)
{
    if (!take_hex(line, address) || text_range_length(*line) < 3 || !is_blank(line->next[1]))
        return false;
    *type = *line->next++;
    return true;
}

static struct entry entry_at_offset(const struct kallsyms *table, uint32_t offset)
{
    struct text_range rest = {table->text.next + offset, table->text.end};
    struct text_range line = take_line(&rest);
    struct entry entry = {.name = {line.end, line.end}};
    char type;
    if (take_address_and_type(&line, &entry.address, &type)) {
        skip_blanks(&line);
        entry.is_code = (type | 0x20) == 't' || (type | 0x20) == 'w';
        entry.name = take_word(&line);
    }
    return entry;
}

static struct entry entry_at(const struct kallsyms *table, size_t index)
{
    return entry_at_offset(table, table->lines.items[index]);
}

static int compare_lines(const void *left, const void *right, void *table)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t first = entry_at_offset(table, a).address, second = entry_at_offset(table, b).address;
    return first != second ? COMPARE(first, second) : COMPARE(a, b);
}

static inline bool belongs_to(struct text_range line, const char *module, size_t module_length)
{
    if (line.next == line.end || (line.end[-1] == ']') != (module != NULL))
        return false;
    if (!module)
        return true;
    return text_range_length(line) > module_length + 2 && *(line.end - module_length - 2) == '[' &&
           memcmp(line.end - module_length - 1, module, module_length) == 0;
}

void kallsyms_init(struct kallsyms *table, struct span content, const char *module)
{
    *table = (struct kallsyms){.text = text_range_of(content)};
    if (!module)
        vector_reserve(&table->lines, content.size / 32);
    size_t module_length = module ? strlen(module) : 0;
    uint64_t address, highest = 0;
    bool is_sorted = true;
    for (struct text_range rest = table->text; rest.next < rest.end;) {
        uint32_t offset = (uint32_t)(rest.next - table->text.next);
        struct text_range line = take_line(&rest);
        char type;
        // Absolute symbols, such as per-processor offsets, are no addresses.
        if (!belongs_to(line, module, module_length) ||
            !take_address_and_type(&line, &address, &type) || (type | 0x20) == 'a')
            continue;
        if (!address) {
            table->hidden_count++;
            continue;
        }
        is_sorted &= address >= highest;
        highest = address;
        *vector_add(&table->lines) = offset;
    }
    if (!is_sorted)
        qsort_r(table->lines.items, table->lines.count, sizeof(uint32_t), compare_lines, table);
}

void kallsyms_deinit(struct kallsyms *table)
{
    vector_deinit(&table->lines);
    free(table->name_hashes);
    free(table->repeated_hashes);
    table->name_hashes = NULL;
    table->repeated_hashes = NULL;
}

// The linker's marks for the bounds of sections, and ARM's for the kind of instructions.
static bool is_marker(struct text_range name)
{
    static const char *const names[] = {"_text",      "_stext",     "_etext",       "_sinittext",
                                        "_einittext", "__pi__text", "__init_begin", "__init_end"};
    static const char *const endings[] = {"_text_start", "_text_end"};
    if (name.next == name.end || *name.next == '$')
        return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_range_is(name, names[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);
        if (*name.next == '_' && text_range_length(name) > length &&
            memcmp(name.end - length, endings[i], length) == 0)
            return true;
    }
    return false;
}

struct text_range kallsyms_find(const struct kallsyms *table, uint64_t address)
{
    struct text_range none = {table->text.end, table->text.end};
    size_t count = partition_point(i, 0, table->lines.count, entry_at(table, i).address <= address);
    if (!count)
        return none;
    uint64_t start = entry_at(table, count - 1).address;
    if (count == table->lines.count && address / PAGE_SIZE_ASSUMED > start / PAGE_SIZE_ASSUMED + 1)
        return none;
    // Of aliases perf takes the last, so that names agree with its reports.
    for (struct entry entry; count && (entry = entry_at(table, count - 1)).address == start;
         count--)
        if (entry.is_code && !is_marker(entry.name))
            return entry.name;
    return none;
}

// Hashes the rest of the line too, since finding the name's end takes longer. Within one table
// that rest is always the same.
static uint32_t hash_of(const struct kallsyms *table, const char *name)
{
    struct text_range line = take_line(&(struct text_range){name, table->text.end});
    return (uint32_t)XXH3_64bits(line.next, text_range_length(line));
}

// kallsyms_init has checked the line, so the name follows the address and a one-letter type.
static const char *name_at(const struct kallsyms *table, size_t index)
{
    struct text_range rest = {table->text.next + table->lines.items[index], table->text.end};
    uint64_t address;
    skip_blanks(&rest);
    take_hex(&rest, &address);
    return rest.next + 1;
}

static uint64_t *word_of(uint64_t *bits, uint32_t hash)
{
    return &bits[hash % HASH_BIT_COUNT / 64];
}

// A hash map of all the names would cost several times as much as reading the table.
void kallsyms_index_names(struct kallsyms *table)
{
    uint64_t *seen = xcalloc(HASH_BIT_COUNT / 64, sizeof *seen);
    table->repeated_hashes = xcalloc(HASH_BIT_COUNT / 64, sizeof *seen);
    table->name_hashes = xreallocarray(NULL, table->lines.count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < table->lines.count; i++) {
        uint32_t hash = table->name_hashes[i] = hash_of(table, name_at(table, i));
        *word_of(table->repeated_hashes, hash) |= *word_of(seen, hash) & 1ULL << hash % 64;
        *word_of(seen, hash) |= 1ULL << hash % 64;
    }
    free(seen);
}

size_t kallsyms_namesake_number(const struct kallsyms *table, struct text_range name)
{
    uint32_t hash = hash_of(table, name.next);
    size_t length = text_range_length(name), count = 0, number = 0;
    if (!(*word_of(table->repeated_hashes, hash) >> hash % 64 & 1) ||
        memchr(name.next, '.', length))
        return 0;
    uint64_t last_address = 0;
    for (size_t i = 0; i < table->lines.count; i++) {
        if (table->name_hashes[i] != hash)
            continue;
        struct entry entry = entry_at(table, i);
        if (!entry.is_code || text_range_length(entry.name) != length ||
            memcmp(entry.name.next, name.next, length) != 0)
            continue;
        count += entry.address != last_address;
        last_address = entry.address;
        number = entry.name.next == name.next ? count : number;
    }
    return count > 1 ? number : 0;
}

uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name)
{
    for (size_t i = 0; i < table->lines.count; i++) {
        struct entry entry = entry_at(table, i);
        if (text_range_is(entry.name, name))
            return entry.address;
    }
    return 0;
}

uint64_t kallsyms_first_code_address(const struct kallsyms *table)
{
    for (size_t i = 0; i < table->lines.count; i++) {
        struct entry entry = entry_at(table, i);
        if (entry.is_code)
            return entry.address;
    }
    return 0;
}

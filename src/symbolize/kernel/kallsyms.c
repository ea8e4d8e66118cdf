#include "symbolize/kernel/kallsyms.h"

#define XXH_INLINE_ALL // every name is hashed, and most are short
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

// Takes the rest of a line from its name on, since finding the name's end takes longer. Within one
// table, what follows the name is always the same.
static inline uint32_t hash_of(struct text_range rest_of_line)
{
    return (uint32_t)XXH3_64bits(rest_of_line.next, text_range_length(rest_of_line));
}

static inline bool has_bit(const uint64_t *bits, uint32_t hash)
{
    return bits[hash % HASH_BIT_COUNT / 64] >> hash % 64 & 1;
}

// A hash map of all the names would cost several times as much as reading the table. So only the
// few whose hashes may occur twice are kept.
static void keep_repeated_names(struct kallsyms *table, const uint32_t *hashes)
{
    uint64_t *seen = xcalloc_resident(HASH_BIT_COUNT / 64, sizeof *seen);
    table->repeated_hashes = xcalloc_resident(HASH_BIT_COUNT / 64, sizeof *seen);
    for (size_t i = 0; i < table->lines.count; i++) {
        size_t word = hashes[i] % HASH_BIT_COUNT / 64;
        table->repeated_hashes[word] |= seen[word] & 1ULL << hashes[i] % 64;
        seen[word] |= 1ULL << hashes[i] % 64;
    }
    free(seen);
    for (size_t i = 0; i < table->lines.count; i++)
        if (has_bit(table->repeated_hashes, hashes[i]))
            vector_push(&table->repeated, (struct kallsyms_name){hashes[i], table->lines.items[i]});
}

void kallsyms_init(struct kallsyms *table, struct span content, const char *module)
{
    *table = (struct kallsyms){.text = text_range_of(content)};
    VECTOR(uint32_t) hashes = {0};
    if (!module) {
        vector_reserve(&table->lines, content.size / 32);
        vector_reserve(&hashes, content.size / 32);
    }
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
        skip_blanks(&line);
        *vector_add(&hashes) = hash_of(line);
    }
    if (hashes.count)
        keep_repeated_names(table, hashes.items);
    vector_deinit(&hashes);
    if (!is_sorted)
        qsort_r(table->lines.items, table->lines.count, sizeof(uint32_t), compare_lines, table);
}

void kallsyms_deinit(struct kallsyms *table)
{
    vector_deinit(&table->lines);
    vector_deinit(&table->repeated);
    free(table->repeated_hashes);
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

size_t kallsyms_namesake_number(const struct kallsyms *table, struct text_range name)
{
    uint32_t hash = hash_of(take_line(&(struct text_range){name.next, table->text.end}));
    size_t length = text_range_length(name);
    if (!table->repeated.count || !has_bit(table->repeated_hashes, hash) ||
        memchr(name.next, '.', length))
        return 0;
    VECTOR(uint32_t) lines = {0};
    vector_each (other, &table->repeated)
        if (UNLIKELY(other->hash == hash))
            vector_push(&lines, other->line);
    if (lines.count > 1)
        qsort_r(lines.items, lines.count, sizeof(uint32_t), compare_lines, (void *)table);
    size_t count = 0, number = 0;
    uint64_t last_address = 0;
    vector_each (line, &lines) {
        struct entry entry = entry_at_offset(table, *line);
        if (!entry.is_code || text_range_length(entry.name) != length ||
            memcmp(entry.name.next, name.next, length) != 0)
            continue;
        count += entry.address != last_address;
        last_address = entry.address;
        number = entry.name.next == name.next ? count : number;
    }
    vector_deinit(&lines);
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

#include "elf/symbol_table.h"

#include "base/text.h"
#include "elf/elf_symbols.h"

// Assemblers leave marks for the kind of bytes that follow, and local labels. OCaml marks where
// the code of each unit begins and ends.
static bool is_mark(const struct elf_symbol *symbol)
{
    const char *name = symbol->name;
    return symbol->type == STT_NOTYPE &&
           (name[0] == '$' || text_starts_with(name, ".L") ||
            (text_starts_with(name, "caml") &&
             (text_ends_with(name, "code_begin") || text_ends_with(name, "code_end"))));
}

// A function symbol of 64-bit PowerPC's first ABI points to a descriptor that begins with the
// code's address.
static void follow_descriptor(const struct elf_file *file, struct elf_symbol *symbol)
{
    struct cursor cursor = cursor_over(symbol->section->content, file->is_swapped);
    cursor_take(&cursor, symbol->address - symbol->section->address);
    symbol->address = cursor_u64(&cursor);
    symbol->section = cursor.overran ? NULL : elf_file_code_section(file, symbol->address);
}

static bool settle_code_symbol(const struct elf_file *file, struct elf_symbol *symbol)
{
    bool is_function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
    if (!symbol->section || !symbol->name[0] || is_mark(symbol) ||
        !(is_function || symbol->type == STT_NOTYPE))
        return false;
    if (is_function && file->machine == EM_ARM)
        symbol->address &= ~1ULL; // set for Thumb code
    if (is_function && file->machine == EM_PPC64 && strcmp(symbol->section->name, ".opd") == 0)
        follow_descriptor(file, symbol);
    return symbol->section && (symbol->section->flags & SHF_ALLOC) &&
           (is_function || (symbol->section->flags & SHF_EXECINSTR));
}

void symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, bool has_locals)
{
    struct elf_symbols symbols = elf_symbols_of(file);
    uint32_t unit = 0;
    for (size_t i = 1; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (symbol.type == STT_FILE) {
            vector_push(&table->units, symbol.name);
            unit = symbol.name[0] ? (uint32_t)table->units.count : 0;
        }
        bool is_static = symbol.binding == STB_LOCAL && symbol.visibility == STV_DEFAULT;
        if (!settle_code_symbol(file, &symbol))
            continue;
        uint64_t end = symbol.size || !has_locals ? symbol.address + MAX_OF(symbol.size, 1U)
                                                  : symbol.section->address + symbol.section->size;
        if (symbol.address < end)
            symbol_table_add(table, (struct symbol){.start = symbol.address,
                                                    .end = end,
                                                    .name = symbol.name,
                                                    .unit = is_static ? unit : 0,
                                                    .binding = symbol.binding,
                                                    .is_unsized = !symbol.size});
    }
}

// name@VERSION is kept for old programs only; name@@VERSION is the current one.
static bool is_obsolete_version(const char *name)
{
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

static int binding_rank(uint8_t binding)
{
    return binding == STB_WEAK ? 2 : binding == STB_LOCAL;
}

// By address; of aliases the best comes first.
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    int order = COMPARE(a->is_unsized, b->is_unsized);
    if (!order)
        order = COMPARE(binding_rank(a->binding), binding_rank(b->binding));
    if (!order)
        order = COMPARE(is_obsolete_version(a->name), is_obsolete_version(b->name));
    if (!order)
        order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    if (!order)
        order = COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return order ? order : strcmp(a->name, b->name);
}

// Indexes the aliases from `first` up to `next`. `covered` is where the sized symbols so far end.
static void index_aliases(struct symbol_table *table, size_t first, size_t next, uint64_t *covered)
{
    struct symbol *symbols = table->symbols.items, *best = &symbols[first];
    if (best->is_unsized) {
        if (next < table->symbols.count)
            best->end = MIN_OF(best->end, symbols[next].start);
        // A label inside a function does not take the rest of it.
        if (best->start >= *covered)
            range_index_add(&table->index, best->start, best->end, first);
        return;
    }
    size_t longest = first;
    for (size_t i = first + 1; i < next && !symbols[i].is_unsized; i++)
        if (symbols[i].end > symbols[longest].end)
            longest = i;
    if (longest != first)
        range_index_add(&table->index, best->start, symbols[longest].end, longest);
    range_index_add(&table->index, best->start, best->end, first);
    *covered = MAX_OF(*covered, symbols[longest].end);
}

static size_t end_of_aliases(const struct symbol_table *table, size_t first)
{
    size_t next = first + 1;
    while (next < table->symbols.count &&
           table->symbols.items[next].start == table->symbols.items[first].start)
        next++;
    return next;
}

// A radix sort that skips the bytes in which all addresses agree: several times as fast as qsort.
static void sort_by_address(struct symbol_table *table)
{
    size_t count = table->symbols.count;
    struct symbol *from = table->symbols.items;
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= from[i].start ^ from[0].start;
        is_sorted &= from[i - 1].start <= from[i].start;
    }
    if (is_sorted)
        return;
    struct symbol *to = xreallocarray(NULL, count, sizeof *to);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        size_t places[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            places[(uint8_t)(from[i].start >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
        struct symbol *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
}

void symbol_table_finish(struct symbol_table *table)
{
    sort_by_address(table);
    uint64_t covered = 0;
    table->index.ranges.count = 0;
    vector_reserve(&table->index.ranges, table->symbols.count);
    for (size_t first = 0, next; first < table->symbols.count; first = next) {
        next = end_of_aliases(table, first);
        if (next - first > 1)
            qsort(&table->symbols.items[first], next - first, sizeof(struct symbol),
                  compare_symbols);
        index_aliases(table, first, next, &covered);
    }
    range_index_finish(&table->index);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = range_index_find(&table->index, address);
    return range ? &table->symbols.items[range->value] : NULL;
}

const struct symbol *symbol_table_first_alias(const struct symbol_table *table,
                                              const struct symbol *symbol)
{
    while (symbol > table->symbols.items && symbol[-1].start == symbol->start)
        symbol--;
    return symbol;
}

const struct symbol *symbol_table_next_alias(const struct symbol_table *table,
                                             const struct symbol *symbol)
{
    const struct symbol *next = symbol + 1;
    bool exists = next < table->symbols.items + table->symbols.count;
    return exists && next->start == symbol->start ? next : NULL;
}

size_t symbol_table_memory_size(const struct symbol_table *table)
{
    return table->symbols.capacity * sizeof(struct symbol) + range_index_memory_size(&table->index);
}

void symbol_table_deinit(struct symbol_table *table)
{
    vector_deinit(&table->symbols);
    vector_deinit(&table->units);
    range_index_deinit(&table->index);
}

bool elf_symbol_address(const struct elf_file *file, const char *name, uint64_t *address)
{
    struct elf_symbols symbols = elf_symbols_of(file);
    for (size_t i = 1; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if ((symbol.section || symbol.address) && strcmp(symbol.name, name) == 0) {
            *address = symbol.address;
            return true;
        }
    }
    return false;
}

#include "symbolize/symbols_by_name.h"

#include "base/text.h"
#include "symbolize/function_name.h"

#define XXH_INLINE_ALL // every symbol of a binary is hashed, and most identifiers are short
#include <xxhash.h>

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static uint64_t add_identifier(uint64_t hash, const char *text, size_t length)
{
    return hash_pair(hash, XXH3_64bits(text, length));
}

// Where the identifiers of a C++ or D symbol start, after its marks of nesting and constness.
static const char *first_identifier(const char *symbol)
{
    const char *at = symbol + strlen("_Z");
    while (*at == 'Z' || *at == 'N' || *at == 'K' || *at == 'V' || *at == 'R' || *at == 'O' ||
           *at == 'L')
        at++;
    return text_starts_with(at, "St") ? at + strlen("St") : at;
}

// Hashes the qualifiers and the name, as far as they are plain identifiers.
static uint64_t hash_of_symbol(const char *symbol)
{
    if (!symbol_is_mangled(symbol))
        return add_identifier(0, symbol, symbol_stem_length(symbol));
    const char *at = first_identifier(symbol), *end = at + strlen(at);
    bool is_nested = symbol[1] == 'D' || memchr(symbol, 'N', (size_t)(at - symbol));
    uint64_t hash = 0;
    while (is_digit(*at) && (is_nested || !hash)) {
        size_t length = 0;
        for (; is_digit(*at); at++)
            length = 10 * length + (size_t)(*at - '0');
        length = MIN_OF(length, (size_t)(end - at));
        if (*at != '_' || !text_starts_with(at, "_GLOBAL__N"))
            hash = add_identifier(hash, at, length);
        at += length + (at[length] == 'L');
    }
    return hash;
}

// The same hash for a function that has no symbol.
static uint64_t hash_of_name(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (uint64_t hash = 0;; name += strlen("::")) {
        while (text_starts_with(name, anonymous))
            name += strlen(anonymous);
        size_t length = strcspn(name, ":<(");
        hash = add_identifier(hash, name, length);
        name += length;
        if (!text_starts_with(name, "::"))
            return hash;
    }
}

static uint32_t *bucket_of(const struct symbols_by_name *index, uint32_t hash)
{
    return &index->first_numbers[hash * (uint64_t)index->bucket_count >> 32];
}

void symbols_by_name_init(struct symbols_by_name *index, const struct symbol_table *table)
{
    *index = (struct symbols_by_name){.table = table, .bucket_count = table->symbols.count / 4 + 1};
    pthread_mutex_init(&index->lock, NULL);
    index->first_numbers = xcalloc(index->bucket_count, sizeof *index->first_numbers);
    index->links = xreallocarray(NULL, table->symbols.count + 1, sizeof *index->links);
    for (uint32_t number = (uint32_t)table->symbols.count; number; number--) {
        // The names lie all over their string table.
        __builtin_prefetch(table->symbols.items[number - MIN_OF(number, 16U)].name);
        const char *name = table->symbols.items[number - 1].name;
        if (name[0] == '_' && name[1] == 'R' && symbol_is_rust(name))
            continue;
        uint32_t hash = (uint32_t)hash_of_symbol(name), *first = bucket_of(index, hash);
        index->links[number] = (struct symbol_link){hash, *first};
        *first = number;
    }
}

size_t symbols_by_name_memory_size(const struct symbols_by_name *index)
{
    return index->bucket_count * (sizeof *index->first_numbers + 4 * sizeof *index->links);
}

void symbols_by_name_deinit(struct symbols_by_name *index)
{
    vector_each (chain, &index->sorted_chains)
        vector_deinit(chain);
    vector_deinit(&index->sorted_chains);
    hash_map_deinit(&index->sorted_numbers);
    free(index->first_numbers);
    free(index->links);
    pthread_mutex_destroy(&index->lock);
}

// The next symbol after `number` that has this hash, or 0. The number 0 starts the search.
static uint32_t next_with_hash(const struct symbols_by_name *index, uint32_t number, uint64_t hash)
{
    number = number ? index->links[number].next : *bucket_of(index, (uint32_t)hash);
    while (number && index->links[number].hash != (uint32_t)hash)
        number = index->links[number].next;
    return number;
}

static int compare_spellings(const void *a, const void *b)
{
    return strcmp(first_identifier((*(const struct symbol *const *)a)->name),
                  first_identifier((*(const struct symbol *const *)b)->name));
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE(*(const struct symbol *const *)a, *(const struct symbol *const *)b);
}

// The chain's nested C++ symbols. Those of one name start alike, so they come together.
static struct symbol_list sorted_chain(struct symbols_by_name *index, uint64_t hash)
{
    pthread_mutex_lock(&index->lock);
    uint32_t chain_number = hash_map_number(&index->sorted_numbers, hash, 0);
    if (chain_number > index->sorted_chains.count) {
        struct symbol_list chain = {0};
        for (uint32_t number = 0; (number = next_with_hash(index, number, hash));)
            if (text_starts_with(index->table->symbols.items[number - 1].name, "_ZN"))
                vector_push(&chain, &index->table->symbols.items[number - 1]);
        vector_sort(&chain, compare_spellings);
        vector_push(&index->sorted_chains, chain);
    }
    struct symbol_list chain = index->sorted_chains.items[chain_number - 1];
    pthread_mutex_unlock(&index->lock);
    return chain;
}

static bool add_if_named(struct workspace *workspace, const struct symbol *symbol, const char *name,
                         struct symbol_list *found)
{
    if (strcmp(workspace_function_name(workspace, symbol->name), name) != 0)
        return false;
    vector_push(found, symbol);
    return true;
}

void symbols_by_name_find(struct symbols_by_name *index, struct workspace *workspace,
                          const char *name, const char *symbol, struct symbol_list *found)
{
    if (symbol && symbol_is_rust(symbol))
        return;
    uint64_t hash = symbol ? hash_of_symbol(symbol) : hash_of_name(name);
    if (!symbol || !text_starts_with(symbol, "_ZN")) {
        for (uint32_t number = 0; (number = next_with_hash(index, number, hash));)
            add_if_named(workspace, &index->table->symbols.items[number - 1], name, found);
        return;
    }
    struct symbol_list chain = sorted_chain(index, hash);
    const char *spelling = first_identifier(symbol);
    size_t after = partition_point(i, 0, chain.count,
                                   strcmp(first_identifier(chain.items[i]->name), spelling) < 0);
    for (size_t before = after;
         before && add_if_named(workspace, chain.items[before - 1], name, found);)
        before--;
    while (after < chain.count && add_if_named(workspace, chain.items[after], name, found))
        after++;
    vector_sort(found, compare_places);
}

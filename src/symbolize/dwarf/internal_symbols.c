#include "symbolize/dwarf/internal_symbols.h"

#include "base/text.h"
#include "symbolize/dwarf/qualified_name.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/dwarf/scopes.h"
#include "symbolize/dwarf/units.h"
#include "symbolize/function_name.h"

enum {
    // Checking a candidate means parsing its unit. Of more, only those of the same name are
    // checked.
    FEW_CANDIDATES = 8,
    MAX_CANDIDATES = 256,
};

// Whether it is, or mentions, something static, local, or in an anonymous namespace.
static bool may_be_internal(const struct symbol *symbol)
{
    const char *name = symbol->name;
    if (!text_starts_with(name, "_Z") ||
        (symbol->binding != STB_LOCAL && !strstr(name, ".lto_priv")))
        return false;
    return symbol_mentions_internal(name) || name[2] == 'Z' || strstr(name, "Ul");
}

// Cuts a name down to its last part, without template arguments.
static const char *cut_to_identifier(char *name)
{
    size_t length = strlen(name), at = length;
    for (int depth = 0; at && (depth || at == length); at--)
        depth += (name[at - 1] == '>') - (name[at - 1] == '<');
    if (at && name[length - 1] == '>')
        name[at] = '\0';
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static void build_index(struct internal_symbols *index, const struct symbol_table *table)
{
    SCOPED(interner_deinit) struct interner seen = {0};
    SCOPED(buffer_deinit) struct buffer name = {0};
    vector_each (symbol, &table->symbols) {
        size_t seen_count = seen.strings.count;
        if (!may_be_internal(symbol) ||
            intern_bytes(&seen, symbol->name, symbol_base_length(symbol->name)) <= seen_count)
            continue;
        name.size = 0;
        function_name_append(&name, symbol->name);
        uint32_t id = intern_text(&index->identifiers, cut_to_identifier(buffer_text(&name)));
        uint32_t position = ++*hash_map_at(&index->members, id, 0);
        *hash_map_at(&index->members, id, position) = (uint32_t)(symbol - table->symbols.items) + 1;
    }
    index->is_built = true;
}

static bool is_copy_of(struct reader *reader, const struct symbol *symbol, Dwarf_Die *origin,
                       const char *name)
{
    struct unit *unit = unit_at(reader, symbol->start);
    struct code_scope *function =
        unit ? scope_child_at(reader, unit, &unit->root, symbol->start) : NULL;
    Dwarf_Die other;
    if (!function || !reader_scope_die(reader, unit, function, &other))
        return false;
    die_move_to_origin(&other);
    if (other.addr == origin->addr)
        return true;
    // Within a unit the origin is exact. Instantiations for different lambdas are spelled alike.
    return other.cu != origin->cu && !strstr(name, "<lambda(") && !die_linkage_name(&other) &&
           die_number(&other, DW_AT_decl_line) == die_number(origin, DW_AT_decl_line) &&
           die_number(&other, DW_AT_decl_column) == die_number(origin, DW_AT_decl_column) &&
           qualified_name(reader, &other) == name;
}

const char *find_internal_symbol(struct reader *reader, Dwarf_Die *origin)
{
    struct internal_symbols *index = &reader->info->internal_symbols;
    const struct symbol_table *table = reader->info->symbols;
    pthread_mutex_lock(&index->lock);
    if (!index->is_built)
        build_index(index, table);
    pthread_mutex_unlock(&index->lock);

    const char *name = qualified_name(reader, origin);
    char *copy = xstrdup(name);
    uint32_t id = interner_find(&index->identifiers, cut_to_identifier(copy));
    free(copy);
    uint32_t count = hash_map_get(&index->members, id, 0);
    for (uint32_t i = 1; i <= MIN_OF(count, (uint32_t)MAX_CANDIDATES); i++) {
        const struct symbol *symbol =
            &table->symbols.items[hash_map_get(&index->members, id, i) - 1];
        if ((count <= FEW_CANDIDATES ||
             workspace_function_name(reader->workspace, symbol->name) == name) &&
            is_copy_of(reader, symbol, origin, name))
            return symbol->name;
    }
    return NULL;
}

void internal_symbols_deinit(struct internal_symbols *symbols)
{
    interner_deinit(&symbols->identifiers);
    hash_map_deinit(&symbols->members);
    pthread_mutex_destroy(&symbols->lock);
}

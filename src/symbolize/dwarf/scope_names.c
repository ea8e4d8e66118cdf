#include "symbolize/dwarf/scope_names.h"

#include "base/text.h"
#include "symbolize/dwarf/definitions.h"
#include "symbolize/dwarf/internal_symbols.h"
#include "symbolize/dwarf/qualified_name.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/function_name.h"

#include <ctype.h>

enum {
    LANGUAGE_C17 = 0x2c, // newer than some dwarf.h
};

// What the DWARF says of a function.
struct declared {
    const char *name, *linkage_name;
    bool is_c;
};

static int language_of(struct reader *reader, const struct unit *unit, Dwarf_Die *origin)
{
    Dwarf_Die die;
    // With LTO the origin is in the unit of the source file. With dwz it may be in a shared one.
    int language = dwarf_diecu(origin, &die, NULL, NULL) ? dwarf_srclang(&die) : -1;
    if (language <= 0 && dwarf_offdie(reader->main.dwarf, unit->die_offset, &die))
        language = dwarf_srclang(&die);
    return language;
}

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static bool equals_part(const char *text, const char *part, size_t length)
{
    return text && strlen(text) == length && memcmp(text, part, length) == 0;
}

// Not every symbol at a function's address is a name of it, since the linker may have folded
// identical functions. A public alias, such as malloc for __libc_malloc, does count.
static bool is_symbol_of(const struct symbol *symbol, const struct declared *declared)
{
    const char *text = symbol->name, *name = declared->name;
    size_t length = symbol_base_length(text), underscores = strspn(text, "_");
    if (equals_part(name, text, length) || equals_part(declared->linkage_name, text, length))
        return true;
    if (declared->is_c)
        return name[0] == '_' && symbol->binding != STB_LOCAL && underscores < length &&
               memmem(name, strlen(name), text + underscores, length - underscores);
    if (declared->linkage_name)
        return false;
    // A mangled symbol spells out an identifier, but not an operator.
    bool is_identifier =
        !text_starts_with(name, "operator") && (isalpha((unsigned char)name[0]) || name[0] == '_');
    return !is_identifier || memmem(text, length, name, strcspn(name, "<"));
}

static const struct symbol *symbol_at_entry(const struct symbol_table *symbols, uint64_t entry,
                                            const struct declared *declared)
{
    const struct symbol *symbol = symbol_table_find(symbols, entry);
    if (symbol && symbol->start != entry)
        return NULL;
    while (symbol && !is_symbol_of(symbol, declared))
        symbol = symbol_table_next_alias(symbols, symbol);
    return symbol;
}

// The best symbol of the function's out-of-line copies in this unit, or NULL.
static const char *symbol_of_copies(struct reader *reader, const struct unit *unit,
                                    Dwarf_Die *origin, const struct declared *declared)
{
    const struct symbol *best = NULL;
    uint32_t number = hash_map_get(&unit->last_copy, die_key(reader, origin), 0);
    for (; number; number = unit->copies.items[number - 1].previous) {
        const struct symbol *symbol =
            symbol_at_entry(reader->info->symbols, unit->copies.items[number - 1].entry, declared);
        if (symbol &&
            (!best || (best->binding == STB_LOCAL && (symbol->binding != STB_LOCAL ||
                                                      strlen(symbol->name) < strlen(best->name)))))
            best = symbol;
    }
    return best ? best->name : NULL;
}

static struct function_names from_symbol(struct reader *reader, const char *symbol)
{
    return (struct function_names){.name = workspace_function_name(reader->workspace, symbol),
                                   .linkage_name = symbol};
}

static struct function_names from_mangled(struct reader *reader, const char *linkage_name)
{
    struct workspace *workspace = reader->workspace;
    workspace->scratch.size = 0;
    if (constructor_symbol_append(&workspace->scratch, linkage_name))
        linkage_name = interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
    return from_symbol(reader, linkage_name);
}

static struct function_names name_origin(struct reader *reader, const struct unit *unit,
                                         Dwarf_Die *origin)
{
    struct declared declared = {.linkage_name = die_linkage_name(origin)};
    if (declared.linkage_name && symbol_is_mangled(declared.linkage_name))
        return from_mangled(reader, declared.linkage_name);
    declared.name = die_text(origin, DW_AT_name);
    if (!declared.name)
        return (struct function_names){.name = declared.linkage_name,
                                       .linkage_name = declared.linkage_name};
    int language = language_of(reader, unit, origin);
    if (language == DW_LANG_Go)
        return (struct function_names){.name = declared.name, .linkage_name = declared.name};
    declared.is_c = is_c(language);

    const char *symbol = symbol_of_copies(reader, unit, origin, &declared);
    // An assembler label, such as glibc's __GI_read, is no better than the name in the source.
    if (declared.is_c && (!symbol || text_equal(symbol, declared.linkage_name)))
        return (struct function_names){
            .name = workspace_function_name(reader->workspace, declared.name),
            .linkage_name = declared.linkage_name ? declared.linkage_name : declared.name};
    if (!symbol)
        symbol =
            declared.linkage_name ? declared.linkage_name : find_internal_symbol(reader, origin);
    if (symbol)
        return from_symbol(reader, symbol);
    return (struct function_names){.name = qualified_name(reader, origin)};
}

static const char *local_to(struct reader *reader, struct unit *unit, Dwarf_Die *origin)
{
    Dwarf_Attribute external;
    int language = language_of(reader, unit, origin);
    if (language == DW_LANG_Go || language == DW_LANG_Rust || language == DW_LANG_D ||
        die_attribute(origin, DW_AT_external, &external))
        return "";
    return definition_file(reader, unit, origin);
}

// Rust's older mangling calls all the closures of a function alike, but the DWARF numbers them.
static const char *number_closure(struct reader *reader, Dwarf_Die *origin, const char *name)
{
    static const char prefix[] = "{closure#";
    const char *own = text_ends_with(name, "{{closure}}") ? die_text(origin, DW_AT_name) : NULL;
    unsigned long index =
        own && text_starts_with(own, prefix) ? strtoul(own + strlen(prefix), NULL, 10) : 0;
    if (!index)
        return name;
    struct workspace *workspace = reader->workspace;
    workspace->scratch.size = 0;
    buffer_printf(&workspace->scratch, "%s (#%lu)", name, index + 1);
    return interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
}

static struct function_names describe_origin(struct reader *reader, struct unit *unit,
                                             Dwarf_Die *origin)
{
    struct function_names names = name_origin(reader, unit, origin);
    if (names.name) {
        names.name = number_closure(reader, origin, names.name);
        names.local_to = local_to(reader, unit, origin);
    }
    return names;
}

static uint32_t number_of_names(struct reader *reader, struct unit *unit,
                                const struct code_scope *scope)
{
    Dwarf_Die origin = {0};
    if (reader_scope_die(reader, unit, scope, &origin))
        die_move_to_origin(&origin);
    uint32_t *number =
        hash_map_at(&reader->name_numbers, (uintptr_t)origin.addr, unit_number(reader->info, unit));
    if (!*number) {
        vector_push(&reader->names, origin.addr ? describe_origin(reader, unit, &origin)
                                                : (struct function_names){0});
        *number = (uint32_t)reader->names.count;
    }
    return *number;
}

struct function_names scope_names(struct reader *reader, struct unit *unit,
                                  const struct code_scope *scope)
{
    uint32_t number = hash_map_get(&reader->name_numbers, (uintptr_t)scope, 0);
    if (!number) {
        number = number_of_names(reader, unit, scope);
        *hash_map_at(&reader->name_numbers, (uintptr_t)scope, 0) = number;
    }
    return reader->names.items[number - 1];
}

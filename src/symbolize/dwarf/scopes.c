#include "symbolize/dwarf/scopes.h"

#include "symbolize/dwarf/reader.h"

enum {
    MAX_DIE_DEPTH = 128
};

struct expansion {
    struct reader *reader;
    struct unit *unit;
    bool defines_members_in_types; // C++ only declares them there, except in local types
    VECTOR(struct code_scope) children;
    struct range_index ranges;
};

static bool add_child(struct expansion *expansion, Dwarf_Die *die)
{
    if (!(dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)) ||
        !die_add_ranges(expansion->reader->info, die, &expansion->ranges,
                        expansion->children.count))
        return false;
    *vector_add(&expansion->children) = (struct code_scope){.die_offset = dwarf_dieoffset(die)};
    return true;
}

static void add_function(struct expansion *expansion, Dwarf_Die *die)
{
    struct unit *unit = expansion->unit;
    size_t first_range = expansion->ranges.ranges.count;
    if (!add_child(expansion, die))
        return;
    Dwarf_Die origin = *die;
    die_move_to_origin(&origin);
    uint32_t *last = hash_map_at(&unit->last_copy, die_key(expansion->reader, &origin), 0);
    vector_push(&unit->copies,
                (struct function_copy){expansion->ranges.ranges.items[first_range].start, *last});
    *last = (uint32_t)unit->copies.count;
}

static bool may_hold_functions(const struct expansion *expansion, Dwarf_Die *die, int tag,
                               bool is_in_function)
{
    switch (tag) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration) || is_in_function;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
        return true;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return is_in_function || expansion->defines_members_in_types;
    default:
        return false;
    }
}

static void collect_functions(struct expansion *expansion, Dwarf_Die *parent, int depth,
                              bool is_in_function)
{
    Dwarf_Die die;
    int end = depth < MAX_DIE_DEPTH ? dwarf_child(parent, &die) : 1;
    for (; !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (!may_hold_functions(expansion, &die, tag, is_in_function))
            continue;
        if (tag == DW_TAG_subprogram)
            add_function(expansion, &die);
        collect_functions(expansion, &die, depth + 1, is_in_function || tag == DW_TAG_subprogram);
    }
    if (end < 0 && expansion->unit->problem == UNIT_SOUND)
        expansion->unit->problem = UNIT_DAMAGED;
}

static bool add_cached_functions(struct expansion *expansion)
{
    struct reader *reader = expansion->reader;
    struct cursor offsets;
    if (!unit_cache_find(&reader->info->unit_cache, expansion->unit->die_offset,
                         RECORD_OF_FUNCTIONS, &offsets))
        return false;
    for (Dwarf_Die die;
         offsets.left && dwarf_offdie(reader->main.dwarf, cursor_u64(&offsets), &die);)
        add_function(expansion, &die);
    return true;
}

// The functions of a split unit are in another file, which the cache knows nothing of.
static void cache_functions(const struct expansion *expansion)
{
    if (expansion->unit->is_skeleton || expansion->unit->problem != UNIT_SOUND)
        return;
    SCOPED(buffer_deinit) struct buffer offsets = {0};
    vector_each (function, &expansion->children)
        buffer_append(&offsets, &function->die_offset, sizeof function->die_offset);
    unit_cache_add(&expansion->reader->info->unit_cache, expansion->unit->die_offset,
                   RECORD_OF_FUNCTIONS,
                   (struct span){(const uint8_t *)offsets.bytes, offsets.size});
}

static void expand_unit(struct expansion *expansion)
{
    Dwarf_Die die;
    expansion->unit->problem = reader_unit_die(expansion->reader, expansion->unit, &die);
    if (expansion->unit->problem == UNIT_DAMAGED)
        return;
    int language = dwarf_srclang(&die);
    // The assembler describes each alias as a function. The symbol table knows the best of them.
    if (language == DW_LANG_Mips_Assembler || add_cached_functions(expansion))
        return;
    expansion->defines_members_in_types = language == DW_LANG_Rust || language == DW_LANG_D ||
                                          language == DW_LANG_Swift || language == DW_LANG_Java;
    collect_functions(expansion, &die, 0, false);
    cache_functions(expansion);
}

static void collect_inlined_calls(struct expansion *expansion, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    int end = depth < MAX_DIE_DEPTH ? dwarf_child(parent, &die) : 1;
    for (; !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            collect_inlined_calls(expansion, &die, depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine && add_child(expansion, &die)) {
            struct code_scope *call = &expansion->children.items[expansion->children.count - 1];
            call->call_file = (uint32_t)die_number(&die, DW_AT_call_file);
            call->call_line = (uint32_t)die_number(&die, DW_AT_call_line);
        }
    }
    if (end < 0)
        expansion->reader->info->has_unreadable_unit = true;
}

static void expand(struct reader *reader, struct unit *unit, struct code_scope *scope)
{
    struct expansion expansion = {.reader = reader, .unit = unit};
    Dwarf_Die die;
    if (scope == &unit->root)
        expand_unit(&expansion);
    else if (reader_scope_die(reader, unit, scope, &die))
        collect_inlined_calls(&expansion, &die, 0);
    size_t count = expansion.ranges.ranges.count;
    if (count) {
        range_index_finish(&expansion.ranges);
        scope->children = arena_copy(&unit->scopes, expansion.children.items,
                                     expansion.children.count * sizeof(struct code_scope));
        scope->child_ranges.ranges.items =
            arena_copy(&unit->scopes, expansion.ranges.ranges.items, count * sizeof(struct range));
        scope->child_ranges.ranges.count = count;
    }
    vector_deinit(&expansion.children);
    range_index_deinit(&expansion.ranges);
}

struct code_scope *scope_child_at(struct reader *reader, struct unit *unit,
                                  struct code_scope *scope, uint64_t address)
{
    if (!scope->is_expanded) {
        pthread_mutex_lock(&unit->scopes_lock);
        if (!scope->is_expanded)
            expand(reader, unit, scope);
        scope->is_expanded = true;
        pthread_mutex_unlock(&unit->scopes_lock);
    }
    const struct range *range = range_index_find(&scope->child_ranges, address);
    return range ? &scope->children[range->value] : NULL;
}

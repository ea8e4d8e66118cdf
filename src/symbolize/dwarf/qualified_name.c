#include "symbolize/dwarf/qualified_name.h"

#include "base/text.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/function_name.h"

#include <inttypes.h>

enum {
    MAX_QUALIFIER_STEPS = 64
};

static bool is_closure(Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = die_text(&member, DW_AT_name);
        if (name && text_starts_with(name, "operator()") &&
            dwarf_hasattr(&member, DW_AT_artificial))
            return true;
    }
    return false;
}

// The number that a lambda has in a symbol is not in the DWARF, so its line stands in.
static void append_own_name(struct buffer *out, Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_name);
    if (name)
        buffer_append_text(out, name);
    else if (dwarf_tag(die) == DW_TAG_namespace)
        buffer_append_text(out, "(anonymous namespace)");
    else if (!is_closure(die))
        buffer_append_text(out, "{unnamed type}");
    else if (die_number(die, DW_AT_decl_line))
        buffer_printf(out, "{lambda at line %" PRIu64 "}", die_number(die, DW_AT_decl_line));
    else
        buffer_append_text(out, "{lambda}");
}

static bool is_qualifier(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static void append_qualified(struct reader *reader, struct buffer *out, Dwarf_Die die, int steps)
{
    while (steps++ < MAX_QUALIFIER_STEPS &&
           (die_follow(&die, DW_AT_abstract_origin) || die_follow(&die, DW_AT_specification) ||
            die_follow(&die, DW_AT_signature)))
        continue;
    const char *symbol = dwarf_tag(&die) == DW_TAG_subprogram ? die_linkage_name(&die) : NULL;
    if (symbol) {
        function_signature_append(out, symbol);
        return;
    }
    Dwarf_Die inner = die, outer;
    for (; steps++ < MAX_QUALIFIER_STEPS && reader_parent(reader, &inner, &outer); inner = outer) {
        if (is_qualifier(dwarf_tag(&outer))) {
            append_qualified(reader, out, outer, steps);
            buffer_append_text(out, "::");
            break;
        }
    }
    append_own_name(out, &die);
}

const char *qualified_name(struct reader *reader, Dwarf_Die *function)
{
    struct workspace *workspace = reader->workspace;
    workspace->scratch.size = 0;
    append_qualified(reader, &workspace->scratch, *function, 0);
    return interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
}

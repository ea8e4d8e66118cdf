// Folded functions look like aliases, such as malloc and __libc_malloc: several symbols of one size
// at one address. The difference is that each of them has a definition of its own.
#include "symbolize/folding.h"

#include "base/text.h"
#include "symbolize/function_name.h"

enum {
    MOST_NAMES_SHOWN = 3,
};

// A value of workspace.folded_name_ids is the id of a name times NAME_ID_UNIT, plus one of these.
enum fold_verdict {
    NOT_FOLDED = 1,
    FOLDED,
    FOLDED_INSTANTIATIONS, // of one template, so they share their lines
    NAME_ID_UNIT,
};

static bool has_comment(const struct elf_file *file, const char *text)
{
    const struct elf_section *section = elf_file_section(file, ".comment");
    return section && section->content.size &&
           memmem(section->content.bytes, section->content.size, text, strlen(text));
}

void folding_init(struct folding *folding, const struct elf_file *file,
                  const struct symbol_table *symbols, struct debug_info *dwarf)
{
    *folding = (struct folding){.symbols = symbols, .dwarf = dwarf};
    folding->is_gold = elf_file_section(file, ".note.gnu.gold-version");
    folding->is_mold = has_comment(file, "mold ");
    folding->linker_can_fold = folding->is_gold || folding->is_mold || has_comment(file, "LLD ");
}

// Without DWARF, go by custom. An alias is weak or starts with an underscore, and a
// compiler folds only static functions.
static bool looks_defined(const struct folding *folding, const struct symbol *symbol)
{
    return symbol->binding != STB_WEAK && symbol->name[0] != '_' &&
           (folding->linker_can_fold || symbol->unit);
}

static bool has_unmangled_alias(const struct folding *folding, struct workspace *workspace,
                                const struct symbol *first)
{
    for (const struct symbol *other = first;
         (other = symbol_table_next_alias(folding->symbols, other));)
        if (!other->is_unsized &&
            !(symbol_is_mangled(first->name) && symbol_is_mangled(other->name)) &&
            workspace_function_name(workspace, other->name) !=
                workspace_function_name(workspace, first->name))
            return true;
    return false;
}

// Going through all units is slow, so it is not done for names that C reserves for its libraries.
static enum definition_scope scope_to_search(const struct folding *folding,
                                             const struct symbol *first)
{
    size_t count = 0;
    for (const struct symbol *alias = first; alias;
         alias = symbol_table_next_alias(folding->symbols, alias))
        count += !text_starts_with(alias->name, "__");
    return count < 2 ? OWN_UNIT : folding->linker_can_fold ? ALL_UNITS : COMPILED_TOGETHER;
}

// Mangled symbols are all taken for definitions, since C++ and Rust have hardly any aliases. A
// symbol with a version is always an alias.
static void add_defined_symbols(const struct folding *folding, struct workspace *workspace,
                                const struct symbol *symbol, struct source_frames *functions)
{
    const struct symbol *first = symbol_table_first_alias(folding->symbols, symbol);
    SCOPED(interner_deinit) struct interner scratch = {0};
    const struct interner *defined =
        folding->dwarf && has_unmangled_alias(folding, workspace, first)
            ? debug_info_definitions_near(folding->dwarf, workspace, symbol->start,
                                          scope_to_search(folding, first), &scratch)
            : NULL;
    for (const struct symbol *alias = first; alias;
         alias = symbol_table_next_alias(folding->symbols, alias)) {
        if (alias->is_unsized || alias->end != symbol->end || strchr(alias->name, '@'))
            continue;
        const char *name = workspace_function_name(workspace, alias->name);
        // gcc adds aliases where its mangling has changed, and the demangler may not know the new.
        if (symbol_is_mangled(alias->name)
                ? !symbol_is_mangled(workspace_function_signature(workspace, alias->name))
            : defined ? interner_find(defined, name) != 0
                      : looks_defined(folding, alias))
            vector_push(functions,
                        (struct source_frame){.name = name, .linkage_name = alias->name});
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct source_frame *)a)->name, ((const struct source_frame *)b)->name);
}

static void sort_and_drop_repeats(struct source_frames *functions)
{
    vector_sort(functions, compare_names);
    size_t count = 0;
    vector_each (function, functions)
        if (!count || compare_names(function, &functions->items[count - 1]) != 0)
            functions->items[count++] = *function;
    functions->count = count;
}

static const char *after_template_arguments(const char *name)
{
    for (int depth = 0; *name && (depth || *name == '<'); name++)
        depth += (*name == '<') - (*name == '>' && name[-1] != '-');
    return name;
}

// A bracket at the very start is not skipped: in Rust it holds the type that has the method.
static bool differ_only_in_template_arguments(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a = after_template_arguments(a + 1);
        b = after_template_arguments(b + 1);
    }
    return *a == *b;
}

// Overloads have one name, so they are shown with their parameters.
static void keep_distinct(struct workspace *workspace, struct source_frames *functions)
{
    bool is_one_name = true;
    vector_each (function, functions)
        is_one_name &= compare_names(function, functions->items) == 0;
    vector_each (function, functions)
        if (is_one_name && function->linkage_name && symbol_is_mangled(function->linkage_name))
            function->name = workspace_function_signature(workspace, function->linkage_name);
    sort_and_drop_repeats(functions);
}

static uint32_t describe(struct workspace *workspace, const struct source_frames *functions)
{
    enum fold_verdict verdict = FOLDED_INSTANTIATIONS;
    struct buffer *name = &workspace->scratch;
    name->size = 0;
    for (size_t i = 0; i < functions->count; i++) {
        const char *own = functions->items[i].name;
        if (i <= MOST_NAMES_SHOWN)
            buffer_printf(name, "%s%s", i ? " | " : "", i < MOST_NAMES_SHOWN ? own : "...");
        if (!differ_only_in_template_arguments(own, functions->items[0].name))
            verdict = FOLDED;
    }
    return intern_text(&workspace->strings, buffer_text(name)) * NAME_ID_UNIT + verdict;
}

// gold drops the symbols of folded static functions, but points their DWARF at the copy it kept.
static void add_functions_of_dwarf(const struct folding *folding, struct workspace *workspace,
                                   const struct symbol *symbol, struct source_frames *functions)
{
    struct source_frames described = {0};
    debug_info_functions_starting_at(folding->dwarf, workspace, symbol->start, &described);
    vector_each (function, &described)
        if (function->name && described.count > 1)
            vector_push(functions, *function);
    vector_deinit(&described);
}

static uint32_t judge(const struct folding *folding, struct workspace *workspace,
                      const struct symbol *symbol)
{
    struct source_frames functions = {0};
    if (folding->is_gold && folding->dwarf && symbol->binding != STB_WEAK)
        add_functions_of_dwarf(folding, workspace, symbol, &functions);
    bool has_aliases = symbol_table_next_alias(folding->symbols,
                                               symbol_table_first_alias(folding->symbols, symbol));
    if (has_aliases)
        add_defined_symbols(folding, workspace, symbol, &functions);
    if (functions.count > 1)
        keep_distinct(workspace, &functions);
    // mold 2 drops the symbols of folded functions, and keeps only their lines.
    if (!has_aliases && folding->is_mold && folding->dwarf &&
        debug_info_count_sequences_at(folding->dwarf, symbol->start) > 1) {
        vector_push(&functions, (struct source_frame){
                                    .name = workspace_function_name(workspace, symbol->name)});
        vector_push(&functions, (struct source_frame){.name = "..."});
    }
    uint32_t answer = functions.count > 1 ? describe(workspace, &functions) : NOT_FOLDED;
    vector_deinit(&functions);
    return answer;
}

bool folding_apply(struct folding *folding, struct workspace *workspace,
                   const struct symbol *symbol)
{
    uint32_t *answer = hash_map_at(&workspace->folded_name_ids, (uintptr_t)symbol, 0);
    if (!*answer)
        *answer = judge(folding, workspace, symbol);
    if (*answer == NOT_FOLDED)
        return false;
    // The lines and inlined calls are those of just one of the functions.
    struct source_frame frame = {.name = interner_text(&workspace->strings, *answer / NAME_ID_UNIT),
                                 .is_folded = true};
    struct source_frames *frames = &workspace->frames;
    if (*answer % NAME_ID_UNIT == FOLDED_INSTANTIATIONS && frames->count) {
        frame.file = frames->items[frames->count - 1].file;
        frame.line = frames->items[frames->count - 1].line;
    }
    frames->count = 0;
    vector_push(frames, frame);
    folding->was_met = true;
    return true;
}

struct symbol_report folding_report(const struct folding *folding)
{
    if (!folding->was_met)
        return (struct symbol_report){0};
    return (struct symbol_report){
        .problem = "identical functions were folded into one, which is named \"a | b\" and lacks "
                   "their lines",
        .remedy = folding->linker_can_fold
                      ? "link without --icf, and compile with -fno-ipa-icf (gcc) or "
                        "-Zmerge-functions=disabled (rustc)"
                      : "compile with -fno-ipa-icf (gcc) or -Zmerge-functions=disabled (rustc)",
        .lacks_only_lines = true};
}

#include "symbolize/namesakes.h"

#include "base/text.h"
#include "symbolize/function_name.h"

enum {
    // To learn where a symbol's function is defined, its unit must be parsed. A static function of
    // a header can have a copy in thousands of units.
    MAX_DEFINITIONS_SOUGHT = 32,
};

// One function, and the symbols that have its name.
struct search {
    struct namesakes *namesakes;
    struct workspace *workspace;
    const struct source_frame *function;
    const char *mangled; // its symbol, if that is mangled
    struct symbol_list found;
    VECTOR(const char *) other_files;
};

static bool are_overloads(struct workspace *workspace, const char *a, const char *b)
{
    if (!a || !b || !symbol_is_mangled(a) || !symbol_is_mangled(b) || strcmp(a, b) == 0)
        return false;
    a = workspace_function_signature(workspace, a);
    b = workspace_function_signature(workspace, b);
    // The demangler may know a symbol's name, but not the form of its parameters.
    return a != b && !symbol_is_mangled(a) && !symbol_is_mangled(b);
}

// Drops the function's overloads from those found, and returns whether there were any.
static bool drop_overloads(struct search *search)
{
    size_t before = search->found.count;
    search->found.count = 0;
    for (size_t i = 0; i < before; i++)
        if (!are_overloads(search->workspace, search->mangled, search->found.items[i]->name))
            search->found.items[search->found.count++] = search->found.items[i];
    return search->found.count < before;
}

void namesakes_append_file(struct buffer *out, const char *path, const char *const *others,
                           size_t count)
{
    size_t length = strlen(path), shared = 0;
    for (size_t i = 0; i < count; i++) {
        size_t other_length = strlen(others[i]), same = 0;
        while (same < MIN_OF(length, other_length) &&
               path[length - same - 1] == others[i][other_length - same - 1])
            same++;
        shared = same == length && same == other_length ? shared : MAX_OF(shared, same);
    }
    const char *slash = memrchr(path, '/', length - shared);
    buffer_printf(out, " (%s)", slash ? slash + 1 : path);
}

// The DWARF knows that the copies of a header's static function are one function.
static void distinguish_by_dwarf(struct search *search, struct buffer *name)
{
    const char *own = search->function->local_to;
    for (size_t i = 0; i < MIN_OF(search->found.count, (size_t)MAX_DEFINITIONS_SOUGHT); i++) {
        const struct symbol *symbol = search->found.items[i];
        struct source_frame other =
            debug_info_function_at(search->namesakes->dwarf, search->workspace, symbol->start);
        // The code of a folded function may be described as another's, which says nothing of it.
        if (other.name && strcmp(other.name, search->function->name) != 0)
            continue;
        if (!text_equal(other.local_to, own) ||
            (!search->function->linkage_name && symbol_is_mangled(symbol->name)))
            vector_push(&search->other_files, other.local_to ? other.local_to : "");
    }
    if (search->other_files.count)
        namesakes_append_file(name, own, search->other_files.items, search->other_files.count);
}

// With LTO, what follows these tells static functions apart. Other suffixes mark parts of one.
static size_t identity_length(const char *symbol)
{
    static const char *const marks[] = {".lto_priv.", ".llvm.", ".__uniq."};
    size_t length = symbol_base_length(symbol);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_starts_with(symbol + length, marks[i]))
            return length + strlen(marks[i]) +
                   strspn(symbol + length + strlen(marks[i]), "0123456789");
    return length;
}

static bool is_one_function(const struct symbol *a, const struct symbol *b)
{
    if (a->start == b->start ||
        (text_starts_with(a->name, "_Z") && text_starts_with(b->name, "_Z") &&
         !symbol_mentions_internal(a->name) && !symbol_mentions_internal(b->name)))
        return true;
    size_t length = identity_length(a->name);
    // The variants of a constructor have different symbols.
    bool has_variants = symbol_is_mangled(a->name) && length == symbol_base_length(a->name);
    return a->unit == b->unit && strcmp(a->name, b->name) != 0 &&
           (has_variants ||
            (length == identity_length(b->name) && memcmp(a->name, b->name, length) == 0));
}

static const char *file_of(const struct search *search, const struct symbol *symbol)
{
    return symbol->unit ? search->namesakes->symbols.table->units.items[symbol->unit - 1] : NULL;
}

static void distinguish_by_symbols(struct search *search, const struct symbol *own,
                                   struct buffer *name)
{
    const char *file = file_of(search, own);
    bool has_namesake = false, shares_file = false;
    size_t number = 0;
    for (size_t i = 0; i < search->found.count; i++) {
        const struct symbol *other = search->found.items[i];
        if (is_one_function(own, other)) {
            number = number ? number : i + 1;
            continue;
        }
        has_namesake = true;
        // Global symbols of one name are versions of one function, unless OCaml has numbered them.
        bool is_version = own->binding != STB_LOCAL &&
                          symbol_stem_length(own->name) == symbol_base_length(own->name);
        shares_file |= text_equal(file, file_of(search, other)) && !is_version;
    }
    if (shares_file)
        buffer_printf(name, " (#%zu)", number);
    else if (has_namesake && file)
        buffer_printf(name, " (%s)", path_last_part(file));
}

// `symbol` is the function's own if the DWARF does not say where it is defined, and else NULL.
static uint32_t distinct_name_id(struct namesakes *namesakes, struct workspace *workspace,
                                 const struct source_frame *function, const struct symbol *symbol)
{
    struct search search = {.namesakes = namesakes, .workspace = workspace, .function = function};
    if (function->linkage_name && symbol_is_mangled(function->linkage_name))
        search.mangled = function->linkage_name;
    symbols_by_name_find(&namesakes->symbols, workspace, function->name,
                         symbol ? symbol->name : search.mangled, &search.found);

    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_append_text(&name, drop_overloads(&search)
                                  ? workspace_function_signature(workspace, search.mangled)
                                  : function->name);
    if (symbol)
        distinguish_by_symbols(&search, symbol, &name);
    else if (function->local_to && function->local_to[0])
        distinguish_by_dwarf(&search, &name);
    vector_deinit(&search.found);
    vector_deinit(&search.other_files);
    return intern_text(&workspace->strings, buffer_text(&name));
}

static void distinguish(struct namesakes *namesakes, struct workspace *workspace,
                        struct source_frame *frame, const struct symbol *symbol)
{
    const void *key = symbol                ? (const void *)symbol
                      : frame->linkage_name ? frame->linkage_name
                                            : frame->name;
    uint64_t rest = hash_pair((uintptr_t)frame->name, (uintptr_t)frame->local_to);
    uint32_t *id = hash_map_at(&workspace->distinct_name_ids, (uintptr_t)key, (uint32_t)rest);
    if (!*id)
        *id = distinct_name_id(namesakes, workspace, frame, symbol);
    frame->name = interner_text(&workspace->strings, *id);
}

void namesakes_distinguish(struct namesakes *namesakes, struct workspace *workspace,
                           const struct symbol *symbol)
{
    struct source_frame *frames = workspace->frames.items;
    size_t count = workspace->frames.count;
    for (size_t i = 0; i < count; i++)
        if (frames[i].name)
            distinguish(namesakes, workspace, &frames[i],
                        i + 1 == count && !frames[i].local_to ? symbol : NULL);
    // An overload that calls another must not look recursive, even if both are only ever inlined.
    for (size_t i = count; i > 1; i--) {
        struct source_frame *caller = &frames[i - 1], *callee = &frames[i - 2];
        if (caller->name == callee->name &&
            are_overloads(workspace, caller->linkage_name, callee->linkage_name))
            caller->name = workspace_function_signature(workspace, caller->linkage_name);
    }
}

// A table is an object with an array for each column, and refers to other tables by row, from 0.
#include "report/export/firefox_stacks.h"

#include "report/json_writer.h"

#include <stddef.h>

enum {
    NONE = -1,
};

// The members of these rows are all int32_t, so that append_column can write any of them.
struct firefox_function {
    int32_t name, resource, source, symbol;
};

// The profiler calls a frame inlined if it has a depth, and names the symbol that it is inlined in.
struct firefox_frame {
    int32_t function, line, category, inline_depth, symbol;
};

struct firefox_symbol {
    int32_t name, library;
};

struct firefox_stack {
    int32_t prefix, frame;
};

struct firefox_name {
    int32_t text;
};

struct tables {
    const struct frame_tree *tree;
    struct interner strings;
    VECTOR(struct firefox_function) functions;
    VECTOR(struct firefox_frame) frames;
    VECTOR(struct firefox_symbol) symbols;
    VECTOR(struct firefox_stack) stacks;
    VECTOR(struct firefox_name) libraries, sources; // each library is also the resource of its row
    struct hash_map function_ids, frame_ids, library_ids, source_ids;
};

void firefox_append_categories(struct buffer *json)
{
    // Frames without a category get the first grey one.
    static const struct {
        const char *name, *color;
    } categories[] = {
        [FRAME_USER] = {"User", "yellow"}, [FRAME_KERNEL] = {"Kernel", "lightblue"},
        [FRAME_JIT] = {"JIT", "green"},    [FRAME_UNNAMED] = {"Unnamed", "grey"},
        [FRAME_GROUP] = {"Other", "grey"},
    };
    json_open(json, "categories", '[');
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        buffer_printf(json, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]},",
                      categories[i].name, categories[i].color);
    json_close(json, ']');
}

// Only the texts that are used go into the file, so it tells nothing of unselected samples.
static int32_t string_of(struct tables *tables, uint32_t text)
{
    return (int32_t)intern_text(&tables->strings, interner_text(&tables->tree->texts, text)) - 1;
}

static int32_t library_of(struct tables *tables, uint32_t dso)
{
    uint32_t id = dso ? hash_map_number(&tables->library_ids, dso, 0) : 0;
    if (id > tables->libraries.count)
        vector_push(&tables->libraries, (struct firefox_name){string_of(tables, dso)});
    return (int32_t)id - 1;
}

static int32_t source_of(struct tables *tables, uint32_t file)
{
    uint32_t id = file ? hash_map_number(&tables->source_ids, file, 0) : 0;
    if (id > tables->sources.count)
        vector_push(&tables->sources, (struct firefox_name){string_of(tables, file)});
    return (int32_t)id - 1;
}

static int32_t function_of(struct tables *tables, const struct tree_frame *frame)
{
    uint32_t id = hash_map_number(&tables->function_ids, frame->name, frame->dso);
    if (id > tables->functions.count)
        vector_push(&tables->functions,
                    (struct firefox_function){string_of(tables, frame->name),
                                              library_of(tables, frame->dso), NONE, NONE});
    return (int32_t)id - 1;
}

static int32_t symbol_of(struct tables *tables, struct firefox_function *function)
{
    if (function->symbol == NONE && function->resource != NONE) {
        function->symbol = (int32_t)tables->symbols.count;
        vector_push(&tables->symbols, (struct firefox_symbol){function->name, function->resource});
    }
    return function->symbol;
}

static int32_t frame_of(struct tables *tables, const struct tree_node *node)
{
    const struct tree_frame *named = &tables->tree->frames.items[node->frame];
    struct firefox_frame frame = {.category = named->kind, .symbol = NONE};
    if (named->is_inlined && node->parent && node->parent <= tables->stacks.count) {
        struct firefox_frame caller =
            tables->frames.items[tables->stacks.items[node->parent - 1].frame];
        frame.inline_depth = caller.inline_depth + 1;
        frame.symbol = caller.symbol;
    }
    uint64_t place = (uint64_t)frame.inline_depth << 32 | (uint32_t)frame.symbol;
    uint32_t id = hash_map_number(&tables->frame_ids, place, node->frame);
    if (id <= tables->frames.count)
        return (int32_t)id - 1;

    frame.function = function_of(tables, named);
    struct firefox_function *function = &tables->functions.items[frame.function];
    int32_t source = source_of(tables, named->file);
    if (function->source == NONE)
        function->source = source;
    // A function has one file, so a line of any other would point at the wrong code.
    frame.line = named->line && source == function->source ? (int32_t)named->line : NONE;
    if (!frame.inline_depth)
        frame.symbol = symbol_of(tables, function);
    vector_push(&tables->frames, frame);
    return (int32_t)id - 1;
}

// NONE is written as `none`.
static void append_numbers(struct buffer *json, const char *name, const char *first, size_t stride,
                           size_t count, const char *none)
{
    json_open(json, name, '[');
    for (size_t row = 0; row < count; row++) {
        int32_t number;
        memcpy(&number, first + row * stride, sizeof number);
        if (number == NONE)
            buffer_append_text(json, none);
        else
            buffer_append_integer(json, number);
        buffer_append_char(json, ',');
    }
    json_close(json, ']');
}

#define append_column(json, name, rows, member, none)                                              \
    append_numbers(json, name, (rows).count ? (const char *)&(rows).items->member : NULL,          \
                   sizeof *(rows).items, (rows).count, none)

// Appends a column that has the same JSON value in each of its `count` rows.
static void append_constant(struct buffer *json, const char *name, const char *value, size_t count)
{
    json_open(json, name, '[');
    while (count--) {
        buffer_append_text(json, value);
        buffer_append_char(json, ',');
    }
    json_close(json, ']');
}

static void open_table(struct buffer *json, const char *name, size_t count)
{
    json_open(json, name, '{');
    json_integer(json, "length", (int64_t)count);
}

// Without ids and addresses, the profiler asks no server for symbols or machine code.
static void append_libraries(struct buffer *json, const struct tables *tables)
{
    json_open(json, "libs", '[');
    vector_each (library, &tables->libraries) {
        const char *name = interner_text(&tables->strings, (uint32_t)library->text + 1);
        json_open(json, NULL, '{');
        json_text(json, "name", name);
        json_text(json, "path", name);
        json_text(json, "debugName", name);
        json_text(json, "debugPath", name);
        buffer_append_text(json, "\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null},");
    }
    json_close(json, ']');
}

static void append_code(struct buffer *json, const struct tables *tables)
{
    size_t count = tables->functions.count;
    open_table(json, "funcTable", count);
    append_column(json, "name", tables->functions, name, "null");
    append_column(json, "resource", tables->functions, resource, "-1");
    append_column(json, "source", tables->functions, source, "null");
    append_constant(json, "isJS", "false", count);
    append_constant(json, "relevantForJS", "false", count);
    append_constant(json, "lineNumber", "null", count);
    append_constant(json, "columnNumber", "null", count);
    json_close(json, '}');

    open_table(json, "nativeSymbols", count = tables->symbols.count);
    append_column(json, "name", tables->symbols, name, "null");
    append_column(json, "libIndex", tables->symbols, library, "null");
    append_constant(json, "address", "0", count);
    append_constant(json, "functionSize", "null", count);
    json_close(json, '}');

    open_table(json, "resourceTable", count = tables->libraries.count);
    append_column(json, "name", tables->libraries, text, "null");
    json_open(json, "lib", '[');
    for (size_t row = 0; row < count; row++)
        json_integer(json, NULL, (int64_t)row);
    json_close(json, ']');
    append_constant(json, "host", "null", count);
    append_constant(json, "type", "1", count); // a library
    json_close(json, '}');

    open_table(json, "sources", tables->sources.count);
    append_column(json, "filename", tables->sources, text, "null");
    append_constant(json, "uuid", "null", tables->sources.count);
    json_close(json, '}');
}

static void append_stacks(struct buffer *json, const struct tables *tables)
{
    open_table(json, "stackTable", tables->stacks.count);
    append_column(json, "prefix", tables->stacks, prefix, "null");
    append_column(json, "frame", tables->stacks, frame, "null");
    json_close(json, '}');

    size_t count = tables->frames.count;
    open_table(json, "frameTable", count);
    append_column(json, "func", tables->frames, function, "null");
    append_column(json, "line", tables->frames, line, "null");
    append_column(json, "category", tables->frames, category, "null");
    append_column(json, "inlineDepth", tables->frames, inline_depth, "null");
    append_column(json, "nativeSymbol", tables->frames, symbol, "null");
    append_constant(json, "address", "-1", count);
    append_constant(json, "subcategory", "0", count);
    append_constant(json, "innerWindowID", "null", count);
    append_constant(json, "column", "null", count);
    json_close(json, '}');
}

static void tables_deinit(struct tables *tables)
{
    interner_deinit(&tables->strings);
    vector_deinit(&tables->functions);
    vector_deinit(&tables->frames);
    vector_deinit(&tables->symbols);
    vector_deinit(&tables->stacks);
    vector_deinit(&tables->libraries);
    vector_deinit(&tables->sources);
    hash_map_deinit(&tables->function_ids);
    hash_map_deinit(&tables->frame_ids);
    hash_map_deinit(&tables->library_ids);
    hash_map_deinit(&tables->source_ids);
}

void firefox_append_stacks(struct buffer *json, const struct frame_tree *tree)
{
    SCOPED(tables_deinit) struct tables tables = {.tree = tree};
    for (size_t id = 1; id < tree->nodes.count; id++) {
        const struct tree_node *node = &tree->nodes.items[id];
        vector_push(&tables.stacks,
                    (struct firefox_stack){(int32_t)node->parent - 1, frame_of(&tables, node)});
    }
    append_libraries(json, &tables);
    json_open(json, "shared", '{');
    append_stacks(json, &tables);
    append_code(json, &tables);
    json_open(json, "stringArray", '[');
    vector_each (text, &tables.strings.strings)
        json_text(json, NULL, text->bytes);
    json_close(json, ']');
    json_close(json, '}');
}

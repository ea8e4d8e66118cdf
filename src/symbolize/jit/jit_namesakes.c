#include "symbolize/jit_namesakes.h"

#include "base/mapped_file.h"
#include "symbolize/jit/jit_dump.h"
#include "symbolize/jit/jit_name.h"
#include "symbolize/jit/perf_map.h"

// One function: all the symbols that differ only in their tier.
struct jit_namesake {
    struct jit_name parts;
    uint32_t name_id;
    uint32_t earlier; // the number of the function of that name that was added before, or 0
    const char *name; // NULL until the functions of that name are settled
};

static void append_part(struct buffer *out, struct text_range part)
{
    buffer_printf(out, "%.*s", (int)text_range_length(part), part.next ? part.next : "");
}

// Leaves the function's identity in the scratch buffer. Returns the id of its plain name, or 0 if
// that is new and not `is_sampled`, or if the symbol has nothing by which to tell namesakes apart.
static uint32_t identify(struct jit_namesakes *namesakes, const struct jit_name *parts,
                         bool is_sampled)
{
    if (!parts->parameters.next && !parts->file.next && !parts->serial.next)
        return 0;
    struct buffer *text = &namesakes->scratch;
    text->size = 0;
    jit_name_append(text, parts);
    uint32_t id = is_sampled ? intern_text(&namesakes->names, buffer_text(text))
                             : interner_find(&namesakes->names, buffer_text(text));
    if (!id)
        return 0;
    jit_name_append_parameters(text, parts);
    const struct text_range others[] = {parts->file, parts->position, parts->serial};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        buffer_append_char(text, '\0');
        append_part(text, others[i]);
    }
    return id;
}

// NULL where identify gives 0.
static struct jit_namesake *add(struct jit_namesakes *namesakes, const char *symbol,
                                bool is_sampled)
{
    if (!symbol)
        return NULL;
    struct jit_name parts = jit_name_parse(symbol);
    uint32_t name_id = identify(namesakes, &parts, is_sampled);
    if (!name_id)
        return NULL;
    if (name_id > namesakes->latest.count)
        vector_push(&namesakes->latest, 0);
    uint32_t number =
        intern_bytes(&namesakes->identities, namesakes->scratch.bytes, namesakes->scratch.size);
    if (number > namesakes->functions.count) {
        uint32_t *latest = &namesakes->latest.items[name_id - 1];
        struct jit_namesake function = {jit_name_parse(arena_strdup(&namesakes->arena, symbol)),
                                        name_id, *latest, NULL};
        vector_push(&namesakes->functions,
                    arena_copy(&namesakes->arena, &function, sizeof function));
        *latest = number;
    }
    return namesakes->functions.items[number - 1];
}

void jit_namesakes_add_frame(struct jit_namesakes *namesakes, const struct source_frame *frame)
{
    add(namesakes, frame->linkage_name, true);
}

void jit_namesakes_add_file(struct jit_namesakes *namesakes, enum dso_kind kind, const char *path)
{
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    if (namesakes->functions.count && kind != DSO_FILE)
        error_free(mapped_file_open(&file, path));
    struct jit_dump dump;
    struct jit_record record;
    if (kind == DSO_JITDUMP && jit_dump_init(&dump, file.content))
        for (size_t offset = dump.first_record; jit_dump_next(&dump, &offset, &record);)
            if (record.type == JIT_LOAD)
                add(namesakes, record.name, false);

    SCOPED(buffer_deinit) struct buffer symbol = {0};
    for (struct text_range rest = perf_map_text(file.content);
         kind == DSO_PERF_MAP && rest.next < rest.end;) {
        struct text_range line = take_line(&rest);
        uint64_t start, size;
        if (!perf_map_take_range(&line, &start, &size))
            continue;
        symbol.size = 0;
        buffer_append(&symbol, line.next, text_range_length(line));
        add(namesakes, buffer_text(&symbol), false);
    }
}

// How many bytes two texts share at their ends.
static size_t common_end(struct text_range a, struct text_range b)
{
    size_t length = 0, most = MIN_OF(text_range_length(a), text_range_length(b));
    while (length < most && *(a.end - length - 1) == *(b.end - length - 1))
        length++;
    return length;
}

// Compares from the end, so that paths that end alike become neighbours.
static int compare_ends(struct text_range a, struct text_range b)
{
    size_t same = common_end(a, b), a_length = text_range_length(a),
           b_length = text_range_length(b);
    return same == MIN_OF(a_length, b_length) ? COMPARE(a_length, b_length)
                                              : COMPARE(*(a.end - same - 1), *(b.end - same - 1));
}

// Of two numbers, the longer is the greater.
static int compare_numbers(struct text_range a, struct text_range b)
{
    size_t length = text_range_length(a);
    int order = COMPARE(length, text_range_length(b));
    return order || !length ? order : memcmp(a.next, b.next, length);
}

static struct text_range line_of(const struct jit_name *parts)
{
    size_t length = text_range_length(parts->position);
    const char *colon = length ? memchr(parts->position.next, ':', length) : NULL;
    return (struct text_range){parts->position.next, colon ? colon : parts->position.end};
}

static int compare_namesakes(const void *left, const void *right)
{
    const struct jit_name *a = &(*(struct jit_namesake *const *)left)->parts;
    const struct jit_name *b = &(*(struct jit_namesake *const *)right)->parts;
    int order = compare_ends(a->file, b->file);
    order = order ? order : compare_numbers(line_of(a), line_of(b));
    return order ? order : compare_numbers(a->serial, b->serial);
}

// What it takes to tell one function from its namesakes.
struct distinction {
    size_t shared_path_length; // with the most similar other file
    bool needs_line, needs_column, needs_parameters;
    size_t number; // 0 if it needs none
};

static void append_distinct_name(struct buffer *out, const struct jit_name *parts,
                                 struct distinction distinction)
{
    size_t length = text_range_length(parts->file);
    const char *slash =
        length ? memrchr(parts->file.next, '/', length - distinction.shared_path_length) : NULL;
    struct text_range file = {slash ? slash + 1 : parts->file.next, parts->file.end};
    if (jit_name_append_nameless(out, parts, text_range_length(file)))
        return;
    jit_name_append(out, parts);
    if (distinction.needs_parameters)
        jit_name_append_parameters(out, parts);
    if (distinction.number)
        buffer_printf(out, " (#%zu)", distinction.number);
    if (!parts->file.next)
        return;
    buffer_append_text(out, " (");
    append_part(out, file);
    if (distinction.needs_line) {
        buffer_append_char(out, ':');
        append_part(out, distinction.needs_column ? parts->position : line_of(parts));
    }
    buffer_append_char(out, ')');
}

// Names the functions of one file, which are `sorted[first]` up to `sorted[end]`.
static void settle_file(struct jit_namesakes *namesakes, struct jit_namesake **sorted, size_t first,
                        size_t end, struct distinction distinction)
{
    bool has_serials = compare_numbers(sorted[first]->parts.serial, sorted[end - 1]->parts.serial);
    distinction.needs_line = end - first > 1;
    for (size_t i = first, number = 0; i < end; i++) {
        const struct jit_name *parts = &sorted[i]->parts;
        const struct jit_name *before = i > first ? &sorted[i - 1]->parts : NULL;
        const struct jit_name *after = i + 1 < end ? &sorted[i + 1]->parts : NULL;
        number += !before || compare_numbers(before->serial, parts->serial);
        distinction.number = has_serials ? number : 0;
        distinction.needs_column = (before && !compare_numbers(line_of(before), line_of(parts))) ||
                                   (after && !compare_numbers(line_of(after), line_of(parts)));
        namesakes->scratch.size = 0;
        append_distinct_name(&namesakes->scratch, parts, distinction);
        sorted[i]->name = arena_strdup(&namesakes->arena, buffer_text(&namesakes->scratch));
    }
}

static void settle(struct jit_namesakes *namesakes, uint32_t latest)
{
    VECTOR(struct jit_namesake *) all = {0};
    struct distinction distinction = {0};
    for (uint32_t number = latest; number; number = all.items[all.count - 1]->earlier) {
        vector_push(&all, namesakes->functions.items[number - 1]);
        distinction.needs_parameters |= compare_ends(all.items[0]->parts.parameters,
                                                     all.items[all.count - 1]->parts.parameters);
    }
    vector_sort(&all, compare_namesakes);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        struct text_range file = all.items[first]->parts.file;
        while (end < all.count && !compare_ends(file, all.items[end]->parts.file))
            end++;
        distinction.shared_path_length =
            MAX_OF(first ? common_end(file, all.items[first - 1]->parts.file) : 0,
                   end < all.count ? common_end(file, all.items[end]->parts.file) : 0);
        settle_file(namesakes, all.items, first, end, distinction);
    }
    vector_deinit(&all);
}

const struct source_frame *jit_namesakes_rename(struct jit_namesakes *namesakes,
                                                const struct source_frame *frame)
{
    const struct jit_namesake *function = add(namesakes, frame->linkage_name, true);
    uint32_t latest = function ? namesakes->latest.items[function->name_id - 1] : 0;
    if (!latest || !namesakes->functions.items[latest - 1]->earlier)
        return frame;
    if (!function->name)
        settle(namesakes, latest);
    struct source_frame *copy = arena_copy(&namesakes->arena, frame, sizeof *frame);
    copy->name = function->name;
    return copy;
}

void jit_namesakes_deinit(struct jit_namesakes *namesakes)
{
    interner_deinit(&namesakes->names);
    interner_deinit(&namesakes->identities);
    vector_deinit(&namesakes->latest);
    vector_deinit(&namesakes->functions);
    buffer_deinit(&namesakes->scratch);
    arena_deinit(&namesakes->arena);
}

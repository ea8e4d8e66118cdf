#include "report/annotate/listing/listing.h"

struct rows {
    const struct listing *listing;
    VECTOR(struct value) values;
};

#define SHARED_COLUMNS                                                                             \
    "dso", "build_id", "function", "file", "line", "self_samples", "self_period", "total_samples", \
        "total_period", "source_state", "source"

static const char *const line_columns[] = {SHARED_COLUMNS, "inline_depth"};
static const char *const instruction_columns[] = {SHARED_COLUMNS, "symbol", "file_offset",
                                                  "address", "instruction"};

static struct value number_if(bool is_known, uint64_t number)
{
    return is_known ? integer_value((int64_t)number) : text_value(NULL);
}

static void add_shared_columns(struct rows *rows, struct build *build, const struct site *site)
{
    static const char *const states[] = {
        [SOURCE_MISSING] = "missing",   [SOURCE_REFUSED] = "refused",
        [SOURCE_CHANGED] = "changed",   [SOURCE_NEWER] = "newer",
        [SOURCE_UNPROVEN] = "unproven", [SOURCE_VERIFIED] = "verified"};
    struct source_search *sources = rows->listing->sources;
    const struct source_file *file = source_search_file(sources, build, site->file_id);
    const struct value values[] = {
        text_value(build->name),
        text_value(build->build_id_text),
        text_value(site->function),
        text_value(file ? file->path : NULL),
        number_if(site->line, site->line),
        number_if(true, site->costs.self.samples),
        number_if(true, site->costs.self.period),
        number_if(true, site->costs.total.samples),
        number_if(true, site->costs.total.period),
        text_value(file ? states[file->state] : NULL),
        text_value(source_search_line(sources, build, site->file_id, site->line)),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        vector_push(&rows->values, values[i]);
}

static void add_lines(struct rows *rows, struct build *build)
{
    uint32_t *order = listing_order_sites(build);
    for (size_t i = 0; i < build->sites.count; i++) {
        const struct site *site = &build->sites.items[order[i] - 1];
        add_shared_columns(rows, build, site);
        vector_push(&rows->values, number_if(true, site_depth(build, site)));
    }
    free(order);
}

static void add_instructions(struct rows *rows, struct build *build)
{
    vector_each (instruction, &build->instructions) {
        if (!instruction->is_annotated)
            continue;
        add_shared_columns(rows, build,
                           &(struct site){.file_id = instruction->file_id,
                                          .line = instruction->line,
                                          .function = instruction->function,
                                          .costs = instruction->costs});
        vector_push(&rows->values, text_value(instruction->part));
        vector_push(&rows->values, number_if(true, instruction->offset));
        vector_push(&rows->values, number_if(instruction->part, instruction->address));
        vector_push(&rows->values, text_value(instruction->text));
    }
}

void listing_print_rows(const struct listing *listing, enum result_format format)
{
    bool by_instruction = listing->annotation->wants_instructions;
    struct rows rows = {.listing = listing};
    vector_each (build, &listing->annotation->builds)
        (by_instruction ? add_instructions : add_lines)(&rows, build);
    size_t width = by_instruction ? COUNT_OF(instruction_columns) : COUNT_OF(line_columns);
    result_print_values(by_instruction ? instruction_columns : line_columns, width,
                        rows.values.items, rows.values.count / width, format, listing->out);
    vector_deinit(&rows.values);
}

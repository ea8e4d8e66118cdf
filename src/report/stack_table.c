#include "report/stack_table.h"

#include "base/text.h"

#include <inttypes.h>

static uint32_t checked(struct stack_table *table, int64_t id, size_t count)
{
    if ((uint64_t)id < count)
        return (uint32_t)id;
    table->is_damaged = true;
    return 0;
}

static void add_dso(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct dsos_row *row = data;
    vector_push(&table->dsos, (struct code_dso){intern_text(table->texts, row->name),
                                                intern_text(table->texts, row->path),
                                                intern_text(table->texts, row->build_id)});
}

static void add_file(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct files_row *row = data;
    vector_push(&table->files, intern_text(table->texts, row->path));
}

static void add_function(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct functions_row *row = data;
    vector_push(&table->functions,
                (struct code_function){intern_text(table->texts, row->name),
                                       intern_text(table->texts, row->linkage_name)});
}

static void add_location(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct locations_row *row = data;
    int64_t offset = row->dso_id ? row->file_offset : row->unmapped_address;
    vector_push(&table->locations,
                (struct code_location){
                    .address = zero_if_null(row->address != SQL_NULL ? row->address : offset),
                    .dso = checked(table, row->dso_id, table->dsos.count),
                    .is_kernel = row->mode && text_ends_with(row->mode, "kernel"),
                });
}

static void add_frame(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct frames_row *row = data;
    uint32_t function = checked(table, row->function_id, table->functions.count);
    vector_push(&table->frames,
                (struct code_frame){
                    .location = checked(table, row->location_id, table->locations.count),
                    .inline_depth = (uint32_t)row->inline_depth,
                    .name = table->functions.items[function].name,
                    .linkage_name = table->functions.items[function].linkage_name,
                    .file = table->files.items[checked(table, row->file_id, table->files.count)],
                    .line = (uint32_t)zero_if_null(row->line),
                    .is_inlined = row->is_inlined,
                });
}

static void add_ending(void *context, const void *data)
{
    struct stack_table *table = context;
    const char *reason = ((const struct stack_endings_row *)data)->reason;
    bool is_cut = !text_equal(reason, "root") && !text_equal(reason, "as_recorded") &&
                  !text_equal(reason, "no_callchain");
    vector_push(&table->cut_reasons, is_cut ? intern_text(table->texts, reason) : 0);
}

static void add_stack(void *context, const void *data)
{
    struct stack_table *table = context;
    const struct stacks_row *row = data;
    vector_push(&table->stacks,
                (struct stack_node){checked(table, row->parent_id, table->stacks.count),
                                    checked(table, row->location_id, table->locations.count),
                                    checked(table, row->ending_id, table->cut_reasons.count)});
}

static int compare_frames(const void *left, const void *right)
{
    const struct code_frame *a = left, *b = right;
    return a->location != b->location ? COMPARE(a->location, b->location)
                                      : COMPARE(a->inline_depth, b->inline_depth);
}

struct error *stack_table_read(struct stack_table *table, struct store *store, int64_t profile_id,
                               struct interner *texts)
{
    static const struct {
        enum table table;
        void (*add)(void *context, const void *row);
    } readers[] = {
        {TABLE_DSOS, add_dso},           {TABLE_FILES, add_file},
        {TABLE_FUNCTIONS, add_function}, {TABLE_LOCATIONS, add_location},
        {TABLE_FRAMES, add_frame},       {TABLE_STACK_ENDINGS, add_ending},
        {TABLE_STACKS, add_stack},
    };
    *table = (struct stack_table){.texts = texts};
    vector_push(&table->stacks, (struct stack_node){0});
    vector_push(&table->locations, (struct code_location){0});
    vector_push(&table->dsos, (struct code_dso){0});
    vector_push(&table->functions, (struct code_function){0});
    vector_push(&table->files, 0);
    vector_push(&table->cut_reasons, 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        TRY(store_read_table(store, profile_id, readers[i].table, readers[i].add, table));
    if (table->is_damaged)
        return error_new("profile %" PRId64 " is damaged: its stacks refer to missing rows",
                         profile_id);

    vector_sort(&table->frames, compare_frames);
    for (size_t i = table->frames.count; i-- > 0;) {
        struct code_location *location = &table->locations.items[table->frames.items[i].location];
        location->first_frame = (uint32_t)i;
        location->frame_count++;
    }
    return NULL;
}

uint32_t stack_table_placeholder(const struct stack_table *table, uint32_t dso)
{
    const char *name = interner_text(table->texts, table->dsos.items[dso].name);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (name && name[0] == '[')
        return table->dsos.items[dso].name;
    buffer_printf(&text, "[%s]", name ? name : "unknown");
    return intern_text(table->texts, buffer_text(&text));
}

void stack_table_deinit(struct stack_table *table)
{
    vector_deinit(&table->stacks);
    vector_deinit(&table->locations);
    vector_deinit(&table->frames);
    vector_deinit(&table->dsos);
    vector_deinit(&table->functions);
    vector_deinit(&table->files);
    vector_deinit(&table->cut_reasons);
}

#include "report/export/parquet/shared_code.h"

#include "profile/endings.h"

// These are compared as bytes, so they have no padding. Text is an id in `text`.
struct shared_location {
    uint64_t offset;
    int64_t address;
    uint32_t dso, dso_path, build_id, mode;
};

struct shared_frame {
    uint32_t name, linkage_name, file, line;
};

void shared_code_begin_profile(struct shared_code *code, const struct profile *profile)
{
    code->profile = profile;
    code->location_ids.count = code->steps.count = 0;
    for (size_t id = 0; id <= profile->locations.count; id++)
        vector_push(&code->location_ids, 0);
    for (size_t id = 0; id <= profile->tree.nodes.count; id++)
        vector_push(&code->steps, (struct path_step){0});
}

static uint32_t intern_location(struct shared_code *code, uint32_t id)
{
    const struct profile *profile = code->profile;
    const struct location *location = &profile->locations.items[id - 1];
    struct shared_location shared = {location->offset, profile->addresses.items[id - 1],
                                     .mode = location->mode};
    const struct dsos_row *dso = profile_location_dso(profile, id);
    if (dso) {
        shared.dso = intern_text(&code->text, dso->name);
        shared.dso_path = intern_text(&code->text, dso->path);
        shared.build_id = intern_text(&code->text, dso->build_id);
    }
    code->key.size = 0;
    buffer_append(&code->key, &shared, sizeof shared);
    size_t count;
    for (const struct frame *frame = frames_at(&profile->frames, id, &count); count--; frame++) {
        struct source_frame named = frames_describe(&profile->frames, frame);
        struct shared_frame item = {intern_text(&code->text, named.name),
                                    intern_text(&code->text, named.linkage_name),
                                    intern_text(&code->text, named.file), named.line};
        buffer_append(&code->key, &item, sizeof item);
    }
    return intern_bytes(&code->locations, code->key.bytes, code->key.size);
}

uint32_t shared_code_location(struct shared_code *code, uint32_t location_id)
{
    uint32_t *shared_id = &code->location_ids.items[location_id];
    if (location_id && !*shared_id)
        *shared_id = intern_location(code, location_id);
    return *shared_id;
}

uint32_t shared_code_stack(struct shared_code *code, uint32_t stack_id)
{
    if (!stack_id)
        return 0;
    const struct call_tree *own = &code->profile->tree;
    struct path_step *steps = code->steps.items;
    for (uint32_t id = stack_id; id && !steps[id].node_id; id = own->nodes.items[id - 1].parent_id)
        vector_push(&code->pending, id);
    while (code->pending.count) {
        uint32_t id = code->pending.items[--code->pending.count];
        struct call_node node = own->nodes.items[id - 1];
        uint32_t location_id = shared_code_location(code, node.location_id);
        steps[id] = node.parent_id
                        ? call_tree_add_callee(&code->tree, steps[node.parent_id], location_id)
                        : call_tree_add_root(&code->tree, own->endings.items[id - 1], location_id);
    }
    while (code->is_used.count < code->tree.nodes.count)
        vector_push(&code->is_used, false);
    code->is_used.items[steps[stack_id].node_id - 1] = true;
    return steps[stack_id].node_id;
}

struct stack_writer {
    const struct shared_code *code;
    int64_t export_id;
    struct parquet_writer *writer;
    VECTOR(int64_t) location_ids;
};

static void write_stack(void *context, uint32_t id, struct call_node node)
{
    struct stack_writer *stacks = context;
    const struct call_tree *tree = &stacks->code->tree;
    if (!stacks->code->is_used.items[id - 1])
        return;
    for (stacks->location_ids.count = 0;; node = tree->nodes.items[node.parent_id - 1]) {
        vector_push(&stacks->location_ids, stacks->export_id + node.location_id);
        if (!node.parent_id)
            break;
    }
    parquet_add_integer(stacks->writer, stacks->export_id);
    parquet_add_integer(stacks->writer, stacks->export_id + id);
    parquet_add_list(stacks->writer, stacks->location_ids.items, stacks->location_ids.count);
    parquet_add_text(stacks->writer, ending_reason(tree->endings.items[id - 1]));
    parquet_add_integer(stacks->writer, ending_is_cut(tree->endings.items[id - 1]));
}

// In the order of the tree each stack repeats most of the one before, which compresses well.
void shared_code_write_stacks(const struct shared_code *code, int64_t export_id,
                              struct parquet_writer *writer)
{
    struct stack_writer stacks = {code, export_id, .writer = writer};
    call_nodes_walk(code->tree.nodes.items, code->tree.nodes.count, write_stack, NULL, &stacks);
    vector_deinit(&stacks.location_ids);
}

struct sorted_location {
    struct shared_location location;
    uint32_t id;
};

static int compare_locations(const void *left, const void *right)
{
    const struct sorted_location *a = left, *b = right;
    int order = COMPARE(a->location.dso_path, b->location.dso_path);
    order = order ? order : COMPARE(a->location.build_id, b->location.build_id);
    order = order ? order : COMPARE(a->location.offset, b->location.offset);
    return order ? order : COMPARE(a->id, b->id);
}

static void write_location(const struct shared_code *code, const struct sorted_location *sorted,
                           int64_t export_id, struct parquet_writer *writer)
{
    const struct shared_location *location = &sorted->location;
    struct interned key = code->locations.strings.items[sorted->id - 1];
    struct shared_frame frame;
    size_t count = (key.size - sizeof *location) / sizeof frame;
    for (size_t depth = 0; depth < count; depth++) {
        memcpy(&frame, key.bytes + sizeof *location + depth * sizeof frame, sizeof frame);
        parquet_add_integer(writer, export_id);
        parquet_add_integer(writer, export_id + sorted->id);
        parquet_add_integer(writer, (int64_t)depth);
        parquet_add_integer(writer, depth + 1 < count);
        parquet_add_text(writer, interner_text(&code->text, location->dso));
        parquet_add_text(writer, interner_text(&code->text, location->dso_path));
        parquet_add_text(writer, interner_text(&code->text, location->build_id));
        parquet_add_text(writer, cpu_mode_name((enum cpu_mode)location->mode));
        parquet_add_integer(writer, location->dso ? (int64_t)location->offset : SQL_NULL);
        parquet_add_integer(writer, location->address);
        parquet_add_integer(writer, location->dso ? SQL_NULL : (int64_t)location->offset);
        parquet_add_text(writer, interner_text(&code->text, frame.name));
        parquet_add_text(writer, interner_text(&code->text, frame.linkage_name));
        parquet_add_text(writer, interner_text(&code->text, frame.file));
        parquet_add_integer(writer, null_if_zero(frame.line));
    }
}

// In the order of addresses, a function's frames lie together.
void shared_code_write_frames(const struct shared_code *code, int64_t export_id,
                              struct parquet_writer *writer)
{
    VECTOR(struct sorted_location) locations = {0};
    vector_each (key, &code->locations.strings) {
        struct sorted_location *sorted = vector_add(&locations);
        memcpy(&sorted->location, key->bytes, sizeof sorted->location);
        sorted->id = (uint32_t)locations.count;
    }
    vector_sort(&locations, compare_locations);
    vector_each (sorted, &locations)
        write_location(code, sorted, export_id, writer);
    vector_deinit(&locations);
}

void shared_code_deinit(struct shared_code *code)
{
    interner_deinit(&code->text);
    interner_deinit(&code->locations);
    call_tree_deinit(&code->tree);
    vector_deinit(&code->is_used);
    vector_deinit(&code->location_ids);
    vector_deinit(&code->steps);
    vector_deinit(&code->pending);
    buffer_deinit(&code->key);
}

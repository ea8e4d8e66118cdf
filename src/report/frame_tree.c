#include "report/frame_tree.h"

#include "base/text.h"

// What is known while one profile is added.
struct grafting {
    struct frame_tree *tree;
    const struct stack_table *table;
    uint32_t *frame_of_code;     // by index of the table's frames; 0 until it is needed
    uint32_t *frame_of_location; // the same for locations without frames
    uint32_t *node_of_stack;     // the same for stacks, when threads are not told apart
    struct hash_map node_of_thread_stack;
    VECTOR(uint32_t) path;
};

static uint32_t intern_frame(struct frame_tree *tree, struct tree_frame frame)
{
    if (tree->detail == DETAIL_NAME) {
        frame = (struct tree_frame){.name = frame.name};
    } else if (tree->detail == DETAIL_NAME_LINE) {
        const char *path = interner_text(tree->texts, frame.file);
        uint32_t file = path ? intern_text(tree->texts, path_last_part(path)) : 0;
        frame = (struct tree_frame){.name = frame.name, .file = file, .line = frame.line};
    }
    uint32_t id = intern_bytes(&tree->frame_ids, &frame, sizeof frame);
    if (id == tree->frames.count)
        vector_push(&tree->frames, frame);
    return id;
}

static uint32_t child_of(struct frame_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t node = hash_map_number(&tree->node_ids, parent, frame);
    if (node == tree->nodes.count)
        vector_push(&tree->nodes, (struct tree_node){.parent = parent, .frame = frame});
    return node;
}

static uint32_t group_of(struct frame_tree *tree, uint32_t parent, uint32_t name)
{
    struct tree_frame frame = {.name = name, .kind = FRAME_GROUP};
    return child_of(tree, parent, intern_frame(tree, frame));
}

static uint32_t name_frame(struct grafting *grafting, const struct code_location *location,
                           const struct code_frame *code)
{
    const struct stack_table *table = grafting->table;
    enum frame_kind user_kind = code->name ? FRAME_USER : FRAME_UNNAMED;
    return intern_frame(
        grafting->tree,
        (struct tree_frame){
            .name = code->name ? code->name : stack_table_placeholder(table, location->dso),
            .dso = table->dsos.items[location->dso].name,
            .file = code->file,
            .line = code->line,
            .kind = (uint16_t)(location->is_kernel ? FRAME_KERNEL : user_kind),
            .is_inlined = code->is_inlined,
        });
}

// Descends from `node` through the frames of a location.
static uint32_t enter_location(struct grafting *grafting, uint32_t node, uint32_t location_id)
{
    const struct code_location *location = &grafting->table->locations.items[location_id];
    if (!location->frame_count) {
        uint32_t *frame = &grafting->frame_of_location[location_id];
        if (!*frame)
            *frame = name_frame(grafting, location, &(struct code_frame){0});
        return child_of(grafting->tree, node, *frame);
    }
    for (size_t i = location->first_frame + location->frame_count; i-- > location->first_frame;) {
        uint32_t *frame = &grafting->frame_of_code[i];
        if (!*frame)
            *frame = name_frame(grafting, location, &grafting->table->frames.items[i]);
        node = child_of(grafting->tree, node, *frame);
    }
    return node;
}

// The node below which a stack's outermost frame goes.
static uint32_t root_of(struct grafting *grafting, uint32_t stack, uint32_t thread)
{
    struct frame_tree *tree = grafting->tree;
    uint32_t node = thread ? group_of(tree, 0, thread) : 0;
    uint32_t reason =
        grafting->table->cut_reasons.items[grafting->table->stacks.items[stack].ending];
    if (!reason || tree->detail != DETAIL_EVERYTHING)
        return node;
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "[stack cut: %s]", interner_text(tree->texts, reason));
    return group_of(tree, node, intern_text(tree->texts, buffer_text(&name)));
}

static uint32_t node_of(struct grafting *grafting, uint32_t stack, uint32_t thread)
{
    const struct stack_node *stacks = grafting->table->stacks.items;
    uint32_t node = 0;
    grafting->path.count = 0;
    for (uint32_t at = stack;; at = stacks[at].parent) {
        node = thread ? hash_map_get(&grafting->node_of_thread_stack, at, thread)
                      : grafting->node_of_stack[at];
        if (node)
            break;
        vector_push(&grafting->path, at);
        if (!stacks[at].parent) {
            node = root_of(grafting, at, thread);
            break;
        }
    }
    while (grafting->path.count) {
        uint32_t at = grafting->path.items[--grafting->path.count];
        node = enter_location(grafting, node, stacks[at].location);
        *(thread ? hash_map_at(&grafting->node_of_thread_stack, at, thread)
                 : &grafting->node_of_stack[at]) = node;
    }
    return node;
}

static void add_profile(void *context, const struct profile_stacks *stacks)
{
    const struct stack_table *table = stacks->table;
    struct grafting grafting = {
        .tree = context,
        .table = table,
        .frame_of_code = xcalloc(table->frames.count + 1, sizeof(uint32_t)),
        .frame_of_location = xcalloc(table->locations.count, sizeof(uint32_t)),
        .node_of_stack = xcalloc(table->stacks.count, sizeof(uint32_t)),
    };
    for (size_t i = 0; i < stacks->cost_count; i++) {
        const struct stack_cost *cost = &stacks->costs[i];
        uint32_t node = node_of(&grafting, (uint32_t)cost->stack, cost->thread);
        cost_add(&grafting.tree->nodes.items[node].self[stacks->side], cost->cost);
    }
    free(grafting.frame_of_code);
    free(grafting.frame_of_location);
    free(grafting.node_of_stack);
    hash_map_deinit(&grafting.node_of_thread_stack);
    vector_deinit(&grafting.path);
}

struct error *frame_tree_build(struct frame_tree *tree, struct stack_source *source,
                               enum frame_detail detail)
{
    *tree = (struct frame_tree){.detail = detail, .texts = &source->texts};
    vector_push(&tree->nodes, (struct tree_node){0});
    vector_push(&tree->frames,
                (struct tree_frame){.name = intern_text(tree->texts, "all"), .kind = FRAME_GROUP});
    struct error *error = stack_source_visit(source, add_profile, tree);
    hash_map_deinit(&tree->node_ids);
    interner_deinit(&tree->frame_ids);
    return error;
}

void frame_tree_append_label(const struct frame_tree *tree, uint32_t frame, bool by_line,
                             struct buffer *out)
{
    const struct tree_frame *named = &tree->frames.items[frame];
    buffer_append_text(out, interner_text(tree->texts, named->name));
    if (!by_line || !named->file)
        return;
    buffer_printf(out, " (%s", path_last_part(interner_text(tree->texts, named->file)));
    if (named->line)
        buffer_printf(out, ":%u", named->line);
    buffer_append_char(out, ')');
}

void frame_tree_deinit(struct frame_tree *tree)
{
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->frames);
}

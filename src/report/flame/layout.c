#include "report/flame/layout.h"

#include "report/flame/frame_style.h"

// A tree node that a box stands for. Its cost is that of `origin`: the node's own total, or in an
// inverted view the self cost of the node from which the walk to the root began.
struct box_member {
    uint32_t key, frame, node, origin;
};

// A box whose children are still to be placed. Its members are the pool's from `first_member` on.
struct open_box {
    size_t box, first_member;
};

struct node_links {
    struct cost weight[SIDE_COUNT];
    uint32_t first_child, next_sibling;
};

struct placer {
    const struct flame_graph *graph;
    struct flame_layout *layout;
    uint32_t *keys;
    struct node_links *links;
    double least_period;
    uint32_t most_rows;
    VECTOR(struct box_member) pool, next;
    VECTOR(struct open_box) open;
};

static void link_nodes(struct placer *placer, struct flame_box *root)
{
    const struct frame_tree *tree = placer->graph->tree;
    placer->links = xcalloc(tree->nodes.count, sizeof *placer->links);
    for (uint32_t id = (uint32_t)tree->nodes.count - 1; id > 0; id--) {
        const struct tree_node *node = &tree->nodes.items[id];
        struct node_links *own = &placer->links[id], *parent = &placer->links[node->parent];
        own->next_sibling = parent->first_child;
        parent->first_child = id;
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            cost_add(&root->total[side], node->self[side]);
            cost_add(&own->weight[side], node->self[side]);
            if (!placer->graph->is_inverted)
                cost_add(&parent->weight[side], own->weight[side]);
        }
    }
}

static void add_next(struct placer *placer, uint32_t node, uint32_t origin)
{
    uint32_t frame = placer->graph->tree->nodes.items[node].frame;
    if (node)
        vector_push(&placer->next, (struct box_member){placer->keys[frame], frame, node, origin});
}

static void add_successors(struct placer *placer, const struct box_member *member)
{
    const struct frame_tree *tree = placer->graph->tree;
    if (!placer->graph->is_inverted) {
        for (uint32_t child = placer->links[member->node].first_child; child;
             child = placer->links[child].next_sibling)
            add_next(placer, child, child);
    } else if (member->node) {
        add_next(placer, tree->nodes.items[member->node].parent, member->origin);
    } else {
        vector_each (node, &tree->nodes) {
            uint32_t id = (uint32_t)(node - tree->nodes.items);
            if (node->self[SIDE_CHOSEN].samples || node->self[SIDE_BASE].samples)
                add_next(placer, id, id);
        }
    }
}

static int compare_members(const void *left, const void *right)
{
    const struct box_member *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->frame, b->frame);
}

// Adds the members with the key of `next[first]` to the box, and gives the index after them.
static size_t gather(const struct placer *placer, size_t first, struct flame_box *box)
{
    const struct box_member *members = placer->next.items;
    uint64_t of_frame = 0, most = 0;
    size_t end = first;
    for (; end < placer->next.count && members[end].key == members[first].key; end++) {
        const struct cost *weight = placer->links[members[end].origin].weight;
        for (enum side side = 0; side < SIDE_COUNT; side++)
            cost_add(&box->total[side], weight[side]);
        if (end > first && members[end].frame != members[end - 1].frame)
            of_frame = 0;
        of_frame += weight[SIDE_CHOSEN].period;
        if (of_frame > most) {
            most = of_frame;
            box->frame = members[end].frame;
        }
    }
    return end;
}

static void place_children(struct placer *placer, struct open_box parent)
{
    placer->next.count = 0;
    for (size_t i = parent.first_member; i < placer->pool.count; i++)
        add_successors(placer, &placer->pool.items[i]);
    placer->pool.count = parent.first_member;
    vector_sort(&placer->next, compare_members);

    struct flame_layout *layout = placer->layout;
    uint64_t start = layout->boxes.items[parent.box].start;
    uint32_t depth = layout->boxes.items[parent.box].depth + 1;
    for (size_t first = 0, end; first < placer->next.count; first = end) {
        struct flame_box box = {.start = start, .depth = depth};
        end = gather(placer, first, &box);
        start += box.total[SIDE_CHOSEN].period;
        if ((double)box.total[SIDE_CHOSEN].period <= placer->least_period)
            continue;
        if (depth == placer->most_rows) {
            layout->is_too_deep = true;
            return;
        }
        vector_push(&placer->open, (struct open_box){layout->boxes.count, placer->pool.count});
        vector_push(&layout->boxes, box);
        for (size_t i = first; i < end; i++)
            vector_push(&placer->pool, placer->next.items[i]);
        layout->row_count = MAX_OF(layout->row_count, depth + 1);
    }
}

static int compare_boxes(const void *left, const void *right)
{
    const struct flame_box *a = left, *b = right;
    int order = COMPARE(b->total[SIDE_CHOSEN].period, a->total[SIDE_CHOSEN].period);
    order = order ? order : COMPARE(a->depth, b->depth);
    return order ? order : COMPARE(a->start, b->start);
}

void flame_layout_init(struct flame_layout *layout, const struct flame_graph *graph,
                       double least_share, uint32_t most_rows)
{
    *layout = (struct flame_layout){.row_count = 1};
    struct placer placer = {graph, layout, .keys = frame_box_keys(graph, graph->by_line),
                            .most_rows = most_rows};
    struct flame_box root = {0};
    link_nodes(&placer, &root);
    placer.least_period = least_share * (double)root.total[SIDE_CHOSEN].period;
    vector_push(&layout->boxes, root);
    vector_push(&placer.pool, (struct box_member){0});
    vector_push(&placer.open, (struct open_box){0});
    while (placer.open.count)
        place_children(&placer, placer.open.items[--placer.open.count]);
    vector_sort(&layout->boxes, compare_boxes);
    free(placer.keys);
    free(placer.links);
    vector_deinit(&placer.pool);
    vector_deinit(&placer.next);
    vector_deinit(&placer.open);
}

void flame_layout_deinit(struct flame_layout *layout)
{
    vector_deinit(&layout->boxes);
}

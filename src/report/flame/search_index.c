// The index is a smaller tree, in which a stack has no lines, and has each label only once.
#include "report/flame/search_index.h"

#include "report/flame/base64.h"
#include "report/gzip.h"
#include "report/json_writer.h"

struct index_node {
    uint32_t parent, label;
    uint64_t period;
};

struct indexer {
    const struct frame_tree *tree;
    const uint32_t *labels;  // by frame
    uint32_t *times_on_path; // by label
    VECTOR(struct index_node) nodes;
    struct hash_map node_ids;
    uint32_t at;
};

// A label is the three texts that a search looks at: a name, a binary's name and a file's name.
static uint32_t *append_labels(struct buffer *json, const struct frame_tree *tree)
{
    uint32_t *labels = xcalloc(tree->frames.count, sizeof *labels);
    SCOPED(hash_map_deinit) struct hash_map ids = {0};
    json_open(json, "labels", '[');
    for (size_t i = 0; i < tree->frames.count; i++) {
        const struct tree_frame *frame = &tree->frames.items[i];
        size_t known = ids.count;
        labels[i] =
            hash_map_number(&ids, (uint64_t)frame->name << 32 | frame->dso, frame->file) - 1;
        if (labels[i] < known)
            continue;
        const char *dso = interner_text(&tree->texts, frame->dso);
        const char *file = interner_text(&tree->texts, frame->file);
        json_open(json, NULL, '[');
        json_text(json, NULL, interner_text(&tree->texts, frame->name));
        json_text(json, NULL, dso ? dso : "");
        json_text(json, NULL, file ? path_last_part(file) : "");
        json_close(json, ']');
    }
    json_close(json, ']');
    return labels;
}

static void enter(void *context, uint32_t id, struct call_node node)
{
    struct indexer *indexer = context;
    uint32_t label = indexer->labels[node.location_id];
    if (!indexer->times_on_path[label]++) {
        uint32_t parent = indexer->at;
        indexer->at = hash_map_number(&indexer->node_ids, parent, label);
        if (indexer->at == indexer->nodes.count)
            vector_push(&indexer->nodes, (struct index_node){parent, label, 0});
    }
    indexer->nodes.items[indexer->at].period +=
        indexer->tree->nodes.items[id].self[SIDE_CHOSEN].period;
}

static void leave(void *context, uint32_t id, struct call_node node)
{
    (void)id;
    struct indexer *indexer = context;
    if (!--indexer->times_on_path[indexer->labels[node.location_id]])
        indexer->at = indexer->nodes.items[indexer->at].parent;
}

// Each column stands by itself, which compresses better.
static void append_nodes(struct buffer *json, const struct indexer *indexer)
{
    json_integer(json, "nodeCount", (int64_t)indexer->nodes.count);
    json_open(json, "nodes", '"');
    for (size_t id = 0; id < indexer->nodes.count; id++)
        append_vlq(json, id - indexer->nodes.items[id].parent);
    vector_each (node, &indexer->nodes)
        append_vlq(json, node->label);
    vector_each (node, &indexer->nodes)
        append_vlq(json, node->period);
    json_close(json, '"');
}

uint32_t *search_index_append(struct buffer *out, const struct frame_tree *tree)
{
    SCOPED(buffer_deinit) struct buffer json = {0};
    json_open(&json, NULL, '{');
    uint32_t *labels = append_labels(&json, tree);

    struct indexer indexer = {tree, labels,
                              .times_on_path = xcalloc(tree->frames.count, sizeof(uint32_t))};
    vector_push(&indexer.nodes, (struct index_node){0});
    frame_tree_walk(tree, enter, leave, &indexer);
    append_nodes(&json, &indexer);
    json_end(&json);
    free(indexer.times_on_path);
    vector_deinit(&indexer.nodes);
    hash_map_deinit(&indexer.node_ids);

    SCOPED(buffer_deinit) struct buffer compressed = {0};
    gzip_append(&compressed, &json);
    append_base64(out, &compressed);
    return labels;
}

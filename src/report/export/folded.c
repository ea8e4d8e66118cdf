#include "report/export/exports.h"

#include "base/text.h"
#include "report/frame_tree.h"

#include <inttypes.h>

// The format has no escapes: a semicolon would split the frame, and a newline the stack.
static const char *fold_label(const struct frame_tree *tree, uint32_t frame, struct arena *arena)
{
    SCOPED(buffer_deinit) struct buffer raw = {0};
    SCOPED(buffer_deinit) struct buffer label = {0};
    frame_tree_append_label(tree, frame, true, &raw);
    text_append_printable(&label, raw.bytes, raw.size);
    for (char *at = buffer_text(&label); (at = strchr(at, ';'));)
        *at = ':';
    return arena_strdup(arena, label.size ? label.bytes : "[unnamed]");
}

struct error *export_folded(struct scope *scope, bool by_line, bool by_thread, FILE *out)
{
    SCOPED(frame_tree_deinit) struct frame_tree tree;
    TRY(frame_tree_build(&tree, scope, by_line ? DETAIL_NAME_LINE : DETAIL_NAME, by_thread, NULL));
    SCOPED(arena_deinit) struct arena arena = {0};
    const char **labels = arena_allocate(&arena, tree.frames.count * sizeof *labels);
    for (uint32_t frame = 0; frame < tree.frames.count; frame++)
        labels[frame] = fold_label(&tree, frame, &arena);

    SCOPED(buffer_deinit) struct buffer line = {0};
    VECTOR(uint32_t) path = {0};
    for (uint32_t leaf = 1; leaf < tree.nodes.count && !ferror(out); leaf++) {
        struct cost self = tree.nodes.items[leaf].self[SIDE_CHOSEN];
        if (!self.samples)
            continue;
        for (uint32_t node = leaf; node; node = tree.nodes.items[node].parent)
            vector_push(&path, tree.nodes.items[node].frame);
        for (line.size = 0; path.count;) {
            buffer_append_text(&line, labels[path.items[--path.count]]);
            buffer_append_char(&line, path.count ? ';' : ' ');
        }
        fprintf(out, "%s%" PRIu64 "\n", buffer_text(&line), self.period);
    }
    vector_deinit(&path);
    return NULL;
}

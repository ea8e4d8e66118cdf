#include "report/flame/changes.h"

#include "base/text.h"

#include <math.h>

// Finds a frame's row of the query. As in the query, binaries that only one side has count as one
// binary, since a build may have renamed its program.
struct row_index {
    struct hash_map rows; // by the ids of a function's and a shared binary's name
    struct interner shared_dsos;
};

static const struct value *field(const struct query *query, const struct value *row,
                                 const char *name)
{
    size_t column = 0;
    while (strcmp(query_column_name(query, column), name) != 0)
        column++;
    return &row[column];
}

static const char *keep_text(struct flame_changes *changes, const struct value *value)
{
    return interner_keep(&changes->texts, value->type == VALUE_TEXT ? value->text : NULL);
}

static double number_of(const struct value *value)
{
    if (value->type == VALUE_NULL)
        return NAN;
    return value->type == VALUE_INTEGER ? (double)value->integer : value->real;
}

static void add_row(struct flame_changes *changes, struct row_index *index,
                    const struct query *query, const struct value *row)
{
    changes->cost_kind = keep_text(changes, field(query, row, "cost_kind"));
    changes->measure = keep_text(changes, field(query, row, "measure"));
    bool of_share = text_equal(changes->measure, "share");
    struct function_change change = {
        .function = keep_text(changes, field(query, row, "function")),
        .dso = keep_text(changes, field(query, row, "dso")),
        .verdict = keep_text(changes, field(query, row, "verdict")),
        .change_pct = number_of(field(query, row, of_share ? "share_change_pct" : "change_pct")),
        .margin_pct = number_of(field(query, row, of_share ? "share_margin_pct" : "margin_pct")),

        .period = {[SIDE_CHOSEN] = number_of(field(query, row, "period")),
                   [SIDE_BASE] = number_of(field(query, row, "base_period"))},
    };
    change.direction =
        text_equal(change.verdict, "regression") - text_equal(change.verdict, "improvement");
    vector_push(&changes->rows, change);

    bool is_shared = field(query, row, "dso_is_shared")->integer;
    *hash_map_at(&index->rows, interner_find(&changes->texts, change.function),
                 is_shared ? intern_text(&index->shared_dsos, change.dso) : 0) =
        (uint32_t)changes->rows.count;
}

static uint32_t find_row(const struct flame_changes *changes, const struct row_index *index,
                         const struct frame_tree *tree, const struct tree_frame *frame)
{
    const char *name = interner_text(&tree->texts, frame->name);
    uint32_t function = interner_find(&changes->texts, name);
    uint32_t dso = interner_find(&index->shared_dsos, interner_text(&tree->texts, frame->dso));
    uint32_t row = function ? hash_map_get(&index->rows, function, dso) : 0;
    if (function && !row) // of a binary on one side, only the unnamed code may have its own row
        row = hash_map_get(&index->rows, function, 0);
    bool is_unnamed = frame->kind != FRAME_USER && name[0] == '[';
    return !row && is_unnamed ? hash_map_get(&index->rows, 0, dso) : row;
}

struct error *flame_changes_init(struct flame_changes *changes, const struct frame_tree *tree,
                                 struct scope *scope, const struct query_setting *settings,
                                 size_t setting_count)
{
    *changes = (struct flame_changes){
        .row_of_frame = xcalloc(tree->frames.count, sizeof(uint32_t)),
        .cost_kind = "",
        .measure = "",
    };
    struct query *query;
    TRY(named_query_start(named_query_find("diff"), scope, settings, setting_count, &query));
    struct row_index index = {0};
    for (const struct value *row; (row = query_next(query));)
        add_row(changes, &index, query, row);
    for (size_t id = 0; id < tree->frames.count; id++)
        if (tree->frames.items[id].kind != FRAME_GROUP)
            changes->row_of_frame[id] = find_row(changes, &index, tree, &tree->frames.items[id]);
    hash_map_deinit(&index.rows);
    interner_deinit(&index.shared_dsos);
    return query_finish(query);
}

const struct function_change *flame_change_of(const struct flame_changes *changes, uint32_t frame)
{
    uint32_t row = changes->row_of_frame[frame];
    return row ? &changes->rows.items[row - 1] : NULL;
}

// A verdict is about all of a function's boxes, so it may differ from the costs of one.
void flame_change_describe(const struct flame_changes *changes,
                           const struct function_change *change, struct buffer *out)
{
    buffer_printf(out, "%s: the function's %s %s ", change->verdict, changes->cost_kind,
                  text_equal(changes->measure, "share") ? "share" : "cost");
    if (isnan(change->change_pct))
        buffer_append_text(out, "is new");
    else
        buffer_printf(out, "%+.1f%% (margin %.1f%%)", change->change_pct, change->margin_pct);
}

int64_t flame_run_count(const struct selection *selection, enum side side)
{
    int64_t count = 0;
    vector_each (candidate, &selection->candidates) {
        int64_t runs = 1;
        for (size_t i = candidate->first_event; i < candidate->first_event + candidate->event_count;
             i++)
            if (selection->is_taken[i])
                runs = MAX_OF(runs, selection->events.items[i].recording_count);
        count += candidate->is_on[side] ? runs : 0;
    }
    return selection->request->compares ? count : 1;
}

void flame_changes_deinit(struct flame_changes *changes)
{
    vector_deinit(&changes->rows);
    free(changes->row_of_frame);
    interner_deinit(&changes->texts);
}

// What sql/diff.sql says of each function of a differential flame graph. Nothing else decides
// whether a change is significant.
#pragma once

#include "report/frame_tree.h"
#include "report/query/named_query.h"

// A row of the query.
struct function_change {
    const char *function, *dso; // NULL for unnamed code, and where nothing was mapped
    const char *verdict;
    int direction; // 1 for a regression, -1 for an improvement, else 0
    // In percent of the base, and NAN if the base lacks the function. They are of the share under
    // --measure share, and otherwise of the cost.
    double change_pct, margin_pct;
    double period[SIDE_COUNT]; // the mean of a side's profiles
};

struct flame_changes {
    VECTOR(struct function_change) rows; // in the query's order: significant and large ones first
    uint32_t *row_of_frame;              // an index of `rows` plus one, or 0
    const char *cost_kind, *measure;     // as --cost and --measure name them
    struct interner texts;
};

// Runs the query on the scope from which `tree` was built. Deinitialise `changes` in any case.
MUST_CHECK struct error *flame_changes_init(struct flame_changes *changes,
                                            const struct frame_tree *tree, struct scope *scope,
                                            const struct query_setting *settings,
                                            size_t setting_count);
// NULL if the frame's function has none of the compared cost, like a mere caller under --cost self.
const struct function_change *flame_change_of(const struct flame_changes *changes, uint32_t frame);
// Such as "regression: self cost +52.0% (margin 8.1%)".
void flame_change_describe(const struct flame_changes *changes,
                           const struct function_change *change, struct buffer *out);
// What a side's costs are divided by to be shown: its recordings in a comparison, and else 1.
int64_t flame_run_count(const struct selection *selection, enum side side);
void flame_changes_deinit(struct flame_changes *changes);

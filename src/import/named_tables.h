// Writes the tables that depend on symbols. An import and `symbolize` both end here, which is why
// they give the same rows.
#pragma once

#include "import/coverage.h"

// Writes dsos, locations, files, functions, frames and their rollups, and fills in `coverage`.
void named_tables_write(const struct call_tree *tree, const struct cost_table *stack_costs,
                        const struct locations *locations, const struct resolved *resolved,
                        struct load *load, struct coverage *coverage);

void named_tables_write_diagnostics(const struct diagnostics *diagnostics, struct load *load);

// What a stored row says of its dso. The text stays the row's.
struct dso_identity dso_identity_of_row(const struct dsos_row *row);

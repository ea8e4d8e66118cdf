// The part of a stored profile that naming rests on, read back into the forms that an import has.
#pragma once

#include "base/diagnostics.h"
#include "import/stacks/locations.h"
#include "profile/call_tree.h"
#include "profile/cost_table.h"
#include "store/store.h"

struct stored_profile {
    struct dso_origin origin;
    bool no_inline;
    struct dso_table dsos;
    struct locations locations;
    struct call_tree tree; // the nodes only
    struct cost_table stack_costs;
    struct diagnostics diagnostics;

    // What it says now, by id minus one.
    VECTOR(struct resolution) resolutions;
    VECTOR(struct symbol_report) reports;

    VECTOR(const char *) files;
    VECTOR(struct source_frame) functions, frames;
    bool is_inconsistent;
    struct arena text;
};

// Deinitialise it even after an error. It must not move.
MUST_CHECK struct error *stored_profile_read(struct stored_profile *profile, struct store *store,
                                             int64_t profile_id, struct symbolizer *symbolizer);
void stored_profile_deinit(struct stored_profile *profile);

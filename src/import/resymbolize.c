#include "import/resymbolize.h"

#include "import/named_tables.h"
#include "import/stored_profile.h"

static const enum table named_tables[] = {
    TABLE_DSOS,         TABLE_FILES,          TABLE_FUNCTIONS,        TABLE_LOCATIONS,
    TABLE_FRAMES,       TABLE_DSO_ROLLUPS,    TABLE_FUNCTION_ROLLUPS, TABLE_LINE_ROLLUPS,
    TABLE_CALL_ROLLUPS, TABLE_INLINE_ROLLUPS, TABLE_DIAGNOSTICS,
};

// A name counts most, then a line, then each inlined frame, then the address.
static uint64_t worth(const struct resolution *resolution)
{
    uint64_t named_frames = 0;
    bool has_line = false;
    for (uint32_t i = 0; i < resolution->frame_count; i++) {
        named_frames += resolution->frames[i].name != NULL;
        has_line |= resolution->frames[i].line != 0;
    }
    return (uint64_t)(named_frames > 0) << 62 | (uint64_t)has_line << 61 | named_frames << 1 |
           resolution->has_address;
}

// Puts back the frames that were better, and for code without a build id those that were as good:
// the file may have changed since, as a perf map does when its pid is used again.
// Returns how many locations have gained.
static uint64_t keep_the_better(const struct stored_profile *profile, struct resolved *resolved)
{
    enum {
        KEPT = 1,
        GAINED = 2
    };
    uint8_t *changes = xcalloc(profile->dsos.all.count + 1, sizeof *changes);
    uint64_t improved = 0;
    for (size_t i = 0; i < profile->resolutions.count; i++) {
        uint32_t dso_id = profile->locations.all.items[i].dso_id;
        bool has_build_id = dso_id && profile->dsos.all.items[dso_id - 1]->identity.build_id.size;
        const struct resolution *before = &profile->resolutions.items[i];
        struct resolution *after = &resolved->lookups[i].result;
        if (worth(after) > worth(before)) {
            changes[dso_id] |= GAINED;
            improved++;
        } else if (worth(after) < worth(before) || (!has_build_id && worth(before))) {
            changes[dso_id] |= KEPT;
            *after = *before;
        }
    }
    // A dso without locations has not been looked at again.
    for (size_t i = 0; i < profile->reports.count; i++) {
        struct symbol_report *report = &resolved->reports[i];
        if (changes[i + 1] == KEPT || !(report->source || report->problem))
            *report = profile->reports.items[i];
    }
    free(changes);
    return improved;
}

struct error *resymbolize_profile(struct store *store, int64_t profile_id,
                                  struct symbolizer *symbolizer, struct resymbolize_result *result)
{
    struct load *load;
    TRY(load_begin_rewrite(store, profile_id, named_tables, COUNT_OF(named_tables), &load));
    SCOPED(stored_profile_deinit) struct stored_profile profile;
    struct error *error = stored_profile_read(&profile, store, profile_id, symbolizer);
    if (error) {
        load_abort(load);
        return error;
    }
    SCOPED(resolved_deinit)
    struct resolved resolved = locations_resolve(&profile.locations, profile.no_inline);
    result->improved_locations = keep_the_better(&profile, &resolved);
    result->short_stack_samples = diagnostics_count(&profile.diagnostics, "stacks_no_cfi");
    named_tables_write(&profile.tree, &profile.stack_costs, &profile.locations, &resolved, load,
                       &result->coverage);
    coverage_report(&result->coverage, &profile.diagnostics);
    named_tables_write_diagnostics(&profile.diagnostics, load);
    struct load_result stored;
    return load_commit(load, NULL, &stored);
}

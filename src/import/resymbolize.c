#include "import/resymbolize.h"

#include "base/text.h"
#include "import/naming.h"
#include "profile/read.h"
#include "profile/stored_code.h"

static struct resolution stored_resolution(struct profile *profile, uint32_t location_id)
{
    size_t count;
    const struct frame *frames = frames_at(&profile->frames, location_id, &count);
    struct source_frame *named = arena_allocate(&profile->text, count * sizeof *named);
    for (size_t i = 0; i < count; i++)
        named[i] = frames_describe(&profile->frames, &frames[i]);
    int64_t address = profile->addresses.items[location_id - 1];
    return (struct resolution){.frames = named,
                               .frame_count = (uint32_t)frames_count(&profile->frames, location_id),
                               .has_address = address != SQL_NULL,
                               .address = (uint64_t)address};
}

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
static uint64_t keep_the_better(struct profile *profile, struct resolved *resolved)
{
    enum {
        KEPT = 1,
        GAINED = 2
    };
    uint8_t *changes = xcalloc(profile->dsos.count + 1, sizeof *changes);
    uint64_t improved = 0;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        uint32_t dso_id = profile->locations.items[i].dso_id;
        bool has_build_id = dso_id && profile->dsos.items[dso_id - 1].build_id;
        struct resolution before = stored_resolution(profile, i + 1);
        struct resolution *after = &resolved->lookups[i].result;
        // A profile may have the name and lines of just one of several folded functions.
        bool is_corrected =
            has_build_id && after->frame_count && after->frames[0].is_folded &&
            !(before.frame_count && text_equal(before.frames[0].name, after->frames[0].name));
        if (worth(after) > worth(&before) || is_corrected) {
            changes[dso_id] |= GAINED;
            improved++;
        } else if (worth(after) < worth(&before) || (!has_build_id && worth(&before))) {
            changes[dso_id] |= KEPT;
            *after = before;
        }
    }
    // A dso without locations has not been looked at again.
    for (size_t i = 0; i < profile->dsos.count; i++) {
        struct symbol_report *report = &resolved->reports[i];
        const struct dsos_row *row = &profile->dsos.items[i];
        if (changes[i + 1] == KEPT || !(report->source || report->problem))
            *report = (struct symbol_report){.source = row->symbol_source,
                                             .path = row->symbol_path,
                                             .problem = row->problem,
                                             .remedy = row->remedy,
                                             .lacks_only_lines = report->lacks_only_lines};
    }
    free(changes);
    return improved;
}

// The samples whose stacks were cut in a binary that was missing at the import, and is found now.
static uint64_t count_mendable_stacks(const struct profile *profile,
                                      const struct resolved *resolved)
{
    const struct call_tree *tree = &profile->tree;
    bool *is_mendable = xcalloc(tree->nodes.count + 1, sizeof *is_mendable);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct call_node node = tree->nodes.items[i];
        is_mendable[i + 1] = node.parent_id
                                 ? is_mendable[node.parent_id]
                                 : tree->endings.items[i] == ENDING_NO_CFI &&
                                       profile->addresses.items[node.location_id - 1] == SQL_NULL &&
                                       resolved->lookups[node.location_id - 1].result.has_address;
    }
    uint64_t count = 0;
    vector_each (entry, &profile->stack_costs.entries)
        count += is_mendable[entry->key.stack_id] ? entry->cost.samples : 0;
    free(is_mendable);
    return count;
}

static struct error *name_again(struct store *store, int64_t profile_id,
                                struct symbolizer *symbolizer, struct load *load,
                                struct resymbolize_result *result)
{
    struct stored_profile stored;
    TRY(stored_profile_find(&stored, store, profile_id));
    SCOPED(profile_deinit) struct profile profile;
    TRY(profile_read(&profile, &stored, PART_DIAGNOSTICS | PART_RECORDINGS | PART_WAIT_STACKS));
    struct dso_origin origin = stored_origin(&profile, &profile.text);
    SCOPED(dso_table_deinit) struct dso_table dsos = {0};
    vector_each (row, &profile.dsos) {
        struct dso_identity identity = stored_identity(row, &profile.text);
        struct dso *dso = dso_table_add(&dsos, &identity);
        if (!row->recording_id)
            continue;
        dso->own_origin = arena_allocate(&profile.text, sizeof *dso->own_origin);
        *dso->own_origin = stored_dso_origin(&profile, row, &profile.text);
        dso->recording_id = row->recording_id;
    }
    SCOPED(locations_deinit) struct locations locations;
    locations_init(&locations, &profile, symbolizer, &origin, &dsos);
    SCOPED(resolved_deinit)
    struct resolved resolved = locations_resolve(&locations, profile.header.no_inline == 1);
    result->improved_locations = keep_the_better(&profile, &resolved);
    result->short_stack_samples = count_mendable_stacks(&profile, &resolved);
    naming_finish(&locations, &resolved, &result->coverage, load);
    return NULL;
}

static struct error *rewrite(struct store *store, int64_t profile_id, struct symbolizer *symbolizer,
                             struct resymbolize_result *result)
{
    coverage_deinit(&result->coverage);
    *result = (struct resymbolize_result){0};
    struct load *load;
    TRY(load_begin_rewrite(store, profile_id, table_set_with(TRAIT_NAMED), &load));
    struct error *error = name_again(store, profile_id, symbolizer, load, result);
    if (!error)
        return load_commit(load, NULL, NULL);
    load_abort(load);
    return error;
}

struct error *resymbolize_profile(struct store *store, int64_t profile_id,
                                  struct symbolizer *symbolizer, struct resymbolize_result *result)
{
    return RETRY(rewrite(store, profile_id, symbolizer, result));
}

#include "import/stored_profile.h"

#include "base/text.h"
#include "import/import.h"
#include "import/named_tables.h"
#include "import/tables/profile_row.h"

#include <inttypes.h>

static const char *keep(struct stored_profile *profile, const char *text)
{
    return arena_strdup(&profile->text, text);
}

// As the file system spells it.
static const char *keep_path(struct stored_profile *profile, const char *stored)
{
    if (!stored)
        return NULL;
    char *path = arena_copy(&profile->text, stored, strlen(stored) + 1);
    text_restore_bytes(path);
    return path;
}

// Users can edit their databases, so no id is trusted. Gives 0 for one that is out of range.
static uint32_t checked_id(struct stored_profile *profile, int64_t id, int64_t least, size_t most)
{
    if (id >= least && (uint64_t)id <= most)
        return (uint32_t)id;
    profile->is_inconsistent = true;
    return 0;
}

static void expect_next_id(struct stored_profile *profile, int64_t id, size_t count)
{
    profile->is_inconsistent |= (uint64_t)id != count + 1;
}

static void read_profile(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct profiles_row *row = any_row;
    struct dso_origin *origin = &profile->origin;
    *origin = dso_origin_of_row(row);
    const char **texts[] = {&origin->hostname, &origin->arch, &origin->kernel_release};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = keep(profile, *texts[i]);
    origin->recording_path = keep_path(profile, origin->recording_path);
    profile->no_inline = import_filters_have_no_inline(row->filters);
}

static void read_dso(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct dsos_row *row = any_row;
    expect_next_id(profile, row->id, profile->dsos.all.count);
    struct dso_identity identity = dso_identity_of_row(row);
    identity.path = keep_path(profile, identity.path);
    dso_table_add(&profile->dsos, &identity);
    if (identity.kind == DSO_KERNEL)
        profile->origin.kernel_build_id = identity.build_id;
    vector_push(&profile->reports,
                (struct symbol_report){keep(profile, row->symbol_source),
                                       keep(profile, row->symbol_path), keep(profile, row->problem),
                                       keep(profile, row->remedy)});
}

static void read_location(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct locations_row *row = any_row;
    expect_next_id(profile, row->id, profile->locations.all.count);
    struct location location = {.dso_id =
                                    checked_id(profile, row->dso_id, 0, profile->dsos.all.count),
                                .mode = MODE_COUNT - 1};
    location.offset = (uint64_t)(location.dso_id ? row->file_offset : row->unmapped_address);
    while (location.mode != MODE_UNKNOWN && !text_equal(cpu_mode_name(location.mode), row->mode))
        location.mode--;
    locations_add(&profile->locations, location);
    vector_push(&profile->resolutions, (struct resolution){.has_address = row->address != SQL_NULL,
                                                           .address = (uint64_t)row->address});
}

static void read_file(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct files_row *row = any_row;
    expect_next_id(profile, row->id, profile->files.count);
    vector_push(&profile->files, keep(profile, row->path));
}

static void read_function(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct functions_row *row = any_row;
    expect_next_id(profile, row->id, profile->functions.count);
    vector_push(&profile->functions,
                (struct source_frame){.name = keep(profile, row->name),
                                      .linkage_name = keep(profile, row->linkage_name)});
}

// They are stored by location, innermost first.
static void read_frame(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct frames_row *row = any_row;
    uint32_t location_id = checked_id(profile, row->location_id, 1, profile->resolutions.count);
    uint32_t function_id = checked_id(profile, row->function_id, 0, profile->functions.count);
    uint32_t file_id = checked_id(profile, row->file_id, 0, profile->files.count);
    if (!location_id)
        return;
    struct source_frame frame =
        function_id ? profile->functions.items[function_id - 1] : (struct source_frame){0};
    frame.file = file_id ? profile->files.items[file_id - 1] : NULL;
    frame.line = (uint32_t)zero_if_null(row->line);
    vector_push(&profile->frames, frame);
    profile->resolutions.items[location_id - 1].frame_count++;
}

static void read_stack(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct stacks_row *row = any_row;
    size_t count = profile->tree.nodes.count;
    expect_next_id(profile, row->id, count);
    vector_push(
        &profile->tree.nodes,
        (struct call_node){checked_id(profile, row->parent_id, 0, count),
                           checked_id(profile, row->location_id, 1, profile->locations.all.count)});
}

static void read_stack_cost(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct stack_rollups_row *row = any_row;
    vector_push(
        &profile->stack_costs.entries,
        (struct cost_entry){checked_id(profile, row->event_id, 1, INT32_MAX),
                            checked_id(profile, row->stack_id, 0, profile->tree.nodes.count),
                            {(uint64_t)row->samples, (uint64_t)row->period}});
}

static void read_diagnostic(void *context, const void *any_row)
{
    struct stored_profile *profile = context;
    const struct diagnostics_row *row = any_row;
    if (!coverage_owns_diagnostic(row->kind))
        diagnostics_add(&profile->diagnostics, SEVERITY_NOTE, keep(profile, row->kind),
                        (uint64_t)row->count, "%s", row->detail ? row->detail : "");
}

struct error *stored_profile_read(struct stored_profile *profile, struct store *store,
                                  int64_t profile_id, struct symbolizer *symbolizer)
{
    static const struct {
        enum table table;
        void (*read)(void *context, const void *row);
    } readers[] = {
        {TABLE_PROFILES, read_profile},       {TABLE_DSOS, read_dso},
        {TABLE_LOCATIONS, read_location},     {TABLE_FILES, read_file},
        {TABLE_FUNCTIONS, read_function},     {TABLE_FRAMES, read_frame},
        {TABLE_STACKS, read_stack},           {TABLE_STACK_ROLLUPS, read_stack_cost},
        {TABLE_DIAGNOSTICS, read_diagnostic},
    };
    *profile = (struct stored_profile){.locations = {.symbolizer = symbolizer,
                                                     .origin = &profile->origin,
                                                     .dsos = &profile->dsos}};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        TRY(store_read_table(store, profile_id, readers[i].table, readers[i].read, profile));
    if (profile->is_inconsistent)
        return error_new("%s: rows of profile %" PRId64 " were changed or deleted: import it again "
                         "with --replace",
                         store_name(store), profile_id);
    size_t first = 0;
    vector_each (resolution, &profile->resolutions) {
        resolution->frames = resolution->frame_count ? &profile->frames.items[first] : NULL;
        first += resolution->frame_count;
    }
    return NULL;
}

void stored_profile_deinit(struct stored_profile *profile)
{
    locations_deinit(&profile->locations);
    dso_table_deinit(&profile->dsos);
    call_tree_deinit(&profile->tree);
    cost_table_deinit(&profile->stack_costs);
    diagnostics_deinit(&profile->diagnostics);
    vector_deinit(&profile->resolutions);
    vector_deinit(&profile->reports);
    vector_deinit(&profile->files);
    vector_deinit(&profile->functions);
    vector_deinit(&profile->frames);
    arena_deinit(&profile->text);
}

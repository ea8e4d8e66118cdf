#include "import/naming.h"

#include "profile/write.h"

static void add_dso(struct profile *profile, const struct dso *dso,
                    const struct symbol_report *report)
{
    const struct dso_identity *identity = &dso->identity;
    char build_id[BUILD_ID_TEXT_SIZE];
    vector_push(&profile->dsos,
                (struct dsos_row){
                    .path = identity->path,
                    .name = dso->name,
                    .kind = dso_kind_name(identity->kind),
                    .build_id = arena_strdup(&profile->text,
                                             build_id_to_text(&identity->build_id, build_id)),
                    .symbol_source = report->source,
                    .symbol_path = report->path,
                    .problem = report->problem,
                    .remedy = report->remedy,
                    .device = null_if_zero(identity->device),
                    .inode = null_if_zero(identity->inode),
                    .inode_generation = null_if_zero(identity->inode_generation),
                    .map_offset = identity->map_size ? (int64_t)identity->map_offset : SQL_NULL,
                    .map_size = null_if_zero(identity->map_size),
                    .map_address = null_if_zero(identity->map_address),
                    .replaced_at_ns = null_if_zero((uint64_t)identity->replaced_at_ns),
                    .anchor_symbol = identity->reference_symbol,
                    .anchor_address = null_if_zero(identity->reference_address),
                    .pid = identity->pid > 0 ? identity->pid : SQL_NULL,
                    .recording_id = dso->recording_id,
                    .process_start_ns = null_if_zero(identity->process_start_ns),
                    .process_ended_at_ns = null_if_zero((uint64_t)identity->process_ended_at_ns),
                });
}

void naming_finish(const struct locations *locations, const struct resolved *resolved,
                   struct coverage *coverage, struct load *load)
{
    struct profile *profile = locations->profile;
    profile->dsos.count = profile->addresses.count = 0;
    vector_each (dso, &locations->dsos->all)
        add_dso(profile, *dso, &resolved->reports[(*dso)->id - 1]);
    struct frames frames = {0};
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct resolution *result = &resolved->lookups[i].result;
        vector_push(&profile->addresses, result->has_address ? (int64_t)result->address : SQL_NULL);
        frames_add_location(&frames, profile->locations.items[i].dso_id, result->frames,
                            result->frame_count);
    }
    frames_deinit(&profile->frames);
    profile->frames = frames;
    coverage_measure(coverage, profile, resolved);
    coverage_report(coverage, &profile->diagnostics);
    profile_write(profile, table_set_with(TRAIT_NAMED), load);
}

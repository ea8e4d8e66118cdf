#include "import/named_tables.h"

#include "import/rollups.h"

static void write_dso(struct load *load, const struct dso *dso, const struct symbol_report *report)
{
    const struct dso_identity *identity = &dso->identity;
    char build_id[BUILD_ID_TEXT_SIZE];
    load_add(load, &(struct dsos_row){
                       .path = identity->path,
                       .name = dso->name,
                       .kind = dso_kind_name(identity->kind),
                       .build_id = build_id_to_text(&identity->build_id, build_id),
                       .symbol_source = report->source,
                       .symbol_path = report->path,
                       .problem = report->problem,
                       .remedy = report->remedy,
                       .device = null_if_zero(identity->device),
                       .inode = null_if_zero(identity->inode),
                       .inode_generation = null_if_zero(identity->inode_generation),
                       .map_offset = identity->map_size ? (int64_t)identity->map_offset : SQL_NULL,
                       .map_size = null_if_zero(identity->map_size),
                       .anchor_symbol = identity->anchor_symbol,
                       .anchor_address = null_if_zero(identity->anchor_address),
                       .pid = identity->pid > 0 ? identity->pid : SQL_NULL,
                       .process_start_ns = null_if_zero(identity->process_start_ns),
                   });
}

struct dso_identity dso_identity_of_row(const struct dsos_row *row)
{
    return (struct dso_identity){
        .kind = dso_kind_from_name(row->kind),
        .path = row->path,
        .build_id = build_id_from_text(row->build_id),
        .device = zero_if_null(row->device),
        .inode = zero_if_null(row->inode),
        .inode_generation = zero_if_null(row->inode_generation),
        .map_offset = zero_if_null(row->map_offset),
        .map_size = zero_if_null(row->map_size),
        .anchor_symbol = row->anchor_symbol,
        .anchor_address = zero_if_null(row->anchor_address),
        .pid = (int32_t)zero_if_null(row->pid),
        .process_start_ns = zero_if_null(row->process_start_ns),
    };
}

static void write_location(struct load *load, const struct location *location,
                           const struct resolution *result)
{
    load_add(load, &(struct locations_row){
                       .dso_id = location->dso_id,
                       .file_offset = location->dso_id ? (int64_t)location->offset : SQL_NULL,
                       .address = result->has_address ? (int64_t)result->address : SQL_NULL,
                       .unmapped_address = location->dso_id ? SQL_NULL : (int64_t)location->offset,
                       .mode = cpu_mode_name(location->mode),
                   });
}

void named_tables_write(const struct call_tree *tree, const struct cost_table *stack_costs,
                        const struct locations *locations, const struct resolved *resolved,
                        struct load *load, struct coverage *coverage)
{
    vector_each (dso, &locations->dsos->all)
        write_dso(load, *dso, &resolved->reports[(*dso)->id - 1]);
    for (size_t i = 0; i < locations->all.count; i++)
        write_location(load, &locations->all.items[i], &resolved->lookups[i].result);

    SCOPED(frames_deinit) struct frames frames;
    frames_init(&frames, locations, resolved);
    frames_write(&frames, load);
    rollups_write(tree, stack_costs, locations, &frames, load);
    coverage_measure(coverage, tree, stack_costs, locations, resolved, &frames);
}

void named_tables_write_diagnostics(const struct diagnostics *diagnostics, struct load *load)
{
    vector_each (diagnostic, &diagnostics->all)
        load_add(load, &(struct diagnostics_row){.kind = diagnostic->kind,
                                                 .count = (int64_t)diagnostic->count,
                                                 .detail = diagnostic->detail});
}

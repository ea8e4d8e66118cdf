#include "profile/write.h"

#include "profile/endings.h"
#include "profile/rollups/rollups.h"
#include "profile/rollups/wait_sites.h"

// WRITE adds a row to the load only if its table is among `tables`.
struct profile_writer {
    const struct profile *profile;
    table_set tables;
    struct load *load;
};

#define WRITE(writer, ...)                                                                         \
    ((writer)->tables & TABLE_BIT(TABLE_OF_ROW((__VA_ARGS__)))                                     \
         ? load_add((writer)->load, __VA_ARGS__)                                                   \
         : 0)

static void write_costs(const struct profile_writer *writer)
{
    vector_each (entry, &writer->profile->thread_costs.entries)
        WRITE(writer, &(struct thread_rollups_row){.event_id = entry->key.event_id,
                                                   .thread_id = entry->key.thread_id,
                                                   .samples = (int64_t)entry->cost.samples,
                                                   .period = (int64_t)entry->cost.period});
    vector_each (entry, &writer->profile->stack_costs.entries)
        WRITE(writer, &(struct stack_rollups_row){.event_id = entry->key.event_id,
                                                  .stack_id = entry->key.stack_id,
                                                  .samples = (int64_t)entry->cost.samples,
                                                  .period = (int64_t)entry->cost.period});
}

void tree_writer_add_new_nodes(struct tree_writer *writer, const struct call_tree *tree,
                               struct load *load)
{
    for (; writer->node_count < tree->nodes.count; writer->node_count++) {
        struct call_node node = tree->nodes.items[writer->node_count];
        enum stack_ending ending = tree->endings.items[writer->node_count];
        if (ending == ENDING_UNDECIDED)
            return;
        if (!writer->ending_ids[ending]) {
            writer->endings[writer->ending_count++] = ending;
            writer->ending_ids[ending] = writer->ending_count;
        }
        if (!writer->omits_nodes)
            load_add(load, &(struct stacks_row){.parent_id = node.parent_id,
                                                .location_id = node.location_id,
                                                .ending_id = writer->ending_ids[ending]});
    }
}

void tree_writer_finish(struct tree_writer *writer, const struct profile *profile,
                        struct load *load)
{
    tree_writer_add_new_nodes(writer, &profile->tree, load);
    uint64_t samples[ENDING_COUNT];
    profile_count_endings(profile, samples);
    for (size_t i = 0; i < writer->ending_count; i++) {
        enum stack_ending ending = writer->endings[i];
        load_add(load, &(struct stack_endings_row){.reason = ending_reason(ending),
                                                   .sample_count = (int64_t)samples[ending],
                                                   .remedy = profile->ending_remedies[ending],
                                                   .is_cut = ending_is_cut(ending)});
    }
}

static void write_location(const struct profile_writer *writer, uint32_t id)
{
    const struct profile *profile = writer->profile;
    const struct location *location = &profile->locations.items[id - 1];
    WRITE(writer, &(struct locations_row){
                      .dso_id = location->dso_id,
                      .file_offset = location->dso_id ? (int64_t)location->offset : SQL_NULL,
                      .address = profile->addresses.items[id - 1],
                      .unmapped_address = location->dso_id ? SQL_NULL : (int64_t)location->offset,
                      .mode = cpu_mode_name(location->mode),
                  });
    size_t count;
    const struct frame *frame = frames_at(&profile->frames, id, &count);
    for (size_t depth = 0; depth < frames_count(&profile->frames, id); depth++, frame++)
        WRITE(writer, &(struct frames_row){.location_id = id,
                                           .inline_depth = (int64_t)depth,
                                           .is_inlined = depth + 1 < count,
                                           .function_id = frame->function_id,
                                           .file_id = frame->file_id,
                                           .line = null_if_zero(frame->line)});
}

static void write_code(const struct profile_writer *writer)
{
    const struct frames *frames = &writer->profile->frames;
    vector_each (dso, &writer->profile->dsos)
        WRITE(writer, dso);
    vector_each (file, &frames->files.strings)
        WRITE(writer, &(struct files_row){.path = file->bytes});
    vector_each (function, &frames->functions)
        WRITE(writer,
              &(struct functions_row){.dso_id = function->dso_id,
                                      .name = interner_text(&frames->names, function->name_id),
                                      .linkage_name = function->linkage_name});
    for (uint32_t id = 1; id <= writer->profile->addresses.count; id++)
        write_location(writer, id);
}

void profile_write(const struct profile *profile, table_set tables, struct load *load)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        tables &= load_wants(load, table) ? tables : ~TABLE_BIT(table);
    const struct profile_writer writer = {profile, tables, load};
    if (tables & ~table_set_with(TRAIT_NAMED)) {
        vector_each (event, &profile->events) {
            struct events_row row = *event;
            row.recording_count = null_if_zero((uint64_t)row.recording_count);
            WRITE(&writer, &row);
        }
        vector_each (process, &profile->processes)
            WRITE(&writer, process);
        vector_each (thread, &profile->threads)
            WRITE(&writer, thread);
        write_costs(&writer);
    }
    if (tables & TREE_TABLES)
        tree_writer_finish(
            &(struct tree_writer){.omits_nodes = !(tables & TABLE_BIT(TABLE_STACKS))}, profile,
            load);
    if (tables & table_set_with(TRAIT_NAMED))
        write_code(&writer);
    rollups_write(profile, tables, load);
    if (tables & TABLE_BIT(TABLE_WAIT_STACKS))
        wait_sites_write(profile, load);
    vector_each (diagnostic, &profile->diagnostics.all)
        WRITE(&writer, &(struct diagnostics_row){.kind = diagnostic->kind,
                                                 .count = (int64_t)diagnostic->count,
                                                 .detail = diagnostic->detail});
}

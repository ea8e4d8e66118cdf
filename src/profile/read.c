#include "profile/read.h"

#include "base/text.h"
#include "profile/endings.h"
#include "profile/rollups/wait_sites.h"

#include <inttypes.h>

// The store has checked that ids are consecutive, and that references stay within the profile.
struct profile_reader {
    struct profile *profile;
    enum table table;          // the one that is being read
    VECTOR(uint32_t) file_ids; // by stored id; paths that are not UTF-8 may be stored as one text
    VECTOR(uint8_t) endings;
    bool is_inconsistent;
};

// For the tables that the profile holds as they are stored.
static void keep_row(void *context, const void *row)
{
    const struct profile_reader *reader = context;
    struct profile *profile = reader->profile;
    void *copy = &profile->header;
    if (reader->table == TABLE_MERGED_RECORDINGS)
        copy = vector_add(&profile->recordings);
    else if (reader->table == TABLE_EVENTS)
        copy = vector_add(&profile->events);
    else if (reader->table == TABLE_PROCESSES)
        copy = vector_add(&profile->processes);
    else if (reader->table == TABLE_THREADS)
        copy = vector_add(&profile->threads);
    else if (reader->table == TABLE_DSOS)
        copy = vector_add(&profile->dsos);
    row_copy(copy, reader->table, row, &profile->text);
}

static void read_location(void *context, const void *any_row)
{
    struct profile *profile = ((struct profile_reader *)context)->profile;
    const struct locations_row *row = any_row;
    struct location location = {
        zero_if_null(row->dso_id ? row->file_offset : row->unmapped_address), (uint32_t)row->dso_id,
        MODE_COUNT - 1};
    while (location.mode != MODE_UNKNOWN && !text_equal(cpu_mode_name(location.mode), row->mode))
        location.mode--;
    vector_push(&profile->locations, location);
    vector_push(&profile->addresses, row->address);
}

static void read_file(void *context, const void *row)
{
    struct profile_reader *reader = context;
    vector_push(&reader->file_ids,
                intern_text(&reader->profile->frames.files, ((const struct files_row *)row)->path));
}

static void read_function(void *context, const void *any_row)
{
    struct frames *frames = &((struct profile_reader *)context)->profile->frames;
    const struct functions_row *row = any_row;
    vector_push(&frames->functions,
                (struct function){(uint32_t)row->dso_id, intern_text(&frames->names, row->name),
                                  arena_strdup(&frames->linkage_names, row->linkage_name)});
}

static void end_frames_before(struct frames *frames, size_t location_id)
{
    while (frames->ends.count + 1 < location_id)
        vector_push(&frames->ends, (uint32_t)frames->all.count);
}

// Frames are stored by location, innermost first.
static void read_frame(void *context, const void *any_row)
{
    struct profile_reader *reader = context;
    struct frames *frames = &reader->profile->frames;
    const struct frames_row *row = any_row;
    reader->is_inconsistent |= (size_t)row->location_id <= frames->ends.count;
    end_frames_before(frames, (size_t)row->location_id);
    vector_push(&frames->all,
                (struct frame){(uint32_t)row->function_id,
                               row->file_id ? reader->file_ids.items[row->file_id - 1] : 0,
                               (uint32_t)zero_if_null(row->line)});
}

static void read_ending(void *context, const void *any_row)
{
    struct profile_reader *reader = context;
    const struct stack_endings_row *row = any_row;
    enum stack_ending ending = ending_from_reason(row->reason);
    vector_push(&reader->endings, (uint8_t)ending);
    if (ending == ENDING_COUNT)
        reader->is_inconsistent = true;
    else
        reader->profile->ending_remedies[ending] =
            arena_strdup(&reader->profile->text, row->remedy);
}

static void read_stack(void *context, const void *any_row)
{
    struct profile_reader *reader = context;
    struct call_tree *tree = &reader->profile->tree;
    const struct stacks_row *row = any_row;
    reader->is_inconsistent |= row->parent_id >= row->id;
    vector_push(&tree->nodes,
                (struct call_node){(uint32_t)row->parent_id, (uint32_t)row->location_id});
    vector_push(&tree->endings, reader->endings.items[row->ending_id - 1]);
}

static void read_stack_cost(void *context, const void *any_row)
{
    const struct stack_rollups_row *row = any_row;
    cost_table_add(&((struct profile_reader *)context)->profile->stack_costs,
                   (struct cost_owner){(uint32_t)row->event_id, (uint32_t)row->stack_id, 0},
                   (struct cost){(uint64_t)row->samples, (uint64_t)row->period});
}

static void read_thread_cost(void *context, const void *any_row)
{
    const struct thread_rollups_row *row = any_row;
    cost_table_add(&((struct profile_reader *)context)->profile->thread_costs,
                   (struct cost_owner){(uint32_t)row->event_id, 0, (uint32_t)row->thread_id},
                   (struct cost){(uint64_t)row->samples, (uint64_t)row->period});
}

static void read_wait_stacks(void *context, const void *row)
{
    const struct profile_reader *reader = context;
    wait_sites_note_row(reader->profile, reader->table, row);
}

static void read_diagnostic(void *context, const void *any_row)
{
    struct profile *profile = ((struct profile_reader *)context)->profile;
    const struct diagnostics_row *row = any_row;
    diagnostics_add(&profile->diagnostics, SEVERITY_NOTE, arena_strdup(&profile->text, row->kind),
                    (uint64_t)row->count, "%s", row->detail ? row->detail : "");
}

static void reader_deinit(struct profile_reader *reader)
{
    vector_deinit(&reader->file_ids);
    vector_deinit(&reader->endings);
}

static struct error *refuse_changed(const struct stored_profile *stored)
{
    return error_new("%s: another program has changed the rows of profile %" PRId64
                     ": import its recording again, with --replace",
                     store_name(stored->store), id_ranges_profile(&stored->ranges));
}

struct error *profile_read(struct profile *profile, const struct stored_profile *stored,
                           enum profile_parts parts)
{
    static const struct {
        enum table table;
        enum profile_parts part;
        row_visitor *read;
    } tables[] = {
        {TABLE_PROFILES, 0, keep_row},
        {TABLE_MERGED_RECORDINGS, PART_RECORDINGS, keep_row},
        {TABLE_EVENTS, 0, keep_row},
        {TABLE_DSOS, 0, keep_row},
        {TABLE_LOCATIONS, 0, read_location},
        {TABLE_FILES, 0, read_file},
        {TABLE_FUNCTIONS, 0, read_function},
        {TABLE_FRAMES, 0, read_frame},
        {TABLE_STACK_ENDINGS, 0, read_ending},
        {TABLE_STACKS, 0, read_stack},
        {TABLE_STACK_ROLLUPS, 0, read_stack_cost},
        {TABLE_PROCESSES, PART_THREADS, keep_row},
        {TABLE_THREADS, PART_THREADS, keep_row},
        {TABLE_THREAD_ROLLUPS, PART_THREAD_COSTS, read_thread_cost},
        {TABLE_WAIT_ROLLUPS, PART_WAIT_STACKS, read_wait_stacks},
        {TABLE_WAKEUP_ROLLUPS, PART_WAIT_STACKS, read_wait_stacks},
        {TABLE_DIAGNOSTICS, PART_DIAGNOSTICS, read_diagnostic},
    };
    *profile = (struct profile){0};
    SCOPED(reader_deinit) struct profile_reader reader = {.profile = profile};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        reader.table = tables[i].table;
        bool has_costs =
            reader.table == TABLE_STACK_ROLLUPS || reader.table == TABLE_THREAD_ROLLUPS;
        if ((parts & tables[i].part) == tables[i].part && !(has_costs && parts & PART_NO_COSTS))
            TRY(stored_profile_read(stored, reader.table, tables[i].read, &reader));
    }
    end_frames_before(&profile->frames, profile->locations.count + 1);
    cost_table_group(&profile->stack_costs);
    cost_table_group(&profile->thread_costs);
    return reader.is_inconsistent ? refuse_changed(stored) : NULL;
}

struct error *profile_read_samples(struct profile *profile, const struct stored_profile *stored,
                                   const char *relation, const char *condition)
{
    // SQLite would sort the samples to group them, which is slower than our cost table.
    bool is_grouped = store_dialect(stored->store) == DIALECT_POSTGRESQL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "SELECT event_id, stack_id, thread_id, %s FROM %s WHERE %s%s",
                  is_grouped ? "count(*), CAST(sum(period) AS BIGINT)" : "1, period", relation,
                  condition, is_grouped ? " GROUP BY 1, 2, 3" : "");
    struct query *query;
    TRY(query_start(stored->store, buffer_text(&sql), NULL, 0, &query));
    SCOPED(cost_table_deinit) struct cost_table costs = {0};
    bool is_intact = true;
    for (const struct value *row; is_intact && (row = query_next(query));) {
        struct cost_owner key;
        is_intact = stored_profile_local_id(stored, TABLE_EVENTS, &row[0], &key.event_id) &&
                    stored_profile_local_id(stored, TABLE_STACKS, &row[1], &key.stack_id) &&
                    stored_profile_local_id(stored, TABLE_THREADS, &row[2], &key.thread_id) &&
                    key.event_id;
        if (is_intact)
            cost_table_add(&costs, key,
                           (struct cost){(uint64_t)row[3].integer, (uint64_t)row[4].integer});
    }
    TRY(query_finish(query));
    profile_replace_costs(profile, &costs);
    return is_intact ? NULL : refuse_changed(stored);
}

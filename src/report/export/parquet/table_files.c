#include "report/export/parquet/table_files.h"

#include "profile/event_match.h"
#include "profile/select/detail_rows.h"
#include "profile/select/row_condition.h"
#include "profile/write.h"

void table_files_init(struct table_files *files, int64_t export_id, const char *selection,
                      FILE *const streams[TABLE_COUNT])
{
    *files = (struct table_files){export_id, selection, .zstd = ZSTD_createCCtx()};
    if (!files->zstd)
        memory_exhausted();
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (!streams[table])
            continue;
        column_list *columns = &files->columns[table];
        layout_columns(table, columns);
        parquet_writer_init(&files->writers[table], streams[table], files->zstd, columns->items,
                            columns->count);
        if (timed_table_of(table)) {
            const struct column *time = table_column(table, "time_ns");
            files->starts[table] = time ? time : table_column(table, "start_ns");
            files->ends[table] = table_column(table, "end_ns");
        }
    }
}

static int64_t shared_id(struct table_files *files, enum table table, int64_t id)
{
    if (!id)
        return SQL_NULL;
    if (table == TABLE_STACKS)
        return files->export_id + shared_code_stack(&files->code, (uint32_t)id);
    if (table == TABLE_LOCATIONS)
        return files->export_id + shared_code_location(&files->code, (uint32_t)id);
    return files->export_id + files->id_offsets[table] + id;
}

static int64_t integer_in(const void *row, const struct column *column)
{
    int64_t value;
    memcpy(&value, (const char *)row + column->offset, sizeof value);
    return value;
}

static int64_t exported_integer(struct table_files *files, const struct column *column,
                                int64_t value)
{
    switch (column->kind) {
    case COLUMN_ID:
        return files->export_id + ++files->id_counts[column->target];
    case COLUMN_PROFILE:
        return shared_id(files, TABLE_PROFILES, 1);
    case COLUMN_REFERENCE:
        return shared_id(files, column->target, value);
    case COLUMN_BOOLEAN:
        return value == SQL_NULL ? value : value != 0;
    case COLUMN_TIMESTAMP:
        return value == SQL_NULL ? value : value / 1000;
    default:
        return value;
    }
}

// When the row starts, or ends if that is not known. Whole seconds take almost no room, and their
// statistics let an engine skip other times.
static int64_t wall_second(const struct table_files *files, enum table table, const void *row)
{
    int64_t time_ns = integer_in(row, files->starts[table]);
    if (time_ns == SQL_NULL && files->ends[table])
        time_ns = integer_in(row, files->ends[table]);
    int64_t offset_ns = files->profile->header.wall_offset_ns;
    if (time_ns == SQL_NULL || offset_ns == SQL_NULL)
        return SQL_NULL;
    return (int64_t)((uint64_t)time_ns + (uint64_t)offset_ns) / 1000000000 * 1000000;
}

static void add_row(void *context, enum table table, const void *row)
{
    struct table_files *files = context;
    struct parquet_writer *writer = &files->writers[table];
    const struct table_description *description = &table_descriptions[table];
    parquet_add_integer(writer, files->export_id);
    for (const struct column *column = description->columns;
         column < description->columns + description->column_count; column++) {
        if (!layout_has_column(table, column))
            continue;
        if (column->kind == COLUMN_TEXT) {
            const char *text;
            memcpy((void *)&text, (const char *)row + column->offset, sizeof text);
            parquet_add_text(writer, text);
        } else {
            parquet_add_integer(writer, exported_integer(files, column, integer_in(row, column)));
        }
    }
    if (files->starts[table])
        parquet_add_integer(writer, wall_second(files, table, row));
    if (table == TABLE_PROFILES)
        parquet_add_text(writer, files->selection);
}

static void add_diagnostic(void *files, const void *row)
{
    add_row(files, TABLE_DIAGNOSTICS, row);
}

// An event that is not taken has no row, since it would seem to have had no samples.
static void add_events(struct table_files *files, const struct selected_profile *selected)
{
    const struct profile *profile = &selected->profile;
    bool has_default = false;
    for (size_t i = 0; i < profile->events.count; i++)
        has_default |= selected->is_event_taken[i] && profile->events.items[i].is_default;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct events_row event = profile->events.items[i];
        event.recording_count = null_if_zero((uint64_t)event.recording_count);
        event.is_default |= !has_default;
        if (selected->is_event_taken[i])
            add_row(files, TABLE_EVENTS, &event);
        else
            files->id_counts[TABLE_EVENTS]++;
    }
}

static void add_summed_costs(struct table_files *files, const struct selected_profile *selected,
                             bool is_merged)
{
    const struct profile *profile = &selected->profile;
    vector_each (entry, &profile->thread_stack_costs.entries)
        if (is_merged || (event_is_derived(&profile->events.items[entry->key.event_id - 1]) &&
                          !selected->copies_derived_samples))
            add_row(files, TABLE_THREAD_STACK_ROLLUPS,
                    &(struct thread_stack_rollups_row){.event_id = entry->key.event_id,
                                                       .thread_id = entry->key.thread_id,
                                                       .stack_id = entry->key.stack_id,
                                                       .samples = (int64_t)entry->cost.samples,
                                                       .period = (int64_t)entry->cost.period});
}

struct error *table_files_add(struct table_files *files, const struct selected_profile *selected,
                              table_set omitted)
{
    const struct profile *profile = files->profile = &selected->profile;
    bool is_merged = profile_is_merged(profile);
    memcpy(files->id_offsets, files->id_counts, sizeof files->id_offsets);
    shared_code_begin_profile(&files->code, profile);
    add_row(files, TABLE_PROFILES, &profile->header);
    add_events(files, selected);
    vector_each (process, &profile->processes)
        add_row(files, TABLE_PROCESSES, process);
    vector_each (thread, &profile->threads)
        add_row(files, TABLE_THREADS, thread);
    vector_each (dso, &profile->dsos)
        add_row(files, TABLE_DSOS, dso);
    add_summed_costs(files, selected, is_merged);
    TRY(stored_profile_read(&selected->stored, TABLE_DIAGNOSTICS, add_diagnostic, files));

    omitted |= profile_tables() | TABLE_BIT(TABLE_PROFILES) | TABLE_BIT(TABLE_THREAD_STACK_ROLLUPS);
    size_t accesses = files->writers[TABLE_SAMPLE_MEMORY].row_count;
    // Only a merged profile needs these sums, and only a memory access needs the mappings.
    table_set sums = is_merged ? 0 : table_set_with(TRAIT_SUMMED);
    table_set mappings = TABLE_BIT(TABLE_MAPPINGS);
    TRY(detail_rows_visit(selected, layout_tables() & ~(omitted | sums | mappings), add_row,
                          files));
    if (files->writers[TABLE_SAMPLE_MEMORY].row_count == accesses)
        return NULL;
    return detail_rows_visit(selected, mappings, add_row, files);
}

table_set table_files_finish(struct table_files *files)
{
    shared_code_write_stacks(&files->code, files->export_id, &files->writers[TABLE_STACKS]);
    shared_code_write_frames(&files->code, files->export_id, &files->writers[TABLE_FRAMES]);
    table_set filled = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (files->writers[table].out)
            parquet_writer_finish(&files->writers[table]);
        filled |= files->writers[table].row_count ? TABLE_BIT(table) : 0;
    }
    return filled;
}

void table_files_deinit(struct table_files *files)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        parquet_writer_deinit(&files->writers[table]);
        vector_deinit(&files->columns[table]);
    }
    shared_code_deinit(&files->code);
    ZSTD_freeCCtx(files->zstd);
}

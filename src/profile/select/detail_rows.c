// This works from the tables' descriptions, so a new table needs no code here. The kept rows get
// new ids, and references are changed to match. A row is dropped with its sample or its own stack.
#include "profile/select/detail_rows.h"

#include "base/interner.h"
#include "profile/rollups/branch_costs.h"
#include "profile/rollups/wait_rollups.h"
#include "profile/select/derived_samples.h"
#include "profile/select/stack_filter.h"
#include "profile/write.h"

struct copier {
    const struct selected_profile *selected;
    table_set written;
    table_row_visitor *visit;
    void *context;
    enum table table;
    const struct column *own_stack; // NULL if the table has none
    uint32_t *new_ids[TABLE_COUNT]; // by stored id, or 0; NULL for a table whose rows keep theirs
    uint32_t kept_count;

    VECTOR(uint32_t) sample_events; // by new id, less one
    struct interner branch_types;
    struct branch_costs branch_costs;
    range_list times;
    struct wait_rollups wait_rollups;
    int64_t summed_event_id;
};

// Changes a reference to the new id of its target. False if the row must be dropped.
static bool renumber(const struct copier *copier, const struct column *column, int64_t *id)
{
    if (column->target == TABLE_EVENTS)
        return !*id || copier->selected->is_event_taken[*id - 1];
    if (column->target == TABLE_STACKS) {
        uint32_t stack_id = copier->selected->stack_ids[*id];
        // A call of a hidden function would pass for a call of its caller.
        if (copier->table == TABLE_CALLS && stack_id != *id)
            return false;
        // --focus and --ignore are not about a second stack, such as a waker's.
        if (stack_id != STACK_DROPPED)
            *id = stack_id;
        return stack_id != STACK_DROPPED || column != copier->own_stack;
    }
    if (!*id || !copier->new_ids[column->target])
        return true;
    *id = copier->new_ids[column->target][*id];
    return *id || column->target != TABLE_SAMPLES || timed_table_of(copier->table);
}

static void add_up_branches(struct copier *copier, const void *row)
{
    if (copier->table == TABLE_SAMPLES)
        vector_push(&copier->sample_events, (uint32_t)((const struct samples_row *)row)->event_id);
    if (copier->table != TABLE_BRANCHES)
        return;
    struct branches_row branch = *(const struct branches_row *)row;
    branch.type = interner_keep(&copier->branch_types, branch.type);
    branch_costs_add(&copier->branch_costs, copier->sample_events.items[branch.sample_id - 1],
                     &branch);
}

static void keep_row(void *context, const void *row)
{
    struct copier *copier = context;
    if (copier->table == TABLE_OFF_CPU_INTERVALS)
        wait_rollups_add_wait(&copier->wait_rollups, row);
    else if (copier->table == TABLE_WAKEUPS)
        wait_rollups_add_wakeup(&copier->wait_rollups, row);
    else if (copier->table == TABLE_SYSCALLS)
        wait_rollups_add_syscall(&copier->wait_rollups, row);
    if (copier->written & TABLE_BIT(copier->table))
        copier->visit(copier->context, copier->table, row);
}

// A wait is cut to the selected times. Its delay on the run queue is not: that counts in full if
// the wait starts in those times.
static void keep_wait(struct copier *copier, struct off_cpu_intervals_row *wait)
{
    bool is_of_version_1 = wait->is_before_samples == SQL_NULL; // which paired no wake-ups
    wait_complete(wait, copier->selected->profile.header.start_ns);
    size_t count = vector_count_up_to(&copier->times, first, (uint64_t)wait->start_ns);
    bool starts_there = count && (uint64_t)wait->start_ns <= copier->times.items[count - 1].last;
    if (starts_there)
        wait_rollups_add_delay(&copier->wait_rollups, wait);
    if (starts_there && !is_of_version_1)
        wait_rollups_add_unwoken(&copier->wait_rollups, wait);
    wait_visit_parts(wait, &copier->times, keep_row, copier);
}

static void copy_row(void *context, const void *stored)
{
    struct copier *copier = context;
    const struct table_description *description = &table_descriptions[copier->table];
    int64_t row[MAX_COLUMNS];
    memcpy(row, stored, description->column_count * sizeof *row);
    for (const struct column *column = description->columns;
         column < description->columns + description->column_count; column++)
        if (column->kind == COLUMN_REFERENCE &&
            !renumber(copier, column, &row[column->offset / sizeof *row]))
            return;
    if (copier->new_ids[copier->table])
        copier->new_ids[copier->table][row[0]] = ++copier->kept_count;
    if (copier->written & TABLE_BIT(TABLE_BRANCH_ROLLUPS))
        add_up_branches(copier, row);
    if (wait_rollups_sources(WAIT_ROLLUP_TABLES) & TABLE_BIT(copier->table))
        wait_rollups_keep_text(&copier->wait_rollups, copier->table, row);
    if (copier->table == TABLE_OFF_CPU_INTERVALS) {
        struct off_cpu_intervals_row wait;
        memcpy(&wait, row, sizeof wait);
        keep_wait(copier, &wait);
    } else {
        keep_row(copier, row);
    }
}

static struct error *copy_table(struct copier *copier, enum table table)
{
    const struct stored_profile *stored = &copier->selected->stored;
    copier->table = table;
    copier->own_stack = table_column(table, "stack_id");
    copier->kept_count = 0;
    if (table_has_ids(table))
        copier->new_ids[table] = xcalloc((size_t)stored->ranges.count[table] + 1, sizeof(uint32_t));
    TRY(selected_rows_read(copier->selected, table, copy_row, copier));
    if (table == TABLE_SAMPLES && copier->selected->copies_derived_samples)
        TRY(derived_samples_read(copier->selected, copy_row, copier));
    return NULL;
}

// Adds the tables that these are worked out from, or whose rows they extend.
static table_set with_their_samples(table_set tables)
{
    tables |= wait_rollups_sources(tables);
    if (tables & TABLE_BIT(TABLE_BRANCH_ROLLUPS))
        tables |= TABLE_BIT(TABLE_BRANCHES);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (tables & TABLE_BIT(table) && table_column(table, "sample_id") && !timed_table_of(table))
            tables |= TABLE_BIT(TABLE_SAMPLES);
    return tables;
}

static void add_summed_waits(void *context, const struct samples_row *sample)
{
    struct copier *copier = context;
    if (sample->event_id == copier->summed_event_id)
        wait_rollups_add_sum(&copier->wait_rollups, sample);
}

static void copier_deinit(struct copier *copier)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        free(copier->new_ids[table]);
    vector_deinit(&copier->sample_events);
    interner_deinit(&copier->branch_types);
    branch_costs_deinit(&copier->branch_costs);
    range_list_deinit(&copier->times);
    wait_rollups_deinit(&copier->wait_rollups);
}

static struct error *copy_tables(struct copier *copier, table_set tables)
{
    copier->times = narrowing_times(copier->selected->narrowing, &copier->selected->profile);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (tables & TABLE_BIT(table))
            TRY(copy_table(copier, table));
    return NULL;
}

struct error *detail_rows_visit(const struct selected_profile *selected, table_set tables,
                                table_row_visitor *visit, void *context)
{
    SCOPED(copier_deinit) struct copier copier = {selected, tables, visit, .context = context};
    return copy_tables(&copier, with_their_samples(tables));
}

static void add_to_load(void *load, enum table table, const void *row)
{
    load_add_row(load, table, row);
}

struct error *detail_rows_copy(struct selected_profile *selected, table_set tables,
                               struct load *load)
{
    SCOPED(copier_deinit) struct copier copier = {selected, tables, add_to_load, .context = load};
    table_set others = WAIT_ROLLUP_TABLES | profile_tables() | TABLE_BIT(TABLE_PROFILES) |
                       TABLE_BIT(TABLE_ID_RANGES) | TABLE_BIT(TABLE_BRANCH_ROLLUPS);
    TRY(copy_tables(&copier, with_their_samples(tables) & ~others));
    branch_costs_write(&copier.branch_costs, load);
    copier.summed_event_id = wait_rollups_summed_event(&selected->profile, &selected->stored);
    if (copier.summed_event_id && tables & TABLE_BIT(TABLE_WAIT_ROLLUPS))
        TRY(detail_rows_read_samples(selected, add_summed_waits, &copier));
    wait_rollups_write(&copier.wait_rollups, tables, &selected->profile, load);
    return NULL;
}

struct sample_reader {
    const struct selected_profile *selected;
    sample_visitor *visit;
    void *context;
};

static void read_sample(void *context, const void *row)
{
    const struct sample_reader *reader = context;
    struct samples_row sample = *(const struct samples_row *)row;
    sample.stack_id = reader->selected->stack_ids[sample.stack_id];
    if (sample.stack_id != STACK_DROPPED && reader->selected->is_event_taken[sample.event_id - 1])
        reader->visit(reader->context, &sample);
}

struct error *detail_rows_read_samples(const struct selected_profile *selected,
                                       sample_visitor *visit, void *context)
{
    struct sample_reader reader = {selected, visit, context};
    TRY(selected_rows_read(selected, TABLE_SAMPLES, read_sample, &reader));
    return derived_samples_read(selected, read_sample, &reader);
}

// The tables' descriptions drive this, so a new table needs no code here. Rows are numbered anew as
// they are kept, and references follow them. A row goes if its sample or its own stack went.
#include "profile/select/detail_rows.h"

#include "base/interner.h"
#include "profile/branch_costs.h"
#include "profile/select/row_condition.h"
#include "profile/select/stack_filter.h"
#include "profile/write.h"

#include <inttypes.h>

struct copier {
    const struct selected_profile *selected;
    table_set written;
    struct load *load;
    enum table table;
    const struct column *own_stack; // NULL if the table has none
    uint32_t *new_ids[TABLE_COUNT]; // by stored id, or 0; NULL for a table whose rows keep theirs
    uint32_t kept_count;
    uint64_t timed_count;

    VECTOR(uint32_t) sample_events; // by new id, less one
    struct interner branch_types;
    struct branch_costs branch_costs;
};

// False if the row must go.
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
    if (copier->written & TABLE_BIT(copier->table))
        load_add_row(copier->load, copier->table, row);
}

static void write_condition(const struct selected_profile *selected,
                            const struct timed_table *timed, struct buffer *sql)
{
    row_condition_append(sql, selected->narrowing, timed, &selected->profile, &selected->stored);
    if (!selected->narrowing->conditions.count)
        return;
    buffer_printf(sql, " AND id IN (SELECT %s FROM %s WHERE profile_id = %" PRId64, timed->view_id,
                  timed->view, id_ranges_profile(&selected->stored.ranges));
    row_condition_append_where(sql, selected->narrowing);
    buffer_append_char(sql, ')');
}

static struct error *copy_table(struct copier *copier, enum table table)
{
    const struct stored_profile *stored = &copier->selected->stored;
    const struct timed_table *timed = timed_table_of(table);
    copier->table = table;
    copier->own_stack = table_column(table, "stack_id");
    copier->kept_count = 0;
    if (table_has_ids(table))
        copier->new_ids[table] = xcalloc((size_t)stored->ranges.count[table] + 1, sizeof(uint32_t));
    SCOPED(buffer_deinit) struct buffer condition = {0};
    if (timed)
        write_condition(copier->selected, timed, &condition);
    TRY(stored_profile_read_where(stored, table, buffer_text(&condition), copy_row, copier));
    copier->timed_count += timed ? copier->kept_count : 0;
    return NULL;
}

// The tables, and those whose rows decide which of theirs are kept.
static table_set with_their_samples(table_set tables)
{
    if (tables & TABLE_BIT(TABLE_BRANCH_ROLLUPS))
        tables |= TABLE_BIT(TABLE_BRANCHES);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (tables & TABLE_BIT(table) && table_column(table, "sample_id") && !timed_table_of(table))
            tables |= TABLE_BIT(TABLE_SAMPLES);
    return tables;
}

static void copier_deinit(struct copier *copier)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        free(copier->new_ids[table]);
    vector_deinit(&copier->sample_events);
    interner_deinit(&copier->branch_types);
    branch_costs_deinit(&copier->branch_costs);
}

struct error *detail_rows_copy(const struct selected_profile *selected, table_set tables,
                               struct load *load, uint64_t *row_count)
{
    SCOPED(copier_deinit) struct copier copier = {selected, tables, .load = load};
    table_set others = profile_tables() | TABLE_BIT(TABLE_PROFILES) | TABLE_BIT(TABLE_ID_RANGES) |
                       TABLE_BIT(TABLE_BRANCH_ROLLUPS);
    table_set copied = with_their_samples(tables) & ~others;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (copied & TABLE_BIT(table))
            TRY(copy_table(&copier, table));
    branch_costs_write(&copier.branch_costs, load);
    *row_count += copier.timed_count;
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
    SCOPED(buffer_deinit) struct buffer condition = {0};
    write_condition(selected, timed_table_of(TABLE_SAMPLES), &condition);
    return stored_profile_read_where(&selected->stored, TABLE_SAMPLES, buffer_text(&condition),
                                     read_sample,
                                     &(struct sample_reader){selected, visit, context});
}

#include "report/query/readable_rows.h"

#include "base/text.h"
#include "profile/profile.h"

#include <math.h>

static size_t find_column(const struct query *query, const char *name)
{
    for (size_t i = 0; i < query_column_count(query); i++)
        if (strcmp(query_column_name(query, i), name) == 0)
            return i;
    return SIZE_MAX;
}

// The binary of top_function is top_dso, and that of caller is caller_dso, or else dso.
static size_t find_dso_of(const struct query *query, const char *name)
{
    SCOPED(buffer_deinit) struct buffer dso = {0};
    if (text_ends_with(name, "function")) {
        buffer_printf(&dso, "%.*sdso", (int)(strlen(name) - strlen("function")), name);
        return find_column(query, buffer_text(&dso));
    }
    if (!text_equal(name, "caller") && !text_equal(name, "callee"))
        return SIZE_MAX;
    buffer_printf(&dso, "%s_dso", name);
    return find_column(query, buffer_text(&dso));
}

static void add_column(struct readable_rows *rows, const struct query *query, size_t index,
                       const char *unit)
{
    const char *name = query_column_name(query, index);
    size_t length = strlen(name);
    struct readable_column column = {
        index, find_dso_of(query, name),
        text_equal(name, "started_at") ? find_column(query, "started_at_is_exact") : SIZE_MAX,
        .is_dso = text_equal(name, "dso")};
    SCOPED(buffer_deinit) struct buffer heading = {0};
    if (text_ends_with(name, "period")) {
        column.ns_per_count = text_equal(unit, "nanoseconds");
        buffer_printf(&heading, "%.*s%s", (int)(length - strlen("period")), name,
                      column.ns_per_count > 0 ? "time" : unit);
    } else if (text_ends_with(name, "_ns") || text_ends_with(name, "_ms")) {
        column.ns_per_count = text_ends_with(name, "_ns") ? 1 : 1e6;
        buffer_append(&heading, name, length - strlen("_ns"));
    } else {
        buffer_append_text(&heading, name);
    }
    text_table_add_column(rows->table, buffer_text(&heading), column.ns_per_count > 0);
    vector_push(&rows->columns, column);
}

static bool is_left_out(const char *name)
{
    static const char *const names[] = {
        "unit",      "total_samples", "top_dso",          "dso_is_shared",
        "cost_kind", "measure",       "share_change_pct", "share_margin_pct"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, names[i]))
            return true;
    return false;
}

// The column share_NAME, if there is one, or else the column itself.
static size_t find_share_of(const struct query *query, size_t index)
{
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "share_%s", query_column_name(query, index));
    size_t share = find_column(query, buffer_text(&name));
    return share == SIZE_MAX ? index : share;
}

void readable_rows_init(struct readable_rows *rows, struct text_table *table,
                        const struct query *query, const struct value *first_row, const char *unit)
{
    size_t measure = find_column(query, "measure");
    bool of_shares =
        first_row && measure != SIZE_MAX && text_equal(first_row[measure].text, "share");
    *rows = (struct readable_rows){.table = table, .samples_index = find_column(query, "samples")};
    table->favours_text = true;
    size_t count = query_column_count(query), lead = 0;
    for (; lead < count && text_ends_with(query_column_name(query, lead), "pct"); lead++)
        add_column(rows, query, lead, unit);
    // Costs stand beside their shares, where long names cannot push them off the screen.
    for (size_t i = lead; lead && i < count; i++)
        if (text_ends_with(query_column_name(query, i), "period"))
            add_column(rows, query, i, unit);
    for (size_t i = lead; i < count; i++) {
        const char *name = query_column_name(query, i);
        if (!((lead || of_shares) && text_ends_with(name, "period")) && !is_left_out(name))
            add_column(rows, query, of_shares ? find_share_of(query, i) : i, unit);
    }
    vector_reserve(&rows->row, rows->columns.count);
}

// With about four digits, and units of one width so that the numbers line up.
static void append_time(struct buffer *out, double ns)
{
    bool in_seconds = fabs(ns) >= 1e9;
    double count = ns / (in_seconds ? 1e9 : 1e6);
    int decimals = fabs(count) >= 100 || count == 0 ? 1
                   : fabs(count) >= 1               ? 2
                   : fabs(count) >= 0.01            ? 3
                                                    : 6;
    buffer_printf(out, "%.*f %s", decimals, count, in_seconds ? "s " : "ms");
}

// A row without samples, such as an idle stretch of a timeline, is about no code at all.
static bool is_idle(const struct readable_rows *rows, const struct value *row)
{
    return rows->samples_index != SIZE_MAX && row[rows->samples_index].type == VALUE_INTEGER &&
           !row[rows->samples_index].integer;
}

void readable_rows_add(struct readable_rows *rows, const struct value *row)
{
    SCOPED(arena_deinit) struct arena texts = {0};
    SCOPED(buffer_deinit) struct buffer text = {0};
    rows->row.count = 0;
    vector_each (column, &rows->columns) {
        struct value value = row[column->index];
        const struct value *dso = column->dso_index == SIZE_MAX ? NULL : &row[column->dso_index];
        text.size = 0;
        if (column->ns_per_count > 0 && (value.type == VALUE_INTEGER || value.type == VALUE_REAL)) {
            append_time(&text, column->ns_per_count *
                                   (value.type == VALUE_REAL ? value.real : (double)value.integer));
            value = text_value(arena_strdup(&texts, buffer_text(&text)));
        } else if (value.type == VALUE_TEXT && column->exact_index != SIZE_MAX &&
                   !row[column->exact_index].integer) {
            buffer_printf(&text, "~%s", value.text);
            value = text_value(arena_strdup(&texts, buffer_text(&text)));
        } else if (value.type == VALUE_NULL && (dso || column->is_dso) && !is_idle(rows, row)) {
            value = text_value(arena_strdup(
                &texts,
                unnamed_code_name(dso && dso->type == VALUE_TEXT ? dso->text : NULL, &text)));
        }
        vector_push(&rows->row, value);
    }
    text_table_add_row(rows->table, rows->row.items);
}

void readable_rows_deinit(struct readable_rows *rows)
{
    vector_deinit(&rows->columns);
    vector_deinit(&rows->row);
}

#include "report/query/named_query.h"

#include "base/embed.h"

#include <assert.h>

EMBED_TEXT(top_functions_sql, "sql/top-functions.sql");
EMBED_TEXT(top_lines_sql, "sql/top-lines.sql");
EMBED_TEXT(top_dsos_sql, "sql/top-dsos.sql");
EMBED_TEXT(top_threads_sql, "sql/top-threads.sql");
EMBED_TEXT(callers_sql, "sql/callers.sql");
EMBED_TEXT(callees_sql, "sql/callees.sql");
EMBED_TEXT(hot_paths_sql, "sql/hot-paths.sql");
EMBED_TEXT(inlined_sql, "sql/inlined.sql");
EMBED_TEXT(timeline_sql, "sql/timeline.sql");
EMBED_TEXT(off_cpu_sql, "sql/off-cpu.sql");
EMBED_TEXT(branches_sql, "sql/branches.sql");
EMBED_TEXT(memory_sql, "sql/memory.sql");
EMBED_TEXT(quality_sql, "sql/quality.sql");
EMBED_TEXT(diff_sql, "sql/diff.sql");
EMBED_TEXT(trend_sql, "sql/trend.sql");

static const char needs_calls[] = "there are no such calls, or perf record ran without -g";

const struct named_query named_queries[] = {
    {"top-functions", .sql = top_functions_sql},
    {"top-lines", .sql = top_lines_sql},
    {"top-dsos", .sql = top_dsos_sql},
    {"top-threads", .sql = top_threads_sql},
    {"callers", callers_sql, .when_empty = needs_calls},
    {"callees", callees_sql, .when_empty = needs_calls},
    {"hot-paths", .sql = hot_paths_sql},
    {"inlined", inlined_sql,
     .when_empty = "no inlined code was sampled, or it has no debug information"},
    {"timeline", timeline_sql, .when_empty = "a timeline needs samples with times"},
    {"off-cpu", off_cpu_sql, .when_empty = "waits need perf record --switch-events"},
    {"branches", branches_sql, .when_empty = "branches need perf record -b"},
    {"memory", memory_sql, .when_empty = "accesses need perf mem record or perf record -d"},
    {"quality", .sql = quality_sql},
    {"diff", .sql = diff_sql},
    {"trend", trend_sql, "no chosen profile has that label", .defaults_to_all = true},
    {0},
};

// A part of a query's text. `start` is NULL if there is no such part.
struct part {
    const char *start, *end;
};

const struct named_query *named_query_find(const char *name)
{
    for (const struct named_query *named = named_queries; named->name; named++)
        if (strcmp(named->name, name) == 0)
            return named;
    return NULL;
}

// The body of a common table expression.
static struct part find_table(const char *sql, const char *name)
{
    SCOPED(buffer_deinit) struct buffer head = {0};
    buffer_printf(&head, "\n%s AS (", name);
    const char *start = strstr(sql, buffer_text(&head));
    return start ? (struct part){start + head.size, strstr(start, "\n)")} : (struct part){0};
}

// A parameter's default value.
static struct part find_parameter(const char *sql, const char *name)
{
    struct part table = find_table(sql, "params");
    SCOPED(buffer_deinit) struct buffer tail = {0};
    buffer_printf(&tail, " AS %s", name);
    const char *end = table.start ? strstr(table.start, buffer_text(&tail)) : NULL;
    if (!end || end > table.end)
        return (struct part){0};
    return (struct part){memrchr(sql, '\n', (size_t)(end - sql)), end};
}

bool named_query_has_table(const struct named_query *named, const char *name)
{
    return find_table(named->sql, name).start != NULL;
}

bool named_query_has_parameter(const struct named_query *named, const char *name)
{
    return find_parameter(named->sql, name).start != NULL;
}

// Leaves `replacement` empty.
static void replace(struct buffer *sql, struct part part, struct buffer *replacement)
{
    assert(part.start && part.end);
    buffer_append_text(replacement, part.end);
    sql->size = (size_t)(part.start - sql->bytes);
    buffer_append(sql, replacement->bytes, replacement->size);
    replacement->size = 0;
}

static void replace_choice(struct buffer *sql, const struct selection *selection, enum side side)
{
    bool of_profiles = selection->request->ignores_events;
    const char *name = side == SIDE_BASE ? "base" : of_profiles ? "chosen_profiles" : "chosen";
    SCOPED(buffer_deinit) struct buffer body = {0};
    buffer_printf(&body, "SELECT * FROM %s WHERE id IN (", of_profiles ? "profiles" : "events");
    selection_append_ids(selection, side, &body);
    buffer_append_char(&body, ')');
    replace(sql, find_table(buffer_text(sql), name), &body);

    // PostgreSQL pushes a list of ids into a view, but not always a subquery.
    SCOPED(buffer_deinit) struct buffer ids = {0};
    buffer_printf(&ids, "(SELECT id FROM %s)", name);
    for (const char *use; (use = strstr(buffer_text(sql), buffer_text(&ids)));) {
        selection_append_ids(selection, side, &body);
        replace(sql, (struct part){use + 1, use + ids.size - 1}, &body);
    }
}

struct error *named_query_start(const struct named_query *named, struct store *store,
                                const struct selection *selection,
                                const struct query_setting *settings, size_t setting_count,
                                struct query **query)
{
    static const char *const type_names[] = {
        [VALUE_INTEGER] = "BIGINT", [VALUE_REAL] = "DOUBLE PRECISION", [VALUE_TEXT] = "TEXT"};
    SCOPED(buffer_deinit) struct buffer sql = {0};
    SCOPED(buffer_deinit) struct buffer placeholder = {0};
    buffer_append_text(&sql, named->sql);
    replace_choice(&sql, selection, SIDE_CHOSEN);
    if (selection->request->compares)
        replace_choice(&sql, selection, SIDE_BASE);

    struct value *values = xcalloc(setting_count + 1, sizeof *values);
    for (size_t i = 0; i < setting_count; i++) {
        values[i] = settings[i].value;
        buffer_printf(&placeholder, "\nCAST($%zu AS %s)", i + 1, type_names[values[i].type]);
        replace(&sql, find_parameter(buffer_text(&sql), settings[i].name), &placeholder);
    }
    struct error *error = query_start(store, buffer_text(&sql), values, setting_count, query);
    free(values);
    return error;
}

// Lists the names that equal `name`, or else contain it, costliest first.
static struct error *list_names(struct store *store, const struct selection *selection,
                                const char *kind, const char *name, bool is_exact,
                                struct buffer *names)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(
        &sql, "SELECT name FROM (SELECT %s AS name, total_period FROM %s_costs WHERE event_id IN ",
        kind, kind);
    selection_append_all_ids(selection, &sql);
    buffer_printf(&sql, ") costs WHERE %s GROUP BY name ORDER BY sum(total_period) DESC LIMIT 5",
                  is_exact ? "name = $1" : "replace(lower(name), lower($1), '') <> lower(name)");
    struct query *query;
    TRY(query_start(store, buffer_text(&sql), &(struct value){VALUE_TEXT, .text = name}, 1,
                    &query));
    for (const struct value *row; (row = query_next(query));)
        if (row->type == VALUE_TEXT)
            buffer_printf(names, "%s'%s'", names->size ? ", " : "", row->text);
    return query_finish(query);
}

struct error *named_query_check_name(struct store *store, const struct selection *selection,
                                     const char *kind, const char *name)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    TRY(list_names(store, selection, kind, name, true, &names));
    if (names.size)
        return NULL;
    TRY(list_names(store, selection, kind, name, false, &names));
    return error_new("no sample has a %s named '%s'%s%s", kind, name,
                     names.size ? "; similar names: " : "", buffer_text(&names));
}

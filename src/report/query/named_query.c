#include "report/query/named_query.h"

const struct named_query named_queries[] = {
#include "generated/queries.inc"
    {0},
};

const struct named_query *named_query_find(const char *name)
{
    for (const struct named_query *named = named_queries; named->name; named++)
        if (strcmp(named->name, name) == 0)
            return named;
    return NULL;
}

bool named_query_has_parameter(const struct named_query *named, const char *name)
{
    for (const struct query_parameter *parameter = named->parameters; parameter->name; parameter++)
        if (strcmp(parameter->name, name) == 0)
            return true;
    return false;
}

static void append_parameter(struct buffer *sql, const struct query_parameter *parameter,
                             const struct query_setting *settings, size_t setting_count)
{
    static const char *const type_names[] = {
        [VALUE_INTEGER] = "BIGINT", [VALUE_REAL] = "DOUBLE PRECISION", [VALUE_TEXT] = "TEXT"};
    size_t i = 0;
    while (i < setting_count && strcmp(settings[i].name, parameter->name) != 0)
        i++;
    if (i < setting_count)
        buffer_printf(sql, "CAST($%zu AS %s)", i + 1, type_names[settings[i].value.type]);
    else
        buffer_append_text(sql, parameter->default_sql);
    buffer_printf(sql, " AS %s", parameter->name);
}

static void append_choice(struct buffer *sql, const char *name, const struct selection *selection,
                          enum side side)
{
    buffer_printf(sql, "%s AS (SELECT * FROM %s WHERE id IN (", name,
                  selection->request->ignores_events ? "profiles" : "events");
    selection_append_ids(selection, side, sql);
    buffer_append_text(sql, "))");
}

struct error *named_query_start(const struct named_query *named, struct scope *scope,
                                const struct query_setting *settings, size_t setting_count,
                                struct query **query)
{
    TRY(scope_prepare_query(scope, named->tables, named->format_version));
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "WITH RECURSIVE ");
    for (const struct query_parameter *parameter = named->parameters; parameter->name;
         parameter++) {
        buffer_append_text(&sql, parameter == named->parameters ? "params AS (SELECT " : ", ");
        append_parameter(&sql, parameter, settings, setting_count);
        buffer_append_text(&sql, parameter[1].name ? "" : "), ");
    }
    append_choice(&sql, named->ignores_events ? "chosen_profiles" : "chosen", &scope->selection,
                  SIDE_CHOSEN);
    if (named->compares)
        append_choice(&sql, ", base", &scope->selection, SIDE_BASE);
    buffer_append_text(&sql, named->body);

    struct value *values = xcalloc(setting_count, sizeof *values);
    for (size_t i = 0; i < setting_count; i++)
        values[i] = settings[i].value;
    struct error *error =
        query_start(scope->store, buffer_text(&sql), values, setting_count, query);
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

struct error *named_query_check_name(const struct scope *scope, const char *kind, const char *name)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    TRY(list_names(scope->store, &scope->selection, kind, name, true, &names));
    if (names.size)
        return NULL;
    TRY(list_names(scope->store, &scope->selection, kind, name, false, &names));
    return error_new("no sample has a %s named '%s'%s%s", kind, name,
                     names.size ? "; similar names: " : "", buffer_text(&names));
}

#include "report/query/named_query.h"

#include "report/selection/subjects.h"

static const char function_parameter[] = "function_name";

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

// Their values follow the settings'. With no name the one row is NULL.
static void append_subjects(struct buffer *sql, size_t name_count, size_t setting_count)
{
    buffer_append_text(sql, ", subjects(name) AS (VALUES ");
    for (size_t i = 0; i < name_count; i++)
        buffer_printf(sql, "%s(CAST($%zu AS TEXT))", i ? ", " : "", setting_count + i + 1);
    buffer_append_text(sql, name_count ? ")" : "(CAST(NULL AS TEXT)))");
}

struct error *named_query_start(const struct named_query *named, struct scope *scope,
                                const struct query_setting *settings, size_t setting_count,
                                struct query **query)
{
    SCOPED(interner_deinit) struct interner functions = {0};
    for (size_t i = 0; i < setting_count; i++)
        if (strcmp(settings[i].name, function_parameter) == 0)
            TRY(subjects_find_functions(scope, settings[i].value.text, &functions));
    size_t name_count = functions.strings.count;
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
    if (named_query_has_parameter(named, function_parameter))
        append_subjects(&sql, name_count, setting_count);
    buffer_append_text(&sql, named->body);

    struct value *values = xcalloc(setting_count + name_count, sizeof *values);
    for (size_t i = 0; i < setting_count; i++)
        values[i] = settings[i].value;
    for (size_t i = 0; i < name_count; i++)
        values[setting_count + i] = text_value(functions.strings.items[i].bytes);
    struct error *error =
        query_start(scope->store, buffer_text(&sql), values, setting_count + name_count, query);
    free(values);
    return error;
}

#include "report/selection/subjects.h"

#include "base/text.h"

enum {
    MAX_SUGGESTIONS = 5
};

static const char fold_separator[] = " | ";

// The text after the bracket that `text` starts with, or NULL if that is never closed.
static const char *skip_brackets(const char *text)
{
    int open = (unsigned char)*text, close = open == '<' ? '>' : open == '(' ? ')' : ']';
    for (int depth = 0; *text; text++) {
        depth += (*text == open) - (*text == close);
        if (!depth)
            return text + 1;
    }
    return NULL;
}

static bool matches_from_start(const char *wanted, const char *name)
{
    while (name && *wanted) {
        if (*wanted == *name)
            wanted++, name++;
        else
            name = *name == '<' || *name == '[' ? skip_brackets(name) : NULL;
    }
    while (name && (*name == '<' || *name == '['))
        name = skip_brackets(name);
    if (!name || !*name || text_starts_with(name, fold_separator))
        return name;
    // What may follow is parameters, or a file or number in parentheses. But a function that is
    // local to this one, such as f(int)::g, does not match.
    name += *name == ' ';
    name = *name == '(' ? skip_brackets(name) : NULL;
    return name && (!*name || *name == ' ') && !text_starts_with(name, " const::");
}

bool function_name_matches(const char *wanted, const char *name)
{
    while (!matches_from_start(wanted, name)) {
        if (!(name = strstr(name, fold_separator)))
            return false;
        name += strlen(fold_separator);
    }
    return true;
}

// Starts a query for the "function" or "dso" names that meet the condition, costliest first.
static struct error *start_names(const struct scope *scope, const char *kind, const char *condition,
                                 const char *parameter, struct query **query)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql,
                  "SELECT name FROM (SELECT %s AS name, total_period FROM %s_costs WHERE %s_id IN ",
                  kind, kind, scope->selection.request->ignores_events ? "profile" : "event");
    selection_append_all_ids(&scope->selection, &sql);
    buffer_printf(&sql, ") costs WHERE %s GROUP BY name ORDER BY sum(total_period) DESC, name",
                  condition);
    return query_start(scope->store, buffer_text(&sql),
                       &(struct value){VALUE_TEXT, .text = parameter}, 1, query);
}

static struct error *refuse_name(const struct scope *scope, const char *kind, const char *wanted)
{
    struct query *query;
    TRY(start_names(scope, kind, "replace(lower(name), lower($1), '') <> lower(name)", wanted,
                    &query));
    SCOPED(buffer_deinit) struct buffer names = {0};
    const struct value *row;
    for (size_t count = 0; count < MAX_SUGGESTIONS && (row = query_next(query)); count++)
        buffer_printf(&names, "%s'%s'", count ? ", " : "; similar names: ", row->text);
    TRY(query_finish(query));
    return error_new("no sample has a %s named '%s'%s", kind, wanted, buffer_text(&names));
}

struct error *subjects_find_functions(const struct scope *scope, const char *wanted,
                                      struct interner *names)
{
    // SQL only narrows the search: any match contains the last part of the name unchanged.
    const char *colon = strrchr(wanted, ':');
    struct query *query;
    TRY(start_names(scope, "function", "replace(name, $1, '') <> name",
                    colon && colon[1] ? colon + 1 : wanted, &query));
    for (const struct value *row; (row = query_next(query));)
        if (function_name_matches(wanted, row->text))
            intern_text(names, row->text);
    TRY(query_finish(query));
    return names->strings.count ? NULL : refuse_name(scope, "function", wanted);
}

struct error *subjects_check_dso(const struct scope *scope, const char *wanted)
{
    struct query *query;
    TRY(start_names(scope, "dso", "name = $1", wanted, &query));
    bool is_known = query_next(query);
    TRY(query_finish(query));
    return is_known ? NULL : refuse_name(scope, "dso", wanted);
}

#include "cli/options/query_settings.h"

// A value name that lists words with | between them allows just those.
const struct option_spec query_setting_specs[] = {
    {"limit", 'n', "N", "the most rows, or 0 for all (default: 20 in a table, else all)"},
    {"function", 0, "NAME", "the function to ask about; template arguments may be left out"},
    {"dso", 0, "NAME", "only this binary, such as libc.so.6"},
    {"sort", 0, "self|total", "the cost to rank by"},
    {"cost", 0, "self|total", "diff: the cost to compare (default: self)"},
    {"measure", 0, "both|cost|share", "diff: what must have changed (default: both)"},
    {"threshold", 0, "PERCENT", "diff: the least change that counts (default: 5)"},
    {"over", 0, "KEY", "trend: a row for each value of this label, not for each profile"},
    {"interval", 0, "SECONDS", "timeline: the time that a row covers"},
    {0},
};

// In the order of the options.
static const struct parameter {
    const char *name;
    enum value_type type;
} parameters[] = {
    {"row_limit", VALUE_INTEGER},      {"function_name", VALUE_TEXT}, {"dso_name", VALUE_TEXT},
    {"sort_by", VALUE_TEXT},           {"cost_kind", VALUE_TEXT},     {"measure", VALUE_TEXT},
    {"threshold_percent", VALUE_REAL}, {"label_key", VALUE_TEXT},     {"interval_s", VALUE_REAL},
};
_Static_assert(COUNT_OF(parameters) == COUNT_OF(query_setting_specs) - 1, "one for each option");
_Static_assert(COUNT_OF(parameters) <= MAX_SETTINGS, "room for all");

static bool is_among(const char *word, const char *choices)
{
    for (size_t length;; choices += length + 1) {
        length = strcspn(choices, "|");
        if (length == strlen(word) && strncmp(word, choices, length) == 0)
            return true;
        if (!choices[length])
            return false;
    }
}

static struct error *parse_value(const struct arguments *arguments, const struct option_spec *spec,
                                 struct value *value)
{
    static const double most = 1e9;
    const char *text = arguments_value(arguments, spec->name);
    if (value->type == VALUE_INTEGER)
        return arguments_integer(arguments, spec->name, 0, INT64_MAX, &value->integer);
    if (value->type == VALUE_REAL) {
        char *end;
        value->real = strtod(text, &end);
        if (end == text || *end || !(value->real >= 0 && value->real <= most))
            return error_new("--%s takes a number from 0 to %.0f, not '%s'", spec->name, most,
                             text);
        return NULL;
    }
    value->text = text;
    if (strchr(spec->value_name, '|') && !is_among(text, spec->value_name))
        return error_new("--%s takes %s, not '%s'", spec->name, spec->value_name, text);
    return NULL;
}

struct error *query_settings_parse(struct query_settings *settings, const struct named_query *named,
                                   const struct arguments *arguments, bool for_people)
{
    int64_t limit = 0;
    TRY(arguments_integer(arguments, "limit", 0, INT64_MAX, &limit));
    *settings = (struct query_settings){.dso = arguments_value(arguments, "dso"),
                                        .most_rows = (size_t)limit};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const struct option_spec *spec = &query_setting_specs[i];
        bool is_given = arguments_has(arguments, spec->name);
        bool is_limit = parameters[i].type == VALUE_INTEGER;
        if (!named_query_has_parameter(named, parameters[i].name)) {
            if (is_given && !is_limit)
                return error_new("%s takes no --%s", named->name, spec->name);
            continue;
        }
        struct value value = {.type = parameters[i].type};
        if (is_given) {
            TRY(parse_value(arguments, spec, &value));
        } else if (is_limit) {
            settings->is_limit_implied = for_people;
            value.integer = for_people ? DEFAULT_ROW_LIMIT : 0;
        } else {
            continue;
        }
        if (is_limit && !value.integer)
            value.integer = INT64_MAX;
        settings->items[settings->count++] = (struct query_setting){parameters[i].name, value};
    }
    return NULL;
}

void query_settings_list_options(const struct named_query *named, struct buffer *out)
{
    if (named->compares)
        buffer_append_text(out, " --base --base-label");
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i].type == VALUE_INTEGER ||
            named_query_has_parameter(named, parameters[i].name))
            buffer_printf(out, " --%s", query_setting_specs[i].name);
}

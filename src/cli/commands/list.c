#include "cli/commands/commands.h"

#include "cli/options/target_options.h"
#include "report/query/result_printer.h"

#define LIST_SQL(JOINED)                                                                           \
    "SELECT id, name, hostname, started_at, duration_ns / 1000000 / 1e3 AS seconds,"               \
    " sample_count AS samples,"                                                                    \
    " (SELECT " JOINED " FROM (SELECT e.name AS item FROM id_ranges r JOIN events e"               \
    "  ON e.id BETWEEN r.first_id AND r.last_id"                                                   \
    "  WHERE r.profile_id = p.id AND r.table_name = 'events' ORDER BY e.id) items) AS events,"     \
    " (SELECT " JOINED " FROM (SELECT key || '=' || value AS item FROM labels"                     \
    "  WHERE profile_id = p.id ORDER BY key) items) AS labels, is_complete, started_at_is_exact"   \
    " FROM profiles p ORDER BY id"

static const char *const list_sql[] = {
    [DIALECT_SQLITE] = LIST_SQL("group_concat(item, ' ')"),
    [DIALECT_POSTGRESQL] = LIST_SQL("string_agg(item, ' ')"),
};

static enum exit_status run_list(const struct arguments *arguments)
{
    enum result_format format;
    struct error *error = result_format_parse(arguments_value(arguments, "format"), &format);
    if (!error && arguments->operands.count != 1)
        error = error_new("list takes one database");
    if (error)
        return exit_with_usage(arguments, error);

    struct store *store;
    struct query *query;
    error = target_open(arguments, STORE_READ, &store);
    if (!error)
        error = query_start(store, list_sql[store_dialect(store)], NULL, 0, &query);
    if (!error)
        error = result_print(query, (struct result_style){format, .unit = "events"}, stdout, NULL);
    return exit_with(error_first(error, store_close(store)));
}

static const struct option_spec list_options[] = {
    {"format", 'f', "FORMAT", RESULT_FORMAT_NAMES " (default: table)"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .usage = "TARGET [OPTION]...",
    .summary = "List the profiles in a database",
    .options = {list_options, target_option_specs},
    .run = run_list,
};

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/options/query_settings.h"
#include "cli/options/selection_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "cli/report_run.h"
#include "report/query/result_printer.h"
#include "report/selection/description.h"
#include "report/selection/subjects.h"

static const struct option_spec format_options[] = {
    {"format", 'f', "FORMAT", RESULT_FORMAT_NAMES " (default: table)"},
    {0},
};

static const struct option_spec grouping_options[] = {
    {"by", 0, "mapping", "memory: a row for each data mapping, not for each source line"},
    {0},
};

struct query_job {
    enum result_format format;
    const char *sql;
    const struct named_query *named; // NULL for plain SQL
    struct query_settings settings;
};

static void list_queries(void)
{
    printf("perf2db query SOURCE NAME runs one of these:\n\n");
    for (const struct named_query *named = named_queries; named->name; named++) {
        SCOPED(buffer_deinit) struct buffer options = {0};
        query_settings_list_options(named, &options);
        printf("  %-18s %s\n", named->name, named->summary);
        if (options.size)
            printf("  %-18s%s\n", "", buffer_text(&options));
    }
}

static struct error *refuse_options(const struct arguments *arguments,
                                    const struct option_spec *specs)
{
    for (; specs->name; specs++)
        if (arguments_has(arguments, specs->name))
            return error_new("--%s is for named queries, not for plain SQL", specs->name);
    return NULL;
}

static struct error *plan_named(struct query_job *job, struct report_run *run)
{
    const struct named_query *named = job->named;
    struct selection_request *request = &run->request;
    if (request->compares && !named->compares)
        return error_new("%s takes no base; diff does", named->name);
    request->compares = named->compares;
    request->ignores_events = named->ignores_events;
    request->keeps_profiles_apart = named->keeps_profiles_apart;
    if (request->event && request->ignores_events)
        return error_new("%s is about whole profiles, and takes no --event", named->name);
    run->unread_tables = scope_unread_tables(&run->narrowing, named->tables);
    request->filters[SIDE_CHOSEN].takes_all |= named->defaults_to_all;
    return query_settings_parse(&job->settings, named, run->arguments, job->format == RESULT_TABLE);
}

// `memory --by mapping` is the query memory-by-mapping.
static struct error *choose_grouping(struct query_job *job, const char *by)
{
    if (!by)
        return NULL;
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "%s-by-%s", job->named->name, by);
    if (!(job->named = named_query_find(buffer_text(&name))))
        return error_new("%s takes no --by %s", job->sql, by);
    return NULL;
}

static struct error *plan(struct query_job *job, struct report_run *run)
{
    const struct arguments *arguments = run->arguments;
    if (arguments->operands.count > 2)
        return error_new("give a database and one query; quote SQL as one argument");
    TRY(result_format_parse(arguments_value(arguments, "format"), &job->format));
    job->named = named_query_find(job->sql);
    if (job->named) {
        TRY(choose_grouping(job, arguments_value(arguments, "by")));
        return plan_named(job, run);
    }
    if (!job->sql[strspn(job->sql, "abcdefghijklmnopqrstuvwxyz_-")])
        return error_new("no query is named '%s'; perf2db query lists them", job->sql);
    TRY(refuse_options(arguments, selection_option_specs));
    TRY(refuse_options(arguments, base_option_specs));
    TRY(refuse_options(arguments, grouping_options));
    return refuse_options(arguments, query_setting_specs);
}

static struct error *run_named(struct report_run *run, void *context)
{
    const struct query_job *job = context;
    const struct query_settings *settings = &job->settings;
    TRY(report_run_select(run));
    if (settings->dso)
        TRY(subjects_check_dso(&run->scope, settings->dso));

    struct query *query;
    size_t row_count;
    TRY(named_query_start(job->named, &run->scope, settings->items, settings->count, &query));
    report_run_announce(run);
    struct result_style style = {job->format, settings->most_rows, run->scope.selection.unit};
    TRY(result_print(query, style, stdout, &row_count));
    fflush(stdout);
    if (!row_count && job->named->when_empty)
        message_note("No rows: %s.%s", job->named->when_empty,
                     selection_reimport_advice(&run->scope.selection));
    if (settings->is_limit_implied && row_count == DEFAULT_ROW_LIMIT)
        message_note("These are the first %d rows; --limit 0 shows all.", DEFAULT_ROW_LIMIT);
    return NULL;
}

static struct error *run_plain(struct report_run *run, void *context)
{
    const struct query_job *job = context;
    size_t skipped = text_byte_order_mark_size(job->sql, strlen(job->sql));
    struct query *query;
    TRY(query_start(run->store, job->sql + skipped, NULL, 0, &query));
    return result_print(query, (struct result_style){.format = job->format}, stdout, NULL);
}

static enum exit_status run_query(const struct arguments *arguments)
{
    if (arguments->operands.count == 1 && named_query_find(arguments->operands.items[0]))
        return exit_with_usage(arguments, error_new("give the database before the query"));
    if (arguments->operands.count < 2) {
        list_queries();
        return EXIT_DONE;
    }
    struct query_job job = {.sql = arguments->operands.items[1]};
    SCOPED(report_run_deinit) struct report_run run;
    struct error *error = report_run_init(&run, arguments);
    if (error || (error = plan(&job, &run)))
        return exit_with_usage(arguments, error);
    return report_run_start(&run, job.named ? run_named : run_plain, &job);
}

const struct command query_command = {
    .name = "query",
    .usage = "SOURCE NAME|SQL [OPTION]...",
    .summary = "Run a built-in query, or one read-only SQL statement",
    .details = SOURCE_HELP
    "\n"
    "Without NAME or SQL, lists the built-in queries and the options that each takes.\n"
    "Put -- before SQL that starts with a comment.",
    .options = {format_options, selection_option_specs, base_option_specs, query_setting_specs,
                grouping_options, target_option_specs, symbol_option_specs},
    .run = run_query,
};

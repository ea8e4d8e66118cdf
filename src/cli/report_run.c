#include "cli/report_run.h"

#include "cli/import_run.h"
#include "cli/message.h"
#include "cli/options/selection_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "report/selection/description.h"

#include <sys/stat.h>

struct error *report_run_init(struct report_run *run, const struct arguments *arguments)
{
    *run = (struct report_run){.arguments = arguments};
    return selection_options_parse(arguments, &run->request, &run->narrowing);
}

void report_run_deinit(struct report_run *run)
{
    selection_request_deinit(&run->request);
    narrowing_deinit(&run->narrowing);
}

// A missing or empty file gets the message about databases.
static bool is_database(const char *source)
{
    struct stat status;
    if (strcmp(source, "-") == 0)
        return false;
    return store_target_is_remote(source) || stat(source, &status) != 0 ||
           (S_ISREG(status.st_mode) && !status.st_size) || store_is_sqlite_file(source);
}

static enum exit_status open_database(struct report_run *run)
{
    for (const struct option_spec *spec = symbol_option_specs; spec->name; spec++)
        if (!run->takes_symbol_options && arguments_has(run->arguments, spec->name))
            return exit_with_usage(
                run->arguments,
                error_new(
                    "--%s is for a recording; `perf2db symbolize` names the code in a database",
                    spec->name));
    return exit_with(target_open(run->arguments, STORE_READ, &run->store));
}

static enum exit_status import_source(struct report_run *run, const char *source)
{
    SCOPED(import_run_deinit) struct import_run import;
    struct error *error = import_run_init(&import, run->arguments);
    if (!error && arguments_has(run->arguments, "schema"))
        error = error_new("--schema is for PostgreSQL, and %s is no database", source);
    if (error || (error = import_run_add_input(&import, source)))
        return exit_with_usage(run->arguments, error);
    if ((error =
             store_open_scratch(strcmp(source, "-") == 0 ? "standard input" : source, &run->store)))
        return exit_with(error);
    run->readers.most = inputs_permissions(&import.inputs);
    import.is_temporary = true;
    import.symbols.no_inline = false; // --focus and --where still see the inlined frames
    import.options.plan.unwanted = run->unread_tables;
    import.options.stores = &run->store;
    import.options.store_count = 1;
    enum exit_status status = import_run_start(&import);
    store_end_writing(run->store);
    if (import.advised_symbolize)
        message_note(
            "  `perf2db symbolize` is for databases: here, give its options to this command.");
    // A question about a folder is about all its recordings, and not only the newest.
    struct profile_filter *chosen = &run->request.filters[SIDE_CHOSEN];
    chosen->takes_all |= !run->request.compares;
    return status;
}

enum exit_status report_run_start(struct report_run *run, report_function *report, void *context)
{
    const char *source = run->arguments->operands.items[0];
    run->is_database = is_database(source);
    const char *file = strcmp(source, "-") == 0 ? "/dev/stdin" : source;
    run->readers = (struct readers){store_target_is_remote(source) ? NULL : file, DEFFILEMODE};
    enum exit_status status = run->is_database ? open_database(run) : import_source(run, source);
    struct error *error =
        status == EXIT_DONE || status == EXIT_RESCUED ? report(run, context) : NULL;
    scope_deinit(&run->scope);
    error = error_first(error, store_close(run->store));
    return error ? exit_with(error) : status;
}

struct error *report_run_select(struct report_run *run)
{
    return scope_open(&run->scope, run->store, &run->request, &run->narrowing);
}

void report_run_announce(const struct report_run *run)
{
    const struct scope *scope = &run->scope;
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (scope->selection.stored_count > 1 || scope->selection.events.count > 1) {
        selection_describe(&scope->selection, &text);
        selection_append_alternatives(&scope->selection, &text);
        message_note("Using %s.", buffer_text(&text));
    }
    for (enum side side = 0; side < SIDE_COUNT && narrowing_drops_samples(&run->narrowing);
         side++) {
        text.size = 0;
        scope_describe_kept(scope, side, &text);
        if (scope->kept[side].samples)
            message_note("%s %s; shares are of these.",
                         side == SIDE_BASE ? "Of the base it keeps" : "The selection keeps",
                         buffer_text(&text));
    }
    report_run_warn(run);
}

void report_run_warn(const struct report_run *run)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    scope_append_warnings(&run->scope, &text);
    for (char *rest = buffer_text(&text); *rest;)
        message_warning("%s", strsep(&rest, "\n"));
}

struct error *report_run_open_output(const struct report_run *run, struct output_file *file)
{
    const char *source = run->readers.model, *path = arguments_value(run->arguments, "output");
    struct stat input, output;
    if (!run->is_database && path && stat(source, &input) == 0 && stat(path, &output) == 0 &&
        S_ISREG(input.st_mode) && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        return error_new("%s: will not write over the recording", path);
    return output_file_open(file, path, run->readers);
}

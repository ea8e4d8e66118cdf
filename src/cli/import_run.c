#include "cli/import_run.h"

#include "cli/message.h"
#include "cli/options/symbol_options.h"
#include "cli/summary.h"
#include "import/merged_import.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct error *import_run_init(struct import_run *run, const struct arguments *arguments)
{
    *run = (struct import_run){.options = import_default_options()};
    TRY(symbol_options_init(&run->symbols, arguments));
    run->options.conversion.search = &run->symbols.search;
    run->options.job_count = run->symbols.thread_count;
    return NULL;
}

struct error *import_run_add_input(struct import_run *run, const char *path)
{
    // It is not repeated: it may hold a password.
    if (store_target_is_remote(path) && access(path, F_OK) != 0)
        return error_new("a PostgreSQL URI or connection string is a TARGET: put -o before it");
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        return error_new("standard input is a terminal: pipe `perf record -o -` into it");
    size_t before = run->inputs.skipped_count, count = run->inputs.all.count;
    inputs_add(&run->inputs, path);
    size_t skipped = run->inputs.skipped_count - before;
    if (skipped && run->inputs.all.count > count && !run->inputs.all.items[count].error)
        message_note("%s: left out %zu other %s", path, skipped,
                     skipped == 1 ? "entry" : "entries");
    return NULL;
}

static void show_progress(void *context, size_t input_index, double fraction, uint64_t sample_count)
{
    const struct import_run *run = context;
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (run->inputs.all.count > 1)
        buffer_printf(&text, "file %zu of %zu, ", input_index + 1, run->inputs.all.count);
    buffer_printf(&text, "%" PRIu64 " samples", sample_count);
    message_progress(fraction, buffer_text(&text));
}

static void print_id(int64_t id)
{
    printf("%" PRId64 "\n", id);
    fflush(stdout);
}

static void show_stored(void *context, const char *input, const struct import_result *result)
{
    static const char *const verbs[] = {[LOAD_ADDED] = "is now",
                                        [LOAD_REPLACED] = "replaces its earlier import as",
                                        [LOAD_DUPLICATE] = "is already"};
    struct import_run *run = context;
    SCOPED(buffer_deinit) struct buffer heading = {0};
    buffer_append_text(&heading,
                       strcmp(input, "standard input") == 0 ? "The piped recording" : input);
    message_end_progress();
    const struct load_result *stored = &result->stored;
    if (stored->profile_id && run->options.merge)
        run->duplicate_id = stored->profile_id;
    else if (stored->profile_id && !run->is_temporary)
        print_id(stored->profile_id);
    if (stored->profile_id && !run->is_temporary)
        buffer_printf(&heading, " %s profile %" PRId64 " of %s",
                      stored->is_in_merged ? "is already merged into" : verbs[stored->outcome],
                      stored->profile_id, store_name(run->options.stores[result->store_index]));
    if (stored->outcome == LOAD_DUPLICATE && !stored->profile_id)
        message_note("%s repeats an earlier input, and counts once", buffer_text(&heading));
    else if (stored->outcome == LOAD_DUPLICATE)
        message_note("%s: %s%s", buffer_text(&heading),
                     stored->added_labels ? "only labels were added" : "nothing was added",
                     stored->is_in_merged ? "" : " (--replace imports it afresh)");
    else if (result->is_copy)
        message_note("%s", buffer_text(&heading));
    else
        run->advised_symbolize |=
            summary_print(buffer_text(&heading), &result->coverage, &result->diagnostics);
    if (!result->is_complete && !result->is_copy)
        message_error("%s: damaged or cut short: only the part before the damage could be read",
                      input);
}

static void show_failure(void *context, const char *input, const struct import_result *result,
                         struct error *error)
{
    const struct import_run *run = context;
    if (result->coverage.sample_count && run->options.strict_percent >= 0)
        summary_print(input, &result->coverage, &result->diagnostics);
    exit_with(error);
}

static void show_note(void *context, const char *input, const char *text)
{
    (void)context;
    message_note("%s %s", input, text);
}

static void ignore_signal(int signal_number)
{
    (void)signal_number;
}

// Ctrl-C reaches the whole pipeline. The recorder then ends its output, and that is worth keeping;
// a second Ctrl-C stops perf2db too.
static void outlive_one_interrupt(void)
{
    struct sigaction action = {.sa_handler = ignore_signal,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
}

// Prints one id: the merged profile's, or if there was nothing new, that of a stored one.
static struct error *store_merge(struct import_run *run)
{
    size_t count = run->options.merge->profile.recordings.count;
    struct import_result result = {.stored.profile_id = run->duplicate_id};
    if (count) {
        TRY(merged_import_store(&run->options, &result));
        message_note("%zu recording%s %s profile %" PRId64 " of %s.", count,
                     count == 1 ? " is" : "s are",
                     result.stored.outcome == LOAD_DUPLICATE ? "already in" : "now merged into",
                     result.stored.profile_id, store_name(run->options.stores[result.store_index]));
    }
    if (result.stored.profile_id)
        print_id(result.stored.profile_id);
    return NULL;
}

enum exit_status import_run_start(struct import_run *run)
{
    if (inputs_have_pipe(&run->inputs))
        outlive_one_interrupt();
    inputs_finish(&run->inputs);
    run->symbols.search.archive_cache = inputs_binaries(&run->inputs);
    run->options.conversion.symbolizer = symbolizer_new(&run->symbols);
    struct batch_observer observer = {run, show_progress, show_stored, show_failure, show_note};
    struct batch_totals totals = batch_run(&run->options, &run->inputs, &observer);
    symbolizer_free(run->options.conversion.symbolizer);
    message_end_progress();
    if (run->options.merge && exit_with(store_merge(run)) != EXIT_DONE)
        return EXIT_FAILED;
    if (totals.failed_count && totals.count > 1)
        message_error("%zu of %zu inputs failed", totals.failed_count, totals.count);
    return totals.failed_count ? EXIT_FAILED : totals.rescued_count ? EXIT_RESCUED : EXIT_DONE;
}

void import_run_deinit(struct import_run *run)
{
    inputs_deinit(&run->inputs);
    filters_deinit(&run->options.conversion.filters);
    symbol_options_deinit(&run->symbols);
}

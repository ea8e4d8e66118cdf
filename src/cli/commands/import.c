#include "cli/commands/commands.h"
#include "cli/import_run.h"
#include "cli/message.h"
#include "cli/options/profile_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "profile/merge/merge.h"

#include <sys/stat.h>

enum {
    MAX_JOBS = 256
};

static const struct option_spec import_option_specs[] = {
    {"input", 'i', "INPUT", "the same as naming INPUT alone"},
    {"output", 'o', "TARGET",
     "SQLite file or PostgreSQL database (default: perf.db); several are shards"},
    {"name", 0, "NAME", "the profile's name (default: the input's path within its folder)"},
    {"label", 'l', "KEY=VALUE", "label the profile (repeatable)"},
    {"merge", 0, NULL, "store all inputs as one profile, which has costs but no single samples"},
    {"replace", 0, NULL, "import afresh a recording that is stored already"},
    {"keep-secrets", 0, NULL, "do not mask passwords and tokens in the recorded command"},
    {"jobs", 'j', "N", "files converted at once (default: one a processor)"},
    {"strict", 0, "PERCENT", "store nothing if more samples than this are unresolved or lost"},
    {"max-stack", 0, "N", "keep the innermost N addresses of each stack (default: all)"},
    {"no-inline", 0, NULL, "leave out inlined functions"},
    {"branch-history", 0, NULL, "put the branches of perf record -b at the leaf end of the stack"},
    {"itrace", 0, "SPEC", "what to store of Intel PT or ARM SPE, in perf's letters (default: cr)"},
    {0},
};

static const struct option_spec filter_option_specs[] = {
    {"comms", 'c', "LIST", "keep samples of threads with these names"},
    {"pid", 0, "LIST", "keep samples of these processes"},
    {"tid", 0, "LIST", "keep samples of these threads"},
    {"cpu", 'C', "LIST", "keep samples on these processors, such as 0,4-7"},
    {"time", 0, "RANGES", "keep samples in START,STOP seconds, or in 10%-30% of the recording"},
    {"dsos", 'd', "LIST", "keep samples in these binaries, by name or path"},
    {"symbols", 'S', "LIST", "keep samples in these functions"},
    {"event", 'e', "LIST", "keep samples of these events"},
    {"host-only", 0, NULL, "leave out samples taken in virtual machines"},
    {"guest-only", 0, NULL, "keep only samples taken in virtual machines"},
    {0},
};

struct import_setup {
    struct import_run run;
    label_list labels;
    struct merge merge;
    VECTOR(struct store *) stores;
};

static struct error *read_percent(const char *text, double *percent)
{
    if (!text)
        return NULL;
    char *end;
    *percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*percent >= 0 && *percent <= 100))
        return error_new("--strict takes a percentage from 0 to 100, not '%s'", text);
    return NULL;
}

static struct error *read_filters(struct filters *filters, const struct arguments *arguments)
{
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
        const char *value;
        for (size_t position = 0;
             (value = arguments_next(arguments, filter_option(kind), &position));)
            TRY(filters_add(filters, kind, value));
    }
    if (filters->of[FILTER_HOST_ONLY].is_set && filters->of[FILTER_GUEST_ONLY].is_set)
        return error_new("--host-only and --guest-only exclude each other");
    return NULL;
}

static struct error *read_options(struct import_setup *setup, const struct arguments *arguments)
{
    struct import_options *options = &setup->run.options;
    TRY(import_run_init(&setup->run, arguments));
    TRY(read_filters(&options->conversion.filters, arguments));
    TRY(read_percent(arguments_value(arguments, "strict"), &options->strict_percent));
    if (arguments_has(arguments, "itrace"))
        TRY(itrace_parse(&options->conversion.itrace, arguments_value(arguments, "itrace")));
    int64_t max_stack = 0, job_count = (int64_t)options->job_count;
    TRY(arguments_integer(arguments, "max-stack", 1, INT64_MAX, &max_stack));
    TRY(arguments_integer(arguments, "jobs", 1, MAX_JOBS, &job_count));
    TRY(labels_parse_option(&setup->labels, arguments, "label"));

    options->job_count = (size_t)job_count;
    options->conversion.no_inline = arguments_has(arguments, "no-inline");
    options->conversion.stacks =
        (struct stack_options){.max_depth = max_stack ? (size_t)max_stack : SIZE_MAX,
                               .branch_history = arguments_has(arguments, "branch-history")};
    options->merge = arguments_has(arguments, "merge") ? &setup->merge : NULL;
    options->name = arguments_value(arguments, "name");
    options->plan = (struct load_plan){.labels = setup->labels.items,
                                       .label_count = setup->labels.count,
                                       .replace = arguments_has(arguments, "replace"),
                                       .keeps_secrets = arguments_has(arguments, "keep-secrets")};
    return NULL;
}

static struct error *read_inputs(struct import_run *run, const struct arguments *arguments)
{
    const char *path;
    for (size_t position = 0; (path = arguments_next(arguments, "input", &position));)
        TRY(import_run_add_input(run, path));
    vector_each (operand, &arguments->operands)
        TRY(import_run_add_input(run, *operand));
    bool is_given = arguments->operands.count || arguments_has(arguments, "input");
    return is_given ? NULL : import_run_add_input(run, "perf.data");
}

// Its permissions stay: they may be what lets a BI tool read it.
static void warn_if_more_readable(const char *target, mode_t permissions)
{
    struct stat status;
    if (stat(target, &status) == 0 && status.st_mode & ~permissions & S_IROTH)
        message_note("%s can be read by all users, though not every input can; `chmod o-r` keeps"
                     " their command lines and kernel addresses private",
                     target);
}

static struct error *open_target(struct import_setup *setup, const struct arguments *arguments,
                                 const char *target)
{
    if (inputs_have_file(&setup->run.inputs, target))
        return error_new("%s is both input and target: name another database with -o", target);
    if (strcmp(target, "-") == 0)
        return error_new("a database cannot be written to standard output: name a file with -o");
    if (recording_is_at(target))
        return error_new(
            "%s: a perf recording, not a database; the order is perf2db INPUT -o TARGET", target);
    struct store_options options = target_options(arguments, target, STORE_CREATE);
    options.permissions = inputs_permissions(&setup->run.inputs);
    struct store *store;
    TRY(store_open(&options, &store));
    vector_push(&setup->stores, store);
    warn_if_more_readable(target, options.permissions);
    return NULL;
}

static struct error *open_targets(struct import_setup *setup, const struct arguments *arguments)
{
    const char *target;
    for (size_t position = 0; (target = arguments_next(arguments, "output", &position));)
        TRY(open_target(setup, arguments, target));
    if (!setup->stores.count)
        TRY(open_target(setup, arguments, "perf.db"));
    setup->run.options.stores = setup->stores.items;
    setup->run.options.store_count = setup->stores.count;
    return NULL;
}

static enum exit_status import_all(struct import_setup *setup, const struct arguments *arguments)
{
    struct error *error = read_options(setup, arguments);
    if (error || (error = read_inputs(&setup->run, arguments)))
        return exit_with_usage(arguments, error);
    if ((error = open_targets(setup, arguments)))
        return exit_with(error);
    if (setup->stores.count > 1 && setup->run.options.merge && setup->run.options.plan.replace)
        return exit_with_usage(
            arguments,
            error_new(
                "--merge with --replace takes one target: the shard that has the recordings"));
    return import_run_start(&setup->run);
}

static enum exit_status run(const struct arguments *arguments)
{
    struct import_setup setup = {0};
    enum exit_status status = import_all(&setup, arguments);
    vector_each (store, &setup.stores)
        if (exit_with(store_close(*store)) != EXIT_DONE)
            status = EXIT_FAILED;
    vector_deinit(&setup.stores);
    merge_deinit(&setup.merge);
    labels_deinit(&setup.labels);
    import_run_deinit(&setup.run);
    return status;
}

const struct command import_command = {
    .name = "import",
    .usage = "[OPTION]... [INPUT]... [-o TARGET]",
    .summary = "Convert recordings and add each to a database as a profile",
    .details =
        "An INPUT is a recording (default: perf.data), a compressed one, a folder, tar or zip of\n"
        "them, a perf2db SQLite file, or - for standard input. A LIST has commas between its "
        "items;\n"
        "file://PATH stands for the names in that file, one a line. Each profile's id is printed "
        "on\n"
        "standard output.\n"
        "Exit status: 0 done; 1 failed; 2 wrong usage; 3 imported, but damaged or cut short.",
    .options = {import_option_specs, target_option_specs, filter_option_specs, symbol_option_specs},
    .run = run,
};

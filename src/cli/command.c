#include "cli/command.h"

#include "base/text.h"
#include "cli/message.h"
#include "store/store.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_LONG_CODE = 256
};

static const struct option_spec common_options[] = {
    {"quiet", 'q', NULL, "print no progress, summary or notes: only results and failures"},
    {"help", 'h', NULL, "show this help"},
    {0},
};

typedef VECTOR(const struct option_spec *) spec_vector;

static spec_vector all_options(const struct command *command)
{
    spec_vector specs = {0};
    for (size_t i = 0; i <= MAX_OPTION_LISTS; i++) {
        const struct option_spec *spec =
            i < MAX_OPTION_LISTS ? command->options[i] : common_options;
        for (; spec && spec->name; spec++)
            vector_push(&specs, spec);
    }
    return specs;
}

// What getopt_long returns for an option.
static int option_code(const spec_vector *specs, size_t index)
{
    char letter = specs->items[index]->letter;
    return letter ? letter : FIRST_LONG_CODE + (int)index;
}

static const struct option_spec *option_of_code(const spec_vector *specs, int code)
{
    for (size_t i = 0; i < specs->count; i++)
        if (option_code(specs, i) == code)
            return specs->items[i];
    return NULL;
}

static struct error *refuse_option(const spec_vector *specs, const char *word)
{
    const struct option_spec *spec = option_of_code(specs, optopt);
    if (spec)
        return error_new("--%s %s", spec->name,
                         spec->value_name ? "needs a value" : "takes no value");
    if (optopt)
        return error_new("unknown option -%c", optopt);
    // Not the value, which may hold a password.
    return error_new("unknown or ambiguous option %.*s", (int)strcspn(word, "="), word);
}

// If a shell variable is unset, as in `--name $NAME postgresql://...`, the option takes the target
// for its value. That may hold a password, so it must be neither shown nor stored.
static struct error *refuse_misplaced_uri(const struct option_spec *spec, const char *value)
{
    if (!spec->value_name || strcmp(spec->value_name, "TARGET") == 0 ||
        !store_is_misplaced_target(value))
        return NULL;
    return error_new("--%s takes %s, not a PostgreSQL URI or connection string", spec->name,
                     spec->value_name);
}

struct error *arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                              char **argv)
{
    *arguments = (struct arguments){.command = command};
    spec_vector specs = all_options(command);
    struct option *long_options = xcalloc(specs.count + 1, sizeof *long_options);
    SCOPED(buffer_deinit) struct buffer letters = {0};
    buffer_append_char(&letters, ':');
    for (size_t i = 0; i < specs.count; i++) {
        const struct option_spec *spec = specs.items[i];
        long_options[i] =
            (struct option){spec->name, spec->value_name != NULL, NULL, option_code(&specs, i)};
        if (spec->letter)
            buffer_printf(&letters, "%c%s", spec->letter, spec->value_name ? ":" : "");
    }

    struct error *error = NULL;
    int code;
    while (!error &&
           (code = getopt_long(argc, argv, buffer_text(&letters), long_options, NULL)) != -1) {
        const struct option_spec *spec = option_of_code(&specs, code);
        if (spec)
            vector_push(&arguments->options, (struct given_option){spec, optarg ? optarg : ""});
        error = spec ? refuse_misplaced_uri(spec, optarg) : refuse_option(&specs, argv[optind - 1]);
    }
    for (int i = optind; i < argc; i++)
        vector_push(&arguments->operands, argv[i]);
    free(long_options);
    vector_deinit(&specs);
    return error;
}

void arguments_deinit(struct arguments *arguments)
{
    vector_deinit(&arguments->options);
    vector_deinit(&arguments->operands);
}

const char *arguments_next(const struct arguments *arguments, const char *name, size_t *position)
{
    while (*position < arguments->options.count) {
        const struct given_option *option = &arguments->options.items[(*position)++];
        if (strcmp(option->spec->name, name) == 0)
            return option->value;
    }
    return NULL;
}

const char *arguments_value(const struct arguments *arguments, const char *name)
{
    const char *last = NULL, *value;
    for (size_t position = 0; (value = arguments_next(arguments, name, &position));)
        last = value;
    return last;
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return arguments_value(arguments, name) != NULL;
}

struct error *arguments_integer(const struct arguments *arguments, const char *name, int64_t least,
                                int64_t most, int64_t *value)
{
    const char *text = arguments_value(arguments, name);
    if (!text || text_to_integer(text, least, most, value))
        return NULL;
    if (most == INT64_MAX)
        return error_new("--%s takes a whole number from %" PRId64 ", not '%s'", name, least, text);
    return error_new("--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                     least, most, text);
}

void command_print_help(const struct command *command)
{
    enum {
        HELP_COLUMN = 28
    };
    printf("Usage: perf2db %s %s\n%s\n", command->name, command->usage, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nOptions:\n");
    spec_vector specs = all_options(command);
    vector_each (item, &specs) {
        const struct option_spec *spec = *item;
        int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
        width += printf("--%s %s", spec->name, spec->value_name ? spec->value_name : "");
        printf("%*s  %s\n", MAX_OF(HELP_COLUMN - width, 0), "", spec->help);
    }
    vector_deinit(&specs);
}

enum exit_status exit_with(struct error *error)
{
    if (!error)
        return EXIT_DONE;
    message_error("%s", error->message);
    error_free(error);
    return EXIT_FAILED;
}

enum exit_status exit_with_usage(const struct arguments *arguments, struct error *error)
{
    if (!error)
        return EXIT_DONE;
    message_error("%s (see perf2db %s --help)", error->message, arguments->command->name);
    error_free(error);
    return EXIT_WRONG_USAGE;
}

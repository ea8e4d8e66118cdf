// A command is a table of its options and one function. The table drives parsing and --help.
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_WRONG_USAGE,
    EXIT_RESCUED, // imported, but a recording was damaged or cut short
};

// Lists of options end with an empty one.
struct option_spec {
    const char *name;
    char letter;            // or 0
    const char *value_name; // NULL for a flag
    const char *help;
};

struct arguments;

enum {
    MAX_OPTION_LISTS = 8
};

struct command {
    const char *name;
    const char *usage;                                   // what follows the name
    const char *summary;                                 // one line
    const char *details;                                 // more for --help, or NULL
    const struct option_spec *options[MAX_OPTION_LISTS]; // all also take --help and --quiet
    enum exit_status (*run)(const struct arguments *arguments);
};

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

struct arguments {
    const struct command *command;
    VECTOR(struct given_option) options;
    VECTOR(const char *) operands;
};

// `argv[0]` is skipped. An error is wrong usage.
MUST_CHECK struct error *arguments_parse(struct arguments *arguments, const struct command *command,
                                         int argc, char **argv);
void arguments_deinit(struct arguments *arguments);

bool arguments_has(const struct arguments *arguments, const char *name);
// The last value given, or NULL.
const char *arguments_value(const struct arguments *arguments, const char *name);
// Each value in turn, then NULL. Start with `*position` at 0.
const char *arguments_next(const struct arguments *arguments, const char *name, size_t *position);
// Leaves `value` alone if the option was not given.
MUST_CHECK struct error *arguments_integer(const struct arguments *arguments, const char *name,
                                           int64_t least, int64_t most, int64_t *value);

void command_print_help(const struct command *command);

// These print the error, if there is one, free it, and give the exit status for it.
enum exit_status exit_with(struct error *error);
enum exit_status exit_with_usage(const struct arguments *arguments, struct error *error);

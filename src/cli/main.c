#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/crash_backtrace.h"
#include "cli/message.h"
#include "report/output_file.h"
#include "store/store.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    HEAP_STEP = 16 << 20,
};

static const struct command *const commands[] = {
    &import_command,     &list_command,    &label_command,     &delete_command,
    &compact_command,    &upgrade_command, &symbolize_command, &query_command,
    &flamegraph_command, &export_command,  &annotate_command,  &resolve_command,
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

// Whether one letter added, left out, changed or swapped with the next makes `word` of `name`.
static bool is_one_slip_from(const char *word, const char *name)
{
    for (; *word && *word == *name; word++)
        name++;
    if (!*word || !*name)
        return strlen(word) + strlen(name) == 1;
    return strcmp(word + 1, name) == 0 || strcmp(word, name + 1) == 0 ||
           strcmp(word + 1, name + 1) == 0 ||
           (word[0] == name[1] && word[1] == name[0] && strcmp(word + 2, name + 2) == 0);
}

// Without this check, a mistyped command would be taken for an input file, and the database after
// it would be imported. `next_word` may be NULL.
static bool refuse_wrong_command(const char *word, const char *next_word)
{
    if (word[strspn(word, "abcdefghijklmnopqrstuvwxyz")] || access(word, F_OK) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (is_one_slip_from(word, commands[i]->name)) {
            message_error("'%s' is neither a command nor a file: did you mean '%s'?", word,
                          commands[i]->name);
            return true;
        }
    }
    bool has_target =
        next_word && (store_target_is_remote(next_word) || store_is_sqlite_file(next_word));
    if (!has_target && strcmp(word, "help") != 0)
        return false;
    message_error("'%s' is neither a command nor a file: perf2db --help lists the commands", word);
    return true;
}

static void print_overview(void)
{
    printf("perf2db loads Linux perf recordings into SQLite or PostgreSQL.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-11s %s\n", commands[i]->name, commands[i]->summary);
    printf("\nperf2db COMMAND --help describes one; perf2db --version gives the version.\n"
           "Without a command, perf2db imports.\n\n");
}

static void exit_out_of_memory(void)
{
    static const char text[] = "perf2db: out of memory\n";
    ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    (void)written;
    _exit(EXIT_FAILED);
}

static enum exit_status run(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--version") == 0) {
        printf("perf2db %s\n", PERF2DB_VERSION);
        return EXIT_DONE;
    }
    const struct command *named = argc > 1 ? find_command(argv[1]) : NULL;
    if (argc > 1 && !named && refuse_wrong_command(argv[1], argv[2]))
        return EXIT_WRONG_USAGE;
    const struct command *command = named ? named : &import_command;
    int skipped = named ? 1 : 0;

    SCOPED(arguments_deinit) struct arguments arguments;
    struct error *error = arguments_parse(&arguments, command, argc - skipped, argv + skipped);
    if (error)
        return exit_with_usage(&arguments, error);
    if (arguments_has(&arguments, "help")) {
        if (!named)
            print_overview();
        command_print_help(command);
        return EXIT_DONE;
    }
    if (arguments_has(&arguments, "quiet"))
        message_be_quiet();
    return command->run(&arguments);
}

int main(int argc, char **argv)
{
    crash_backtrace_install();
    // Each time a heap grows or shrinks, every thread's page faults wait. So do it in large steps.
    mallopt(M_TOP_PAD, HEAP_STEP);
    memory_set_exhaustion_handler(exit_out_of_memory);
    enum exit_status status = run(argc, argv);
    struct error *error = output_flush(stdout, "standard output");
    return (int)(error ? exit_with(error) : status);
}

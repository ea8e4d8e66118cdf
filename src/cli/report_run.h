// What query, flamegraph, export and annotate share: a SOURCE, a selection, and telling the user
// what the report covers.
#pragma once

#include "cli/command.h"
#include "report/output_file.h"
#include "report/selection/scope.h"

// How the --help of those commands begins.
#define SOURCE_HELP                                                                                \
    "SOURCE is a database, or anything that import takes, which is then read without leaving a "   \
    "file."

struct report_run {
    const struct arguments *arguments; // whose first operand is SOURCE
    struct selection_request request;
    struct narrowing narrowing;
    bool takes_symbol_options; // even for a database
    table_set unread_tables;   // which the import of a recording may leave empty
    struct store *store;
    bool is_database;       // else `store` is a scratch database that holds the imported SOURCE
    struct readers readers; // of SOURCE
    struct scope scope;
};

// Reads the selection options. An error is wrong usage. Deinitialise the run in any case.
MUST_CHECK struct error *report_run_init(struct report_run *run, const struct arguments *arguments);
void report_run_deinit(struct report_run *run);

typedef struct error *report_function(struct report_run *run, void *context);

// Opens or imports SOURCE, calls `report`, and gives the command's status.
enum exit_status report_run_start(struct report_run *run, report_function *report, void *context);

// Settles `scope` by the request.
MUST_CHECK struct error *report_run_select(struct report_run *run);

// Tells what was chosen, how much of it was kept, and what was left out. Call it once the scope has
// been read.
void report_run_announce(const struct report_run *run);
// Just the last of these.
void report_run_warn(const struct report_run *run);

// Opens the file of --output, for nobody to read who cannot read SOURCE.
MUST_CHECK struct error *report_run_open_output(const struct report_run *run,
                                                struct output_file *file);

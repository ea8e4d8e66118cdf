// Runs an import for any command, and tells the user how it goes.
#pragma once

#include "cli/command.h"
#include "import/batch.h"

struct import_run {
    struct import_options options;
    struct symbolizer_options symbols;
    struct inputs inputs;
    bool is_temporary;      // the database is not the user's, so its name and ids are not printed
    bool advised_symbolize; // a summary named `perf2db symbolize`
    int64_t duplicate_id;   // with --merge, the last stored profile that had one of the inputs
};

// Sets the default options, and reads those of symbol_option_specs. The run must not move. Deinit
// it even after an error.
MUST_CHECK struct error *import_run_init(struct import_run *run, const struct arguments *arguments);
MUST_CHECK struct error *import_run_add_input(struct import_run *run, const char *path);
// Imports the inputs into `options.stores`, which the caller has opened.
enum exit_status import_run_start(struct import_run *run);
void import_run_deinit(struct import_run *run);

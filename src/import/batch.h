// Imports a list of inputs on several threads. They are stored and reported in their order, and
// one that fails does not stop the others.
#pragma once

#include "import/import.h"
#include "import/inputs/inputs.h"

// Called on any thread, but one call at a time and in the order of the inputs.
struct batch_observer {
    void *context;
    // A few times a second. `fraction` is of the whole batch, and negative if it is unknown.
    void (*progress)(void *context, size_t input_index, double fraction, uint64_t sample_count);
    // For each profile. One that was copied from a database has no coverage or diagnostics.
    void (*stored)(void *context, const char *input, const struct import_result *result);
    // The callee owns the error, which names the input. `result` holds what was measured before.
    void (*failed)(void *context, const char *input, const struct import_result *result,
                   struct error *error);
    void (*note)(void *context, const char *input, const char *text);
};

struct batch_totals {
    size_t count, failed_count; // of recordings, and of inputs that gave none
    size_t rescued_count;       // profiles that are incomplete
};

struct batch_totals batch_run(const struct import_options *options, const struct inputs *inputs,
                              const struct batch_observer *observer);

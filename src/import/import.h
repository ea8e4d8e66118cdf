// Imports one recording as one profile, all or nothing. Several imports may run at once.
#pragma once

#include "import/conversion.h"
#include "import/inputs/inputs.h"

struct import_options {
    struct conversion_options conversion;
    struct store *const *stores; // the fingerprint picks one
    size_t store_count;
    struct load_plan plan;
    const char *name;      // NULL for the input's file name
    double strict_percent; // the most that may be unresolved or lost; negative for no limit
    size_t job_count;      // inputs of a batch that are converted at once
    struct merge *merge;   // for --merge: profiles go into this, and are not stored
};

// All but the symbolizer, the search options and the stores.
static inline struct import_options import_default_options(void)
{
    return (struct import_options){
        .conversion.stacks.max_depth = SIZE_MAX, .strict_percent = -1, .job_count = 1};
}

// How an import keeps in touch with its caller.
struct import_observer {
    void *context;
    void (*progress)(void *context, double fraction, uint64_t sample_count);
    // Whether all imports that come before this one have ended, and a wait for that. Profiles are
    // committed in turn, so that the earlier of two inputs with one recording is stored.
    bool (*has_turn)(void *context);
    void (*await_turn)(void *context);
    void (*await_commit_turn)(void *context); // the same, when only the commit is left
    struct id_order id_order;                 // makes the ids follow the order of the inputs
};

// Zero-initialised is empty.
struct import_result {
    struct load_result stored;
    size_t store_index;
    bool is_complete;
    bool is_copy; // of a profile in another database
    struct diagnostics diagnostics;
    struct coverage coverage;
};

// `file` is the input if that is open already, and else NULL. An error names the input.
MUST_CHECK struct error *import_recording(const struct import_options *options,
                                          const struct input *input, struct input_file *file,
                                          const struct import_observer *observer,
                                          struct import_result *result);
void import_result_deinit(struct import_result *result);

// Appends each option that changes which rows there are, after a space.
void import_describe_filters(const struct conversion_options *options, struct buffer *text);

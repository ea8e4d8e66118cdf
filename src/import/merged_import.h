// `import --merge`: the recordings of a batch are converted as usual, but their rows go nowhere.
// Each profile is added to one merge instead, which is stored when the batch ends.
#pragma once

#include "import/import.h"
#include "profile/merge/merge.h"

// What a merge needs of the rows that one conversion writes. Zero-initialised is empty.
struct merge_input {
    struct cost_table costs;
    struct cost_table waits, slices; // of the derived events, whose ids are known only at the end
    struct extra_rows extra;
};

// A load for the conversion to write to. `input` must outlive it.
struct load *merge_input_begin(struct merge_input *input);
// Adds the converted profile, which must have its header, unless the merge has its recording.
MUST_CHECK struct error *merge_input_finish(struct merge_input *input, struct profile *profile,
                                            struct merge *merge, enum load_outcome *outcome);
void merge_input_deinit(struct merge_input *input);

// Adds a profile of another database, unless the merge or a target has its recordings.
MUST_CHECK struct error *merged_import_copy(const struct import_options *options,
                                            struct store *source, int64_t profile_id,
                                            struct import_result *result);

// Stores the merge, which must not be empty.
MUST_CHECK struct error *merged_import_store(const struct import_options *options,
                                             struct import_result *result);

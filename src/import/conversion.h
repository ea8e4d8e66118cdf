// Turns one recording's records into the rows of one profile. Per sample it only interns: names,
// lines and rolled-up costs are worked out once, at the end.
#pragma once

#include "import/coverage.h"
#include "import/sample_filter.h"
#include "import/stacks/sample_stack.h"
#include "import/tables/tracepoints.h"
#include "import/waits/waits.h"
#include "profile/write.h"
#include "trace/itrace.h"

struct conversion_options {
    struct symbolizer *symbolizer;
    const struct search_options *search;
    struct filters filters;
    struct stack_options stacks;
    struct itrace itrace;
    bool no_inline;
};

// The state of replaced_files_check.
struct replaced_files {
    size_t checked_count; // of the dsos
    bool has_sought_offset, has_offset;
    int64_t wall_offset_ns;
};

struct conversion {
    const struct conversion_options *options;
    const struct recording_info *info;
    struct load *load; // the caller sets it before the first record that conversion_writes_for

    struct profile profile;
    struct dso_origin origin;
    struct machine machine;
    struct replaced_files replaced_files;
    struct locations locations;
    struct sample_filter sample_filter;
    struct stack_builder stack_builder;
    struct tracepoint_writer tracepoints;
    struct waits waits;
    struct tree_writer tree_writer;
    VECTOR(double) period_squares; // summed, by event index

    uint64_t samples_read;
    struct time_span span; // of the samples read
    uint64_t last_record_ns;
    uint32_t record_stack_id; // of the present sample record, once one of its samples was kept

    struct code_map code;
};

// `path` is NULL for a pipe.
struct conversion *conversion_new(const struct conversion_options *options,
                                  const struct recording_info *info, const char *path);
void conversion_free(struct conversion *conversion);

// Whether such a record gives rows at once.
static inline bool conversion_writes_for(const struct record *record)
{
    return record->type == RECORD_SAMPLE || record->type == RECORD_SWITCH;
}

void conversion_add(struct conversion *conversion, const struct record *record);

// The two halves of adding a sample, for one whose thread and stack a trace has shown. The first
// counts it and asks the filters. The second gives its id; a `stack_id` of 0 means no stack.
bool conversion_admit_sample(struct conversion *conversion, const struct record *record,
                             const struct thread *thread);
int64_t conversion_store_sample(struct conversion *conversion, const struct record *record,
                                struct thread *thread, uint32_t stack_id);

// Completes the profile, and writes all remaining rows but its header.
void conversion_finish(struct conversion *conversion, struct coverage *coverage);

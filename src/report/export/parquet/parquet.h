// Adds the profiles of a scope to a folder of Parquet files, which docs/fleet.md describes.
#pragma once

#include "report/output_file.h"
#include "report/selection/scope.h"

struct parquet_options {
    const char *folder;
    const char *selection; // the options that leave out events, samples or frames; empty for none
    struct readers readers;
};

// Zero-initialised is empty.
struct parquet_result {
    size_t added, present; // profiles: those that are new, and those that the folder had
    uint64_t sample_count; // of the new ones
    // Profiles that were left out because the folder has only part of what they hold, and an export
    // that has such a part.
    id_list overlapping;
    struct buffer overlapped_export;
};

MUST_CHECK struct error *export_parquet(struct scope *scope, const struct parquet_options *options,
                                        struct parquet_result *result);

void parquet_result_deinit(struct parquet_result *result);

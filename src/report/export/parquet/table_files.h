// The files of one export: a file for each table, which some profiles of one day fill together.
//
// Ids count on from the export's own id, which is a hash, so they differ between exports without
// any exporter knowing of another.
#pragma once

#include "profile/select/select.h"
#include "report/export/parquet/layout.h"
#include "report/export/parquet/shared_code.h"

struct table_files {
    int64_t export_id;
    const char *selection;
    ZSTD_CCtx *zstd;
    column_list columns[TABLE_COUNT];
    struct parquet_writer writers[TABLE_COUNT];
    const struct column *starts[TABLE_COUNT], *ends[TABLE_COUNT]; // of a timed table's rows
    struct shared_code code;

    const struct profile *profile;   // the one that is being added
    int64_t id_offsets[TABLE_COUNT]; // which its own ids count on from
    int64_t id_counts[TABLE_COUNT];  // of all profiles so far
};

// `streams` has one for each of layout_tables. `selection` is NULL, or the options that narrowed
// the profiles. Both must outlive the files.
void table_files_init(struct table_files *files, int64_t export_id, const char *selection,
                      FILE *const streams[TABLE_COUNT]);

// The profile must have its threads. Its costs by thread and stack are written for each event that
// has no single samples. The `omitted` tables get no rows.
MUST_CHECK struct error *table_files_add(struct table_files *files,
                                         const struct selected_profile *selected,
                                         table_set omitted);

// Returns the tables that have rows.
table_set table_files_finish(struct table_files *files);
void table_files_deinit(struct table_files *files);

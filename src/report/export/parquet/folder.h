// Puts an export's files into a Parquet folder that other exporters and engines use meanwhile.
//
// An export has files in several folders, and no file system can add those in one step. So the
// files are first written without names. Then, with the folder locked, they get names in _perf2db/,
// where engines do not look. Writing the file `commit` there is the moment from which the export
// counts. The files then move into place, the profiles last. If an exporter is killed, whoever
// takes the lock next finishes its moves, or removes its files if it had not committed.
#pragma once

#include "report/output_file.h"
#include "store/schema.h"

struct folder_lock {
    int descriptor;
};

// Makes the folder if need be, and waits for other exporters. Fails if the folder was filled with
// another `selection`, which is empty for whole profiles. Unlock it in any case.
MUST_CHECK struct error *folder_lock(struct folder_lock *lock, const char *folder,
                                     const char *selection);
void folder_unlock(struct folder_lock *lock);

struct staged_export {
    const char *folder;
    uint64_t token; // tells its files from those of other exporters
    struct output_file files[TABLE_COUNT];
    FILE *streams[TABLE_COUNT]; // NULL for a table that is not exported
};

// The folder must have been locked before. Deinitialise the export in any case.
MUST_CHECK struct error *staged_export_init(struct staged_export *staged, const char *folder,
                                            struct readers readers);

// Gives the files the name "date=DAY/ID.parquet" in their tables' folders. Of the tables that are
// not `filled`, only the day's first export leaves a file: from it engines learn the columns.
MUST_CHECK struct error *staged_export_commit(struct staged_export *staged,
                                              const struct folder_lock *lock, const char *name,
                                              table_set filled, const char *selection);

void staged_export_deinit(struct staged_export *staged);

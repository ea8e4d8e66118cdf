// Puts an export's files into a Parquet folder that other exporters and engines use meanwhile.
//
// No file system can show files in several folders at once. So they are written without names, and
// then, with the folder locked, get names in _perf2db/, where engines do not look. Writing the file
// `commit` there decides that the export counts. The files then move into place, profiles
// last: a row that can be seen has all that it refers to, but for its profile. Whoever
// next takes the lock finishes the moves of an exporter that was killed, or removes its files.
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

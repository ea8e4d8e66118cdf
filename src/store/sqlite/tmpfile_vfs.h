// A new database file that has no name until it is whole. However the process ends before that,
// nothing is left behind, so it needs no journal.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct tmpfile_vfs;

// In the folder of `path`. NULL if its file system has no unnamed files, or cannot make one.
struct tmpfile_vfs *tmpfile_vfs_create(const char *path, mode_t permissions);
// The name of the SQLite VFS that opens the tmpfile, whatever file it is asked for.
const char *tmpfile_vfs_name(const struct tmpfile_vfs *tmpfile);
// The errno of the last read or write that failed.
int tmpfile_vfs_errno(const struct tmpfile_vfs *tmpfile);
// Makes the tmpfile durable under `path`, unless a file has that name by now.
MUST_CHECK struct error *tmpfile_vfs_publish(struct tmpfile_vfs *tmpfile, const char *path,
                                             bool *lost_race);
void tmpfile_vfs_free(
    struct tmpfile_vfs *tmpfile); // after its connection has closed; takes NULL too

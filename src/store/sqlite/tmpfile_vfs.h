// A new database file that has no name until it is whole. However the process ends before that,
// nothing is left behind, so it needs no journal.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct tmpfile_vfs;

// Makes the file in the folder of `path`. NULL if that file system cannot make an unnamed file.
struct tmpfile_vfs *tmpfile_vfs_create(const char *path, mode_t permissions);
// The name to give sqlite3_open_v2, which then opens the unnamed file whatever path it is given.
const char *tmpfile_vfs_name(const struct tmpfile_vfs *tmpfile);
int tmpfile_vfs_descriptor(const struct tmpfile_vfs *tmpfile);
int tmpfile_vfs_errno(const struct tmpfile_vfs *tmpfile); // of the last read or write that failed
// Syncs the file and links it as `path`. Sets `lost_race` instead if that name has been taken.
MUST_CHECK struct error *tmpfile_vfs_publish(struct tmpfile_vfs *tmpfile, const char *path,
                                             bool *lost_race);
// Call it after the connection has closed. Takes NULL too.
void tmpfile_vfs_free(struct tmpfile_vfs *tmpfile);

// A new database file that has no name until it is whole. However the process ends before that,
// nothing is left behind, so it needs no journal.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct draft;

// In the folder of `path`. NULL if its file system has no unnamed files, or cannot make one.
struct draft *draft_create(const char *path, mode_t permissions);
// The name of the SQLite VFS that opens the draft, whatever file it is asked for.
const char *draft_vfs_name(const struct draft *draft);
// The errno of the last read or write that failed.
int draft_errno(const struct draft *draft);
// Makes the draft durable under `path`, unless a file has that name by now.
MUST_CHECK struct error *draft_publish(struct draft *draft, const char *path, bool *lost_race);
void draft_free(struct draft *draft); // after its connection has closed; takes NULL too

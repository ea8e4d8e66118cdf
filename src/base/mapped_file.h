// A regular file, mapped read-only. Paths come from recordings, so nothing else is ever opened.
// If the file shrinks meanwhile, the lost pages read as zeros instead of ending the process.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <sys/stat.h>

struct mapped_file {
    struct span content;
    struct stat status;
    struct mapping_guard *guard;
};

// Opens `path` for reading unless it is a FIFO, device or the like. On failure errno tells why.
MUST_CHECK struct error *open_regular_file(const char *path, int *descriptor, struct stat *status);

MUST_CHECK struct error *mapped_file_open(struct mapped_file *file, const char *path);
// The same for an open regular file; the descriptor stays the caller's. `name` is for messages.
MUST_CHECK struct error *mapped_file_adopt(struct mapped_file *file, int descriptor,
                                           const char *name);

// Whether some read has met a page that was gone.
bool mapped_file_shrank(const struct mapped_file *file);
// Takes the whole pages of a part out of the resident set. They can still be read.
void mapped_file_release(const struct mapped_file *file, size_t offset, size_t size);
// Also takes a zero-initialised or closed file.
void mapped_file_close(struct mapped_file *file);

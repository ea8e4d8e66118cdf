// A report's file, which appears whole or not at all.
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

// Who may read what is made from a source.
struct readers {
    const char *model; // nobody who cannot read this file; NULL sets no such limit
    mode_t most;       // and no more than these permissions allow
};

struct output_file {
    FILE *stream;
    const char *name;
    char *final_path;     // NULL where the stream is a pipe or device
    char *temporary_path; // NULL also while the file has no name
};

// `path` is NULL or "-" for standard output. No SQLite file is replaced.
MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path,
                                          struct readers readers);
// Flushes a stream, and fails with the true cause if any write to it has failed.
MUST_CHECK struct error *output_flush(FILE *stream, const char *name);
// Puts the file in place if `failure` is NULL and all was written; else discards it.
MUST_CHECK struct error *output_file_close(struct output_file *file, struct error *failure);

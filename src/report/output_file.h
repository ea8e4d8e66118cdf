// A report's file, which appears whole or not at all.
#pragma once

#include "base/error.h"

#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *name;
    char *final_path;     // NULL where the stream is a pipe or device
    char *temporary_path; // NULL also while the file has no name
};

// `path` is NULL or "-" for standard output. `database` is the SQLite file that the report comes
// from, or NULL: the report is readable by no one who cannot read that. No SQLite file is replaced.
MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path,
                                          const char *database);
// Flushes a stream, and fails with the true cause if any write to it has failed.
MUST_CHECK struct error *output_flush(FILE *stream, const char *name);
// Puts the file in place if `failure` is NULL and all was written; else discards it.
MUST_CHECK struct error *output_file_close(struct output_file *file, struct error *failure);

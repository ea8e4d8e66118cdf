// Judges whether a local file is the one that ran, for a recording that has no build id of it.
#pragma once

#include "search/finder.h"

// Why a file may not be the one that ran.
struct doubt {
    const char *reason; // a string literal; NULL if there is no doubt
    bool is_proof;      // that it is another file, rather than a lack of proof that it is the same
};

struct doubt evidence_against(const struct dso_query *query, const struct elf_file *file);

// When the file was last written, and when it was created; 0 if that is not known.
int64_t file_changed_ns(const struct stat *status);
int64_t file_birth_ns(const char *path);

// Whether the file at `path` was written, replaced or created after the recording ended.
bool changed_since_recording(const struct dso_origin *origin, const char *path);

// File systems hand a deleted file's inode number to the next one, with a new generation. False if
// this one does not tell it.
bool file_generation(const char *path, uint32_t *value);

// Whether code of this file cannot run on the recorded architecture.
bool is_for_another_architecture(const struct dso_origin *origin, const struct elf_file *file);

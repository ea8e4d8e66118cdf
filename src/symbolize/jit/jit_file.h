// Finds the perf map or jitdump that a recorded process wrote. Neither has a build id, and both are
// named after a pid, so a file that the user did not point to must look like that process's.
#pragma once

#include "base/mapped_file.h"
#include "search/identity.h"
#include "symbolize/jit/jit_dump.h"

struct jit_file {
    char *path; // NULL if there is no usable file
    // When it was last written; 0 if the user pointed to it, so that it may be a copy.
    int64_t written_at_ns;
    bool may_grow;  // the recording still runs
    int descriptor; // open only then: a recording can have thousands of runtimes
    struct mapped_file mapping;
    struct jit_dump dump;   // of a jitdump, once it has a header
    char *problem, *remedy; // why there is no file
};

// For a dso of kind DSO_PERF_MAP or DSO_JITDUMP.
void jit_file_open(struct jit_file *file, const struct search_options *search,
                   const struct dso_origin *origin, const struct dso_identity *identity);
// The perf map of the process that `identity` names, whatever its kind and path.
void jit_file_open_perf_map(struct jit_file *file, const struct search_options *search,
                            const struct dso_origin *origin, struct dso_identity identity);
// Maps a jitdump anew if it has grown, and tells whether it has.
bool jit_file_follow(struct jit_file *file);
void jit_file_close(struct jit_file *file);

// Finds the text of a build's source files: at their paths, below the user's folders, or from
// debuginfod.
#pragma once

#include "report/annotate/annotation.h"

// Zero-initialised has no folders.
struct source_search {
    VECTOR(char *) folders; // real paths
    bool trusts_user;       // show a file that only seems changed
    bool has_timed_out;     // so debuginfod is not asked again
};

MUST_CHECK struct error *source_search_add_folder(struct source_search *search, const char *path);
void source_search_deinit(struct source_search *search);

// Seeks the file if that has not been done. NULL for id 0.
const struct source_file *source_search_file(struct source_search *search, struct build *build,
                                             uint32_t file_id);
// NULL if the line may not be shown.
const char *source_search_line(struct source_search *search, struct build *build, uint32_t file_id,
                               uint32_t line);

// Judges whether a file is the one that a build was compiled from.
#pragma once

#include "base/mapped_file.h"
#include "report/annotate/annotation.h"

struct source_verdict {
    enum source_state state;
    const char *remark; // a string literal
};

// Whether the text has the checksum of the debug info, if need be without CRs and byte order mark.
bool source_matches_checksum(const struct source_file *file, struct span text);

// `path` is where the content was read, or NULL if a server gave it. With `trusts_user` only a
// checksum or a missing line shows a change.
struct source_verdict source_judge(const struct build *build, const struct source_file *file,
                                   const struct mapped_file *content, const char *path,
                                   bool trusts_user);

// Takes the next line off `rest`, without its ending. False at the end.
bool source_next_line(struct span *rest, struct span *line);

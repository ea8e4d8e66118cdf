// Decides whether a file may be printed. A database can name any path, and can come with a binary
// whose debug info names it too, so neither is reason enough. Paths here are real ones: absolute,
// and without links or "..".
#pragma once

#include "report/annotate/annotation.h"

// Whether it is named as source code is: by its extension, or as a header such as include/vector.
bool is_named_like_source(const char *path);

// Whether it is where the system installs headers and libraries.
bool is_system_source(const char *path);

// Whether `path` lies below `folder`.
bool path_is_below(const char *path, const char *folder);

// Whether a file that the build's debug info names may be shown although the user did not point to
// it. Either the system or a debuginfod server supplies the debug info, or the file is the
// system's, or it is in the binary's project, or a recording of this machine is annotated in a
// folder above it.
bool build_vouches_for(const struct build *build, const struct source_file *file, const char *path);

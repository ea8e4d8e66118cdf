// A new file that gets its name only once it is whole. However the process ends before that,
// nothing is left behind.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// A descriptor of such a file in the folder of `path`. Negative if that file system has no unnamed
// files, or cannot make one.
int unnamed_file_create(const char *path, mode_t permissions);
// Replaces nothing. If it fails, errno says why.
bool unnamed_file_link(int descriptor, const char *path);

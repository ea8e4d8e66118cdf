// A new file that gets its name only once it is whole. However the process ends before that,
// nothing is left behind.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Opens one in the folder of `path`. Some file systems, such as NFS, have no unnamed files. There
// it fails if `hidden_path` is NULL, and else makes a private file whose path the caller frees.
int unnamed_file_create(const char *path, mode_t permissions, char **hidden_path);
// These replace nothing; on failure errno says why. The second picks a hidden name beside `path`.
bool unnamed_file_link(int descriptor, const char *path);
bool unnamed_file_link_hidden(int descriptor, const char *path, char **hidden_path);

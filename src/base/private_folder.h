// A temporary folder that only this user can enter, and that goes however the process ends: a child
// process waits for that, and removes it. Any thread may use it.
#pragma once

#include "base/error.h"

#include <sys/stat.h>

struct private_folder;

// Only chooses its name, which nobody can guess.
struct private_folder *private_folder_new(void);
const char *private_folder_path(const struct private_folder *folder);
// Makes a new folder within it. The caller frees the path.
MUST_CHECK struct error *private_folder_add(struct private_folder *folder, char **path);
void private_folder_free(struct private_folder *folder); // takes NULL too

// Makes the folders that a file at `path` needs. If that fails, making the file will say why.
void make_parent_folders(const char *path, mode_t permissions);
// Follows no links.
void remove_tree(const char *path);

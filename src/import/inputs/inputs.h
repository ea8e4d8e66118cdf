// The recordings that an import's INPUTs stand for. Folders are walked and archives unpacked before
// anything is imported, so that the binaries of every archive serve every recording. A compressed
// recording and a pipe are unpacked only when their turn comes.
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "perfdata/file/archive.h"

#include <sys/types.h>

// The text belongs to the list that the input is in.
struct input {
    const char *path;         // where it can be read now; "-" is standard input
    const char *name;         // for messages, such as fleet.tar/web1/perf.data
    const char *profile_name; // an end of `name`
    const char *location;     // for profiles.input_path; NULL for a pipe
    bool is_directory;
    struct error *error; // why it cannot be imported, with its name

    // For what came out of an archive.
    int depth; // how many archives are around it
    struct archive_usage *usage;
    const char *damage; // why a compressed file could be read only in part
    bool is_cut;
};

// Zero-initialised is empty.
struct inputs {
    VECTOR(struct input) all;
    VECTOR(const char *) sources; // the files and directories that are read, archives included
    size_t skipped_count;         // entries of folders and archives that are no recordings
    struct hash_map visited;      // folders and archives, by device and inode
    const char *binaries_only;    // an archive that has binaries and no recording

    struct private_folder *temporary;
    const struct inputs *outer; // which owns that folder, if this list is of a pipe or stream
    VECTOR(char *) unpacked_folders;
    struct arena text;
};

// A folder or archive stands for all the recordings below it, in the order of their names.
void inputs_add(struct inputs *inputs, const char *path);
// After the last one. Lengthens the profiles' names until they differ.
void inputs_finish(struct inputs *inputs);
// Fills an empty list with what is in `input`, which is one of `outer` and is open as `file`.
void inputs_unpack(struct inputs *inputs, const struct inputs *outer, const struct input *input,
                   struct input_file *file);
// A build-id cache of the binaries in the archives. It may not exist.
const char *inputs_binaries(const struct inputs *inputs);

// Permissions for a new database that let nobody read it who cannot read every input.
mode_t inputs_permissions(const struct inputs *inputs);
bool inputs_have_pipe(const struct inputs *inputs);
bool inputs_have_file(const struct inputs *inputs, const char *path);
void inputs_deinit(struct inputs *inputs);

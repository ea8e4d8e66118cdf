// Saves those members of an archive that an import can use. Only regular files are made, and only
// below the folders given, whatever the members are called.
#pragma once

#include "perfdata/file/archive.h"

struct unpacked {
    size_t binary_count, skipped_count;
    VECTOR(struct error *) errors; // about members that look like recordings, and were not saved
};

// Whether a file is called as recordings are, so that it is a fault if it is none.
bool is_named_like_recording(const char *name);
// Whether it is the name of a ring buffer's file in a `perf record --threads` directory.
bool is_named_like_part(const char *name);

// Saves `member` and all that follow it below `folder`, and their binaries in the build-id cache
// `cache`. An error that ends the reading is the reader's. The caller owns the result.
struct unpacked unpack_members(struct archive_reader *reader, struct archive_member *member,
                               const char *folder, const char *cache);
// Saves one member as `path`, which must be new. False if no file was made.
bool unpack_file(struct archive_reader *reader, const struct archive_member *member,
                 const char *path);

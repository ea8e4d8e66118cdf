// Reads the members of a tar or zip archive, compressed or not, from a file or a pipe. A single
// compressed file is an archive with one member, which has no name.
#pragma once

#include "base/buffer.h"
#include "perfdata/file/gzip_stream.h"
#include "perfdata/file/input.h"

#include <locale.h>
#include <stdatomic.h>

// Shared by an archive and those within it, so that nesting does not multiply the limits.
struct archive_usage {
    _Atomic uint64_t compressed_size, decompressed_size, member_count;
};

struct archive_member {
    const char *name; // as the archive has it, so not to be trusted; NULL in a compressed file
    const char *link; // where a symbolic link leads, or NULL
    bool is_file;
    int64_t modified_ns; // the latest that it can be; 0 if unknown
    struct span start;   // some kilobytes
};

struct archive_reader {
    struct archive *archive;
    struct input_file *input;
    struct archive_usage *usage;
    bool is_outermost, has_given_start, has_input_ended;
    locale_t locale;
    struct buffer compressed, piece;
    uint64_t member_count;

    bool is_gzip;
    struct gzip_stream gzip;
    struct span unread; // of `compressed`
    struct buffer inflated;

    struct error *error; // ends the reading
    // Whether the error lies in the archive, and whether that only lacks its end.
    bool is_damaged, is_cut;
};

// Whether an input that starts like this is compressed or an archive.
bool archive_starts_with(struct span start);

// `input` has been opened and not prepared. The reader must not move.
void archive_reader_init(struct archive_reader *reader, struct input_file *input,
                         struct archive_usage *usage, bool is_outermost);
// False at the end, after an error, and at once if the input is no archive. The member lasts until
// the next call.
bool archive_reader_next(struct archive_reader *reader, struct archive_member *member);
// Writes the member that was given last, or as much of it as can be read.
void archive_reader_save(struct archive_reader *reader, int descriptor);
void archive_reader_deinit(struct archive_reader *reader);

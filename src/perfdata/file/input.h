// Opens one file of a recording, so that it is either mapped whole or, for a live pipe, read as it
// comes. A file that is compressed whole or piped in is first copied to a temporary file, since
// what is needed to read its records stands at its end.
#pragma once

#include "base/mapped_file.h"
#include "perfdata/read_stats.h"

enum {
    INPUT_START_SIZE = 512
};

struct input_file {
    struct mapped_file file;
    bool is_piped, is_live;
    int descriptor; // of a live pipe
    int64_t modified_ns;
    uint8_t start[INPUT_START_SIZE]; // what has been read of a live pipe
    size_t start_size;
};

// Opens an input that starts as a recording does, and refuses any other. "-" is standard input.
MUST_CHECK struct error *input_open(struct input_file *input, const char *path,
                                    struct read_stats *stats);
// Whether `path` is a regular file that input_open would take.
bool input_is_recording(const char *path);

// All of a mapped input, or the start of a live one.
struct span input_content(const struct input_file *input);

// Waits for more of a live pipe. `size` is 0 at its end.
MUST_CHECK struct error *input_read(struct input_file *input, void *into, size_t capacity,
                                    size_t *size);

// Also takes a zero-initialised input.
void input_close(struct input_file *input);

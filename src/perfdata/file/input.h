// Opens one file of a recording, so that it is either mapped whole or, for a live pipe, read as it
// comes. A file that is piped in is first copied to a temporary file, since what is needed to read
// its records stands at its end.
#pragma once

#include "base/mapped_file.h"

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

// Opens any file or pipe, and reads its start. "-" is standard input. Close it even after an error.
MUST_CHECK struct error *input_open(struct input_file *input, const char *path);
// Makes an open input ready for its records to be read. Refuses one that is no recording.
MUST_CHECK struct error *input_prepare(struct input_file *input);

bool input_starts_as_recording(struct span start);
// Whether `path` is a regular file that starts so.
bool input_is_recording(const char *path);

// All of a mapped input, or else its start.
struct span input_content(const struct input_file *input);

// Waits for more of a live pipe. `size` is 0 at its end.
MUST_CHECK struct error *input_read(struct input_file *input, void *into, size_t capacity,
                                    size_t *size);

// Also takes a zero-initialised input.
void input_close(struct input_file *input);

#include "perfdata/file/input.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/temporary_file.h"
#include "perfdata/file/file_header.h"
#include "perfdata/file/foreign_input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    COPY_SIZE = 256 << 10,
    PIPE_CAPACITY = 1 << 20,
};

struct span input_content(const struct input_file *input)
{
    return input->is_live ? (struct span){input->start, input->start_size} : input->file.content;
}

struct error *input_read(struct input_file *input, void *into, size_t capacity, size_t *size)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(input->descriptor, into, capacity));
    *size = count > 0 ? (size_t)count : 0;
    return count < 0 ? error_from_errno("cannot read") : NULL;
}

// Reads on until `wanted` bytes of the start are there, or the input ends.
static struct error *read_start(struct input_file *input, size_t wanted)
{
    for (size_t size = 1; size && input->start_size < wanted; input->start_size += size)
        TRY(input_read(input, input->start + input->start_size, wanted - input->start_size, &size));
    return NULL;
}

bool input_starts_as_recording(struct span start)
{
    bool swapped;
    return has_perf_magic(start, &swapped);
}

static struct error *copy_all(struct input_file *input, int descriptor)
{
    SCOPED(buffer_deinit) struct buffer room = {0};
    uint64_t offset = 0;
    for (struct span piece = input_content(input); piece.size;) {
        TRY(temporary_file_write(descriptor, offset, piece));
        offset += piece.size;
        piece.bytes = (uint8_t *)buffer_room(&room, COPY_SIZE);
        TRY(input_read(input, room.bytes, COPY_SIZE, &piece.size));
    }
    return mapped_file_adopt(&input->file, descriptor, "its temporary copy");
}

static struct error *map_copy(struct input_file *input)
{
    int descriptor;
    TRY(temporary_file_open(&descriptor));
    struct error *error = copy_all(input, descriptor);
    close(descriptor);
    return error;
}

static struct error *open_descriptor(struct input_file *input, const char *path,
                                     struct stat *status)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    if ((is_standard_input ? fstat(STDIN_FILENO, status) : stat(path, status)) != 0)
        return error_from_errno("cannot open");
    if (is_standard_input && isatty(STDIN_FILENO))
        return error_new(
            "it is a terminal. Pipe a recording in: `perf record -o - ... | perf2db -`");
    if (!is_standard_input && !S_ISREG(status->st_mode) && !S_ISFIFO(status->st_mode))
        return error_new("not a perf recording: it is neither a file nor a pipe");
    input->descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->descriptor < 0 && errno == EACCES)
        return error_new("permission denied: perf lets only the user who recorded, often root, read"
                         " a recording. Take it over with `sudo chown -R $USER FILE`");
    if (input->descriptor < 0)
        return error_from_errno("cannot open");
    input->is_live = true;
    return NULL;
}

struct error *input_open(struct input_file *input, const char *path)
{
    *input = (struct input_file){0};
    struct stat status;
    TRY(open_descriptor(input, path, &status));
    TRY(read_start(input, PIPE_HEADER_SIZE));
    input->is_piped = !S_ISREG(status.st_mode);
    if (!input->is_piped) {
        input->modified_ns = timespec_ns(status.st_mtim);
    } else {
        // Only for speed, so it may fail: with more room the recorder waits less.
        fcntl(input->descriptor, F_SETPIPE_SZ, PIPE_CAPACITY);
        if (has_pipe_header(input_content(input)))
            return NULL;
    }
    return read_start(input, INPUT_START_SIZE);
}

struct error *input_prepare(struct input_file *input)
{
    if (!input_starts_as_recording(input_content(input)))
        return foreign_input_error(input_content(input));
    if (input->is_piped && has_pipe_header(input_content(input)))
        return NULL;
    TRY(input->is_piped ? map_copy(input)
                        : mapped_file_adopt(&input->file, input->descriptor, "cannot map it"));
    close(input->descriptor);
    input->is_live = false;
    return input_starts_as_recording(input->file.content)
               ? NULL
               : foreign_input_error(input->file.content);
}

bool input_is_recording(const char *path)
{
    SCOPED(mapped_file_close) struct mapped_file file;
    error_free(mapped_file_open(&file, path));
    return input_starts_as_recording(file.content);
}

void input_close(struct input_file *input)
{
    if (input->is_live)
        close(input->descriptor);
    mapped_file_close(&input->file);
}

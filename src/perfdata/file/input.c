#include "perfdata/file/input.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/temporary_file.h"
#include "perfdata/file/decompressor.h"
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

static struct error *check_start(struct span start)
{
    bool swapped;
    start.size = MIN_OF(start.size, INPUT_START_SIZE);
    return has_perf_magic(start, &swapped) ? NULL : foreign_input_error(start);
}

struct copy {
    int descriptor;
    uint64_t size;
    struct decompressor decompressor;
    struct buffer piece, decompressed;
};

static struct error *append(struct copy *copy, struct span bytes)
{
    if (!copy->size && bytes.size >= PIPE_HEADER_SIZE)
        TRY(error_wrap(check_start(bytes), "decompressed"));
    TRY(temporary_file_write(copy->descriptor, copy->size, bytes));
    copy->size += bytes.size;
    return NULL;
}

static struct error *append_decompressed(struct copy *copy, struct span piece)
{
    void *room = buffer_room(&copy->decompressed, COPY_SIZE);
    for (decompressor_give(&copy->decompressor, piece); copy->decompressor.has_more;) {
        size_t size;
        TRY(decompressor_take(&copy->decompressor, room, COPY_SIZE, &size));
        TRY(append(copy, (struct span){room, size}));
    }
    return NULL;
}

static struct error *copy_all(struct input_file *input, struct copy *copy, struct read_stats *stats)
{
    struct span piece = input_content(input);
    bool is_compressed = has_zstd_magic(piece);
    void *room = buffer_room(&copy->piece, COPY_SIZE);
    TRY(temporary_file_open(&copy->descriptor));
    while (piece.size && !copy->decompressor.damage) {
        TRY(is_compressed ? append_decompressed(copy, piece) : append(copy, piece));
        piece.bytes = room;
        TRY(input_read(input, room, COPY_SIZE, &piece.size));
    }
    if (!copy->decompressor.is_mid_frame)
        return NULL;
    const char *cause = copy->decompressor.damage ? copy->decompressor.damage : "it is cut short";
    read_stats_add_damage(stats, NULL, copy->decompressor.compressed_size,
                          "the zstd file cannot be read on: %s", cause);
    stats->cut_count += !copy->decompressor.damage;
    return copy->size ? NULL : error_new("nothing of this zstd file can be read: %s", cause);
}

static struct error *map_copy(struct input_file *input, struct read_stats *stats)
{
    struct copy copy = {.descriptor = -1};
    struct error *error = copy_all(input, &copy, stats);
    if (!error)
        error = mapped_file_adopt(&input->file, copy.descriptor, "its temporary copy");
    if (copy.descriptor >= 0)
        close(copy.descriptor);
    decompressor_deinit(&copy.decompressor);
    buffer_deinit(&copy.piece);
    buffer_deinit(&copy.decompressed);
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

struct error *input_open(struct input_file *input, const char *path, struct read_stats *stats)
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
    TRY(read_start(input, INPUT_START_SIZE));
    bool is_compressed = has_zstd_magic(input_content(input));
    if (!is_compressed)
        TRY(check_start(input_content(input)));
    TRY(is_compressed || input->is_piped
            ? map_copy(input, stats)
            : mapped_file_adopt(&input->file, input->descriptor, "cannot map it"));
    close(input->descriptor);
    input->is_live = false;
    return check_start(input->file.content);
}

bool input_is_recording(const char *path)
{
    struct mapped_file file;
    error_free(mapped_file_open(&file, path));
    struct span start = file.content;
    struct decompressor decompressor = {0};
    uint8_t decompressed[PIPE_HEADER_SIZE];
    if (has_zstd_magic(start)) {
        decompressor_give(&decompressor, start);
        start = (struct span){decompressed, 0};
        while (decompressor.has_more && !start.size)
            error_free(
                decompressor_take(&decompressor, decompressed, sizeof decompressed, &start.size));
    }
    bool swapped;
    bool is_recording = has_perf_magic(start, &swapped);
    decompressor_deinit(&decompressor);
    mapped_file_close(&file);
    return is_recording;
}

void input_close(struct input_file *input)
{
    if (input->is_live)
        close(input->descriptor);
    mapped_file_close(&input->file);
}

#include "perfdata/file/archive.h"

#include "base/clock.h"
#include "base/temporary_file.h"
#include "perfdata/file/decompressor.h"
#include "perfdata/file/libarchive.h"

enum {
    START_SIZE = 4096,
    PIECE_SIZE = 64 << 10, // libarchive drops a piece in which it meets damage
    MAX_MEMBERS = 1 << 20,
};

// The filters are named one by one, since some of the others run programs.
static struct archive *new_archive(void)
{
    struct archive *archive = libarchive.read_new();
    if (!archive)
        memory_exhausted();
    libarchive.read_support_filter_bzip2(archive);
    libarchive.read_support_filter_gzip(archive);
    libarchive.read_support_filter_lz4(archive);
    libarchive.read_support_filter_xz(archive);
    libarchive.read_support_filter_zstd(archive);
    libarchive.read_support_format_raw(archive);
    libarchive.read_support_format_tar(archive);
    libarchive.read_support_format_zip_streamable(archive);
    return archive;
}

static bool is_raw(struct archive *archive)
{
    return libarchive.format(archive) == ARCHIVE_FORMAT_RAW;
}

// A file of zeros passes for an empty tar archive.
static bool is_plain(struct archive *archive, int first_status)
{
    return libarchive.filter_count(archive) == 1 &&
           (first_status == ARCHIVE_EOF || is_raw(archive));
}

bool archive_starts_with(struct span start)
{
    if (!start.size)
        return false;
    struct error *error = libarchive_load();
    error_free(error);
    if (error)
        return true; // reading it will say why nobody can tell
    struct archive *archive = new_archive();
    struct archive_entry *entry;
    // Opening fails if a decompressor has taken the input, and found it too short.
    bool is_archive = libarchive.read_open_memory(archive, start.bytes, start.size) != ARCHIVE_OK ||
                      !is_plain(archive, libarchive.read_next_header(archive, &entry));
    libarchive.read_free(archive);
    return is_archive;
}

static struct span read_compressed(struct archive_reader *reader)
{
    struct span piece = input_content(reader->input);
    if (reader->has_given_start) {
        piece.bytes = (uint8_t *)buffer_room(&reader->compressed, PIECE_SIZE);
        reader->error =
            error_first(reader->error, input_read(reader->input, reader->compressed.bytes,
                                                  PIECE_SIZE, &piece.size));
    }
    reader->has_given_start = true;
    reader->has_input_ended = !piece.size;
    reader->usage->compressed_size += reader->is_outermost ? piece.size : 0;
    return piece;
}

static void note_damage(struct archive_reader *reader)
{
    if (reader->error)
        return;
    const char *cause = libarchive.error_string(reader->archive);
    reader->is_damaged = true;
    reader->is_cut = reader->has_input_ended;
    reader->error = reader->is_cut ? error_new("the archive is cut short")
                                   : error_new("the archive cannot be read on: %s",
                                               cause ? cause : "it is damaged");
}

static struct span read_inflated(struct archive_reader *reader)
{
    struct span piece = {(uint8_t *)buffer_room(&reader->inflated, PIECE_SIZE), 0};
    while (!reader->error) {
        reader->error = gzip_stream_read(&reader->gzip, &reader->unread, reader->inflated.bytes,
                                         PIECE_SIZE, &piece.size);
        if (piece.size || reader->has_input_ended)
            break;
        if (!reader->unread.size)
            reader->unread = read_compressed(reader);
    }
    if (!piece.size && !reader->gzip.is_between_members)
        note_damage(reader);
    return piece;
}

static la_ssize_t read_input(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct archive_reader *reader = context;
    struct span piece = reader->is_gzip ? read_inflated(reader) : read_compressed(reader);
    *bytes = piece.bytes;
    return reader->error ? -1 : (la_ssize_t)piece.size;
}

void archive_reader_init(struct archive_reader *reader, struct input_file *input,
                         struct archive_usage *usage, bool is_outermost)
{
    *reader = (struct archive_reader){
        .input = input, .usage = usage, .is_outermost = is_outermost, .error = libarchive_load()};
    if (reader->error)
        return;
    reader->archive = new_archive();
    struct span start = input_content(input);
    reader->is_gzip = start.size >= 2 && memcmp(start.bytes, "\x1f\x8b", 2) == 0;
    if (reader->is_gzip)
        gzip_stream_init(&reader->gzip);
    reader->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
    if (libarchive.read_open(reader->archive, reader, NULL, read_input, NULL) != ARCHIVE_OK)
        note_damage(reader);
}

// Reads the next piece of a member into `piece`. False if there is none.
static bool read_piece(struct archive_reader *reader, size_t size)
{
    reader->piece.size = 0;
    la_ssize_t count =
        reader->error
            ? 0
            : libarchive.read_data(reader->archive, buffer_room(&reader->piece, PIECE_SIZE), size);
    if (count < 0)
        note_damage(reader);
    if (count <= 0)
        return false;
    reader->piece.size = (size_t)count;
    reader->usage->decompressed_size += (size_t)count;
    if (!reader->error)
        reader->error = decompression_check_ratio(reader->usage->compressed_size,
                                                  reader->usage->decompressed_size);
    return !reader->error;
}

// Most formats cut off the fraction of a second.
static int64_t latest_time_of(const struct archive_reader *reader, struct archive_entry *entry)
{
    struct timespec time = {libarchive.entry_mtime(entry), libarchive.entry_mtime_nsec(entry)};
    if (reader->is_gzip && is_raw(reader->archive))
        time.tv_sec = (time_t)reader->gzip.header.time;
    time.tv_nsec = time.tv_nsec ? time.tv_nsec : 999999999;
    return time.tv_sec > 0 && time.tv_sec < INT64_MAX / 1000000000 ? timespec_ns(time) : 0;
}

bool archive_reader_next(struct archive_reader *reader, struct archive_member *member)
{
    // libarchive could skip what is left of a member, but that must count against the limit too.
    while (reader->member_count && read_piece(reader, PIECE_SIZE))
        ;
    if (reader->error)
        return false;
    struct archive_entry *entry;
    locale_t before = uselocale(reader->locale); // names are converted to its encoding
    int status = libarchive.read_next_header(reader->archive, &entry);
    bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    const char *name = has_entry ? libarchive.entry_pathname(entry) : NULL;
    uselocale(before);
    // The checksum comes after the archive's end.
    while (status == ARCHIVE_EOF && reader->is_gzip && read_inflated(reader).size)
        ;
    if (status == ARCHIVE_EOF ||
        (has_entry && !reader->is_gzip && is_plain(reader->archive, status)))
        return false;
    if (!has_entry) {
        note_damage(reader);
        return false;
    }
    reader->member_count++;
    if (++reader->usage->member_count > MAX_MEMBERS) {
        reader->error =
            error_new("the archive has more than %d members, which is the limit", MAX_MEMBERS);
        return false;
    }
    read_piece(reader, START_SIZE);
    *member =
        (struct archive_member){.name = is_raw(reader->archive) ? NULL
                                        : name                  ? name
                                                                : "",
                                .link = libarchive.entry_symlink(entry),
                                .is_file = libarchive.entry_filetype(entry) == AE_IFREG &&
                                           !libarchive.entry_hardlink(entry),
                                .modified_ns = latest_time_of(reader, entry),
                                .start = {(uint8_t *)reader->piece.bytes, reader->piece.size}};
    return !reader->error;
}

void archive_reader_save(struct archive_reader *reader, int descriptor)
{
    uint64_t offset = 0;
    do {
        reader->error = temporary_file_write(
            descriptor, offset, (struct span){(uint8_t *)reader->piece.bytes, reader->piece.size});
        offset += reader->piece.size;
    } while (read_piece(reader, PIECE_SIZE));
}

void archive_reader_deinit(struct archive_reader *reader)
{
    if (reader->archive)
        libarchive.read_free(reader->archive);
    if (reader->locale)
        freelocale(reader->locale);
    gzip_stream_deinit(&reader->gzip);
    buffer_deinit(&reader->inflated);
    buffer_deinit(&reader->compressed);
    buffer_deinit(&reader->piece);
    error_free(reader->error);
}

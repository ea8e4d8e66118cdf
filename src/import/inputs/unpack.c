#include "import/inputs/unpack.h"

#include "base/clock.h"
#include "base/private_folder.h"
#include "base/text.h"
#include "elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

bool is_named_like_recording(const char *name)
{
    return fnmatch("*.data?(.old|.+([0-9])|.[0-9]*[0-9])?(.gz|.xz|.bz2|.zst|.lz4|.lz|.lzma|.lzo|."
                   "br|.Z|.7z|.rar|.zip)",
                   name, FNM_EXTMATCH | FNM_PERIOD) == 0;
}

bool is_named_like_part(const char *name)
{
    return fnmatch("data.+([0-9])", name, FNM_EXTMATCH) == 0;
}

// `name` below `folder`, without the parts that could lead out of it. The caller frees it.
static char *path_below(const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_append_text(&path, folder);
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        if (length > 2 || strspn(name, ".") < length)
            buffer_printf(&path, "/%.*s", (int)length, name);
    }
    if (path.size == strlen(folder))
        buffer_append_text(&path, "/unnamed");
    return buffer_take(&path);
}

bool unpack_file(struct archive_reader *reader, const struct archive_member *member,
                 const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    archive_reader_save(reader, descriptor);
    // A file is not newer than the archive that holds it.
    int64_t outer_ns = reader->input->modified_ns, time_ns = member->modified_ns;
    time_ns = time_ns && outer_ns ? MIN_OF(time_ns, outer_ns) : MAX_OF(time_ns, outer_ns);
    struct timespec time = {time_ns / 1000000000, time_ns % 1000000000};
    if (time_ns > 0)
        futimens(descriptor, (struct timespec[]){time, time});
    close(descriptor);
    return true;
}

// Moves a binary into the build-id cache, under the build id that is in the file. A copy of
// kallsyms has no build id, but in perf's cache its folder is named after that of the kernel.
static void file_in_cache(const char *path, const char *member_name, const char *cache)
{
    struct elf_file *file = NULL;
    error_free(elf_file_open(&file, path));
    char *folder =
        xstrndup(member_name, (size_t)MAX_OF(path_last_part(member_name) - member_name - 1, 0));
    struct build_id id = file ? file->build_id : build_id_from_text(path_last_part(folder));
    char text[BUILD_ID_TEXT_SIZE];
    if (build_id_to_text(&id, text)) {
        // Of a stripped binary and an unstripped one, both are kept.
        const char *entry = !file                                                  ? "kallsyms"
                            : elf_file_has_dwarf(file) || !elf_file_has_code(file) ? "debug"
                                                                                   : "elf";
        char *place = xasprintf("%s/.build-id/%.2s/%s/%s", cache, text, text + 2, entry);
        make_parent_folders(place, S_IRWXU);
        rename(path, place);
        free(place);
    }
    free(folder);
    elf_file_close(file);
}

static void unpack_binary(struct archive_reader *reader, const struct archive_member *member,
                          const char *folder, const char *cache)
{
    char *path = xasprintf("%s.binary", folder);
    if (!unpack_file(reader, member, path))
        reader->error = error_from_errno("cannot write %s", path);
    else if (!reader->error)
        file_in_cache(path, member->name, cache);
    unlink(path);
    free(path);
}

// `tar --append` can put one name into an archive several times.
static struct error *unpack_recording(struct archive_reader *reader,
                                      const struct archive_member *member, const char *path)
{
    make_parent_folders(path, S_IRWXU);
    SCOPED(buffer_deinit) struct buffer place = {0};
    buffer_append_text(&place, path);
    if (access(path, F_OK) == 0)
        buffer_printf(&place, "~%zu", (size_t)reader->member_count);
    if (!unpack_file(reader, member, buffer_text(&place)))
        return error_from_errno("%s: cannot be unpacked", member->name);
    return NULL;
}

// Symbolic links are never unpacked. That is harmless for a link to another member, which is
// imported anyway. Any other link that is named like a recording is reported.
static void check_links(struct unpacked *unpacked, const struct buffer *links, const char *folder)
{
    for (size_t at = 0; at < links->size;) {
        const char *name = links->bytes + at, *link = name + strlen(name) + 1;
        at += strlen(name) + strlen(link) + 2;
        char *path = path_below(folder, name);
        make_parent_folders(path, S_IRWXU);
        char *target = xasprintf("%.*s%s", (int)(path_last_part(path) - path), path, link);
        if (link[0] == '/' || access(target, F_OK) != 0)
            vector_push(
                &unpacked->errors,
                error_new("%s: only a link to %s, which is not in the archive", name, link));
        free(target);
        free(path);
    }
}

struct unpacked unpack_members(struct archive_reader *reader, struct archive_member *member,
                               const char *folder, const char *cache)
{
    struct unpacked unpacked = {0};
    SCOPED(buffer_deinit) struct buffer links = {0}; // each name, then where it leads
    do {
        const char *name = path_last_part(member->name);
        struct span start = member->start;
        struct error *error = NULL;
        if (member->link && is_named_like_recording(name))
            buffer_printf(&links, "%s%c%s%c", member->name, 0, member->link, 0);
        if (!member->is_file)
            continue;
        bool is_of_directory =
            is_named_like_part(name) || text_ends_with(member->name, ".data/data") ||
            strstr(member->name, "kcore_dir/kallsyms") || strstr(member->name, "kcore_dir/modules");
        bool is_elf = start.size >= SELFMAG && memcmp(start.bytes, ELFMAG, SELFMAG) == 0;
        if (!is_of_directory && !is_named_like_recording(name) &&
            (is_elf ? !text_equal(name, "kcore") : text_equal(name, "kallsyms"))) {
            unpack_binary(reader, member, folder, cache);
            unpacked.binary_count++;
        } else if (is_of_directory || is_named_like_recording(name) ||
                   input_starts_as_recording(start) || archive_starts_with(start)) {
            char *path = path_below(folder, member->name);
            error = unpack_recording(reader, member, path);
            free(path);
        } else {
            unpacked.skipped_count += name[0] != '.' && !text_equal(name, "probes");
        }
        if (error)
            vector_push(&unpacked.errors, error);
    } while (archive_reader_next(reader, member));
    check_links(&unpacked, &links, folder);
    return unpacked;
}

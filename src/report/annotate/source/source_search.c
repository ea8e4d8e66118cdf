#include "report/annotate/source/source_search.h"

#include "base/text.h"
#include "report/annotate/source/source_access.h"
#include "report/annotate/source/source_check.h"
#include "search/debuginfod.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_SOURCE_SIZE = 64 << 20,
    TAB_WIDTH = 8,
};

struct error *source_search_add_folder(struct source_search *search, const char *path)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) != 0)
        return error_from_errno("--source-dir %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_new("--source-dir %s: not a folder", path);
    vector_push(&search->folders, xstrdup(real));
    return NULL;
}

void source_search_deinit(struct source_search *search)
{
    vector_each (folder, &search->folders)
        free(*folder);
    vector_deinit(&search->folders);
}

static void keep_lines(struct build *build, struct source_file *file, struct span text)
{
    size_t mark = text_byte_order_mark_size((const char *)text.bytes, text.size);
    SCOPED(buffer_deinit) struct buffer plain = {0}, printable = {0};
    for (struct span rest = {text.bytes + mark, text.size - mark}, line;
         source_next_line(&rest, &line);) {
        plain.size = printable.size = 0;
        for (size_t i = 0, column = 0; i < line.size; i++) {
            uint8_t byte = line.bytes[i];
            size_t count = byte == '\t' ? TAB_WIDTH - column % TAB_WIDTH : byte != '\f';
            column += (byte & 0xc0) == 0x80 ? 0 : count;
            while (count--)
                buffer_append_char(&plain, (char)(byte == '\t' ? ' ' : byte));
        }
        text_append_printable(&printable, buffer_text(&plain), plain.size);
        vector_push(&file->lines, arena_strdup(&build->text.arena, buffer_text(&printable)));
    }
}

// Takes this candidate unless one that is as good has been found.
static void offer(struct build *build, struct source_file *file, const char *path,
                  struct source_verdict verdict, struct span text)
{
    if (verdict.state <= file->state)
        return;
    file->state = verdict.state;
    file->remark = interner_keep(&build->text, verdict.remark);
    file->found_path = interner_keep(&build->text, path);
    file->lines.count = 0;
    if (verdict.state > SOURCE_CHANGED && text.size)
        keep_lines(build, file, text);
}

// Why the file may not be shown, or NULL if it may. A matching checksum is always enough: whoever
// built the binary had that content, so nothing private is revealed.
static const char *objection_to(const struct source_search *search, const struct build *build,
                                const struct source_file *file, const char *real, struct span text)
{
    if (source_matches_checksum(file, text))
        return NULL;
    if (!is_named_like_source(real))
        return "it is not named like source code";
    vector_each (folder, &search->folders)
        if (path_is_below(real, *folder))
            return NULL;
    if (!file->debug_path)
        return "only the database names it, and no binary that is here; --source-dir allows a "
               "folder";
    return build_vouches_for(build, file, real)
               ? NULL
               : "it lies outside the binary's project; --source-dir allows a folder";
}

// The real path is that of the open file, so that a link cannot be changed in between.
static struct error *open_source(const char *path, struct mapped_file *content, char real[PATH_MAX])
{
    int descriptor = -1;
    struct stat status;
    TRY(open_regular_file(path, &descriptor, &status));
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    struct error *error = !realpath(link, real) ? error_from_errno("%s", path)
                          : status.st_size > MAX_SOURCE_SIZE
                              ? error_new("%s: past the limit of 64 MiB for a source file", path)
                              : mapped_file_adopt(content, descriptor, path);
    close(descriptor);
    return error;
}

static void try_path(const struct source_search *search, struct build *build,
                     struct source_file *file, const char *path, bool is_download)
{
    if (access(path, F_OK) != 0 && errno != EACCES)
        return;
    SCOPED(mapped_file_close) struct mapped_file content = {0};
    char real[PATH_MAX];
    struct error *error = open_source(path, &content, real);
    struct span text = content.content;
    const char *objection = error         ? error->message
                            : is_download ? NULL
                                          : objection_to(search, build, file, real, text);
    if (!objection && text.size && memchr(text.bytes, 0, text.size))
        objection = "it has NUL bytes, as binary files and UTF-16 do";
    struct source_verdict verdict =
        objection
            ? (struct source_verdict){SOURCE_REFUSED, objection}
            : source_judge(build, file, &content, is_download ? NULL : real, search->trusts_user);
    offer(build, file, error ? path : real, verdict, text);
    error_free(error);
}

// Tries the folder with all of the path, and then with ever less of its start. A file that has more
// of the path is never passed over for one that only shares its name.
static void try_folder(const struct source_search *search, struct build *build,
                       struct source_file *file, const char *folder, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest, '/')) {
        rest += strspn(rest, "/");
        char *candidate = xasprintf("%s/%s", folder, rest), real[PATH_MAX];
        bool is_inside = realpath(candidate, real) && path_is_below(real, folder);
        try_path(search, build, file, candidate, false);
        free(candidate);
        if (is_inside && !file->has_md5)
            return;
    }
}

static void try_server(struct source_search *search, struct build *build, struct source_file *file,
                       const char *path)
{
    if (!file->debug_path || !build->build_id.size || path[0] != '/' ||
        !is_named_like_source(path) || search->has_timed_out || !debuginfod_is_configured())
        return;
    char *cached = NULL;
    int failure = debuginfod_download_source(&build->build_id, path, &cached);
    search->has_timed_out = failure == ETIME;
    if (!failure)
        try_path(search, build, file, cached, true);
    else if (failure != ENOENT && file->state == SOURCE_MISSING)
        file->remark = "it was not found, and the download from debuginfod failed; --source-dir "
                       "can say where it is";
    free(cached);
}

const struct source_file *source_search_file(struct source_search *search, struct build *build,
                                             uint32_t file_id)
{
    struct source_file *file = file_id ? &build->files.items[file_id - 1] : NULL;
    if (!file || file->state != SOURCE_UNSOUGHT)
        return file;
    file->state = SOURCE_MISSING;
    file->remark = "it was not found; --source-dir can say where it is";
    char *path = xstrndup(file->path, PATH_MAX);
    text_restore_bytes(path);
    // The user's folders come first, except for a system header: a file of that name in the project
    // would be another file.
    if (is_system_source(path))
        try_path(search, build, file, path, false);
    for (size_t i = 0; i < search->folders.count && file->state <= SOURCE_CHANGED; i++)
        try_folder(search, build, file, search->folders.items[i], path);
    if (file->state <= SOURCE_CHANGED)
        try_path(search, build, file, path, false);
    if (file->state < SOURCE_UNPROVEN)
        try_server(search, build, file, path);
    free(path);
    return file;
}

const char *source_search_line(struct source_search *search, struct build *build, uint32_t file_id,
                               uint32_t line)
{
    const struct source_file *file = source_search_file(search, build, file_id);
    return file && line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

#include "search/debug_search.h"

#include "base/text.h"
#include "search/host.h"
#include "search/runtime_search.h"

#include <libdeflate.h>

struct debug_link {
    const char *name;
    uint32_t checksum;
    const struct elf_file *runtime;
};

static char *cut_to_folder(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
        return path;
    }
    free(path);
    return xstrdup(".");
}

char *real_folder_of(const char *path)
{
    // Resolving /proc/PID/root would leave the process's mount namespace.
    char *real = text_starts_with(path, "/proc/") ? NULL : realpath(path, NULL);
    return cut_to_folder(real ? real : xstrdup(path));
}

// Takes over `path`.
static struct elf_file *open_linked(const struct debug_link *link, char *path)
{
    struct elf_file *file = NULL;
    error_free(elf_file_open(&file, path));
    free(path);
    if (!file)
        return NULL;
    const struct build_id *id = &link->runtime->build_id;
    struct span stored = file->mapping.content;
    bool is_useful = !file->is_cut_short && (elf_file_has_dwarf(file) || elf_file_has_symtab(file));
    bool is_itself = file->mapping.status.st_ino == link->runtime->mapping.status.st_ino &&
                     file->mapping.status.st_dev == link->runtime->mapping.status.st_dev;
    if (is_useful && !is_itself &&
        (id->size ? build_id_matches(id, &file->build_id)
                  : libdeflate_crc32(0, stored.bytes, stored.size) == link->checksum))
        return file;
    elf_file_close(file);
    return NULL;
}

static struct elf_file *open_linked_below(const struct debug_link *link, const char *root,
                                          const char *folder)
{
    if (!root)
        return NULL;
    struct elf_file *file = open_linked(link, xasprintf("%s%s/%s", root, folder, link->name));
    if (!file)
        file = open_linked(link, xasprintf("%s%s/.debug/%s", root, folder, link->name));
    if (!file)
        file = open_linked(link, xasprintf("%s/usr/lib/debug%s/%s", root, folder, link->name));
    return file;
}

static struct elf_file *follow_debug_link(const struct dso_query *query,
                                          const struct elf_file *runtime, const char *process_root)
{
    const struct elf_section *section = elf_file_section(runtime, ".gnu_debuglink");
    if (!section)
        return NULL;
    struct cursor cursor = cursor_over(section->content, runtime->is_swapped);
    struct debug_link link = {.name = cursor_string(&cursor), .runtime = runtime};
    cursor_take(&cursor, cursor.left % sizeof link.checksum);
    link.checksum = cursor_u32(&cursor);
    if (cursor.overran)
        return NULL;

    char *found_in = real_folder_of(runtime->path);
    char *recorded_in = cut_to_folder(identity_plain_path(query->identity));
    const char *roots[] = {query->search->symfs, "", process_root};
    struct elf_file *file = open_linked_below(&link, "", found_in);
    for (size_t i = 0; i < COUNT_OF(roots) && !file; i++)
        file = open_linked_below(&link, roots[i], recorded_in);
    for (size_t i = 0; i < query->search->debug_dir_count && !file; i++)
        file = open_linked_below(&link, query->search->debug_dirs[i], "");
    free(found_in);
    free(recorded_in);
    return file;
}

// A stripped copy may stand in one place, and the whole binary or its debug file in another.
static struct found_file find_at_recorded_path(const struct dso_query *query,
                                               const struct build_id *id)
{
    char *path = identity_plain_path(query->identity);
    char *below_symfs = symfs_path(query->search, path);
    struct found_file found = {open_by_build_id(below_symfs, id, NEED_DWARF), "symfs"};
    if (!found.file && path[0] == '/')
        found = (struct found_file){open_by_build_id(path, id, NEED_DWARF), "recorded path"};
    free(below_symfs);
    free(path);
    return found;
}

static struct found_file find_local(const struct dso_query *query, const struct elf_file *runtime,
                                    const struct build_id *id)
{
    struct found_file found = finder_find_local(query->finder, id, NEED_DWARF);
    if (!found.file)
        found = find_at_recorded_path(query, id);
    if (found.file)
        return found;
    char *process_root = process_path(query->origin, query->identity->pid, "");
    found =
        (struct found_file){open_system_debug_file(process_root, id, NEED_DWARF), "live process"};
    if (!found.file && runtime)
        found = (struct found_file){follow_debug_link(query, runtime, process_root), "debuglink"};
    free(process_root);
    return found;
}

struct found_file find_debug_file(const struct dso_query *query, const struct elf_file *runtime)
{
    const struct build_id *id = runtime ? &runtime->build_id : &query->identity->build_id;
    struct found_file found = find_local(query, runtime, id);
    if (found.file && elf_file_has_dwarf(found.file))
        return found;
    struct found_file downloaded = finder_download(query->finder, id, NEED_DWARF);
    if (downloaded.file) {
        elf_file_close(found.file);
        return downloaded;
    }
    if (found.file || (runtime && elf_file_has_symtab(runtime)))
        return found;
    return finder_find_local(query->finder, id, NEED_SYMBOLS);
}

struct elf_file *open_mini_debug_info(const struct elf_file *runtime)
{
    const struct elf_section *section = elf_file_section(runtime, ".gnu_debugdata");
    struct elf_file *file = NULL;
    if (section && section->content.size) {
        struct span compressed = section->content;
        void *copy = memcpy(xmalloc(compressed.size), compressed.bytes, compressed.size);
        error_free(elf_file_from_memory(&file, runtime->path, copy, compressed.size));
    }
    return file;
}

struct supplement_link {
    const char *path; // NULL if there is no link
    struct build_id id;
    bool is_standard;       // DWARF 5's .debug_sup, whose checksum is not a build id
    bool is_the_supplement; // which has such a section too
};

static struct supplement_link read_supplement_link(const struct elf_file *file)
{
    const struct elf_section *standard = elf_file_section(file, ".debug_sup");
    const struct elf_section *section =
        standard ? standard : elf_file_section(file, ".gnu_debugaltlink");
    if (!section)
        return (struct supplement_link){0};
    struct cursor cursor = cursor_over(section->content, file->is_swapped);
    cursor_take(&cursor, standard ? 2 : 0); // the version
    bool is_the_supplement = standard && cursor_u8(&cursor);
    const char *path = cursor_string(&cursor);
    cursor_take(&cursor, standard ? 1 : 0); // the checksum's size
    return (struct supplement_link){path, build_id_from_bytes(cursor.next, cursor.left), standard,
                                    is_the_supplement};
}

const char *supplement_path(const struct elf_file *debug)
{
    return read_supplement_link(debug).path;
}

// Takes over `path`, which may be NULL.
static struct elf_file *open_supplement(const struct supplement_link *link, char *path)
{
    struct elf_file *file = NULL;
    if (path)
        error_free(elf_file_open(&file, path));
    free(path);
    if (!file)
        return NULL;
    struct supplement_link own = read_supplement_link(file);
    if (build_id_matches(link->is_standard ? &own.id : &file->build_id, &link->id) &&
        own.is_the_supplement == link->is_standard && !file->is_cut_short)
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *find_supplement(const struct dso_query *query, const struct elf_file *debug)
{
    struct supplement_link link = read_supplement_link(debug);
    if (!link.path)
        return NULL;
    char *folder = real_folder_of(debug->path);
    struct elf_file *file = open_supplement(
        &link, link.path[0] == '/' ? xstrdup(link.path) : xasprintf("%s/%s", folder, link.path));
    if (!file)
        file = open_supplement(&link, xasprintf("%s/%s", folder, path_last_part(link.path)));
    free(folder);
    if (!file)
        file = open_supplement(&link, symfs_path(query->search, link.path));
    if (!file && link.path[0] == '/')
        file = open_supplement(&link, process_path(query->origin, query->identity->pid, link.path));
    if (!file)
        file = finder_find_local(query->finder, &link.id, NEED_DWARF).file;
    return file ? file : finder_download(query->finder, &link.id, NEED_DWARF).file;
}

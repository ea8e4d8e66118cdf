#include "search/finder.h"

#include "base/text.h"
#include "search/debuginfod.h"
#include "search/host.h"
#include "search/placement.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/statfs.h>
#include <unistd.h>

struct listed_file {
    struct build_id id;
    char *path;
};

struct finder {
    const struct search_options *search;
    pthread_mutex_t lock; // held while the folders are walked
    bool has_walked;
    VECTOR(struct listed_file) files; // what the --debug-dir folders hold
    atomic_int download_failure;      // an errno value
};

struct finder *finder_new(const struct search_options *search)
{
    struct finder *finder = xcalloc(1, sizeof *finder);
    finder->search = search;
    pthread_mutex_init(&finder->lock, NULL);
    return finder;
}

void finder_free(struct finder *finder)
{
    vector_each (file, &finder->files)
        free(file->path);
    vector_deinit(&finder->files);
    pthread_mutex_destroy(&finder->lock);
    free(finder);
}

static bool meets_need(const struct elf_file *file, enum file_need need)
{
    if (need == NEED_CODE)
        return elf_file_has_code(file);
    if (need == NEED_SYMBOLS)
        return elf_file_has_symtab(file);
    // What dwz makes of the common parts of several files may be strings alone.
    return elf_file_has_dwarf(file) ||
           (!file->segments.count && elf_file_debug_section(file, "str"));
}

struct elf_file *open_by_build_id(const char *path, const struct build_id *id, enum file_need need)
{
    struct elf_file *file = NULL;
    if (path)
        error_free(elf_file_open(&file, path));
    if (file && build_id_matches(&file->build_id, id) && !file->is_cut_short &&
        meets_need(file, need))
        return file;
    elf_file_close(file);
    return NULL;
}

// Old versions of perf pad ids of 8 and 16 bytes with zeros, which file names do not have.
static struct build_id without_padding(const struct build_id *id)
{
    static const uint8_t zeros[BUILD_ID_MAX_SIZE];
    for (uint8_t size = 8; size <= 16; size += 8)
        if (id->size > size && memcmp(id->bytes + size, zeros, BUILD_ID_MAX_SIZE - size) == 0)
            return build_id_from_bytes(id->bytes, size);
    return *id;
}

static char *build_id_path(const char *folder, const char *subfolder, const struct build_id *id,
                           const char *ending)
{
    char text[BUILD_ID_TEXT_SIZE] = "";
    build_id_to_text(id, text);
    return xasprintf("%s%s/.build-id/%.2s/%s%s", folder, subfolder, text, text + 2, ending);
}

static struct elf_file *open_in_tree(const char *folder, const char *subfolder,
                                     const struct build_id *id, enum file_need need)
{
    struct build_id short_id = without_padding(id);
    char *path = build_id_path(folder, subfolder, &short_id, need == NEED_CODE ? "" : ".debug");
    struct elf_file *file = open_by_build_id(path, id, need);
    free(path);
    return file;
}

struct elf_file *open_system_debug_file(const char *root, const struct build_id *id,
                                        enum file_need need)
{
    return root ? open_in_tree(root, "/usr/lib/debug", id, need) : NULL;
}

static char *cache_entry_in(const char *folder, const char *subfolder, const struct build_id *id,
                            const char *entry)
{
    char *link = build_id_path(folder, subfolder, id, "");
    char *path = xasprintf("%s/%s", link, entry);
    struct stat status;
    // In old caches the link leads to the file itself.
    bool is_file = stat(link, &status) == 0 && S_ISREG(status.st_mode);
    free(is_file ? path : link);
    path = is_file ? link : path;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return path;
    free(path);
    return NULL;
}

static char *find_cache_entry(const char *folder, const char *subfolder, const struct build_id *id,
                              const char *entry)
{
    if (!folder || !id->size)
        return NULL;
    char *path = cache_entry_in(folder, subfolder, id, entry);
    struct build_id other = without_padding(id);
    if (other.size == id->size)
        other.size = BUILD_ID_MAX_SIZE;
    return path || other.size == id->size ? path : cache_entry_in(folder, subfolder, &other, entry);
}

char *build_id_cache_entry(const struct search_options *search, const struct build_id *id,
                           const char *entry)
{
    const char *named = search->buildid_dir ? search->buildid_dir : getenv("PERF_BUILDID_DIR");
    char *path =
        find_cache_entry(named ? named : getenv("HOME"), named ? "" : "/.debug", id, entry);
    return path ? path : find_cache_entry(search->archive_cache, "", id, entry);
}

static struct elf_file *open_in_cache(const struct search_options *search,
                                      const struct build_id *id, enum file_need need)
{
    static const char *const entries[] = {"elf", "vdso", "debug"};
    struct elf_file *file = NULL;
    for (size_t i = 0; i < COUNT_OF(entries) && !file; i++) {
        char *path = build_id_cache_entry(search, id, entries[i]);
        file = open_by_build_id(path, id, need);
        free(path);
    }
    return file;
}

// Only kernel modules are tried in compressed form, or the walk would decompress every archive.
static bool may_be_elf(const FTSENT *entry)
{
    if (strstr(entry->fts_name, ".ko."))
        return true;
    int descriptor = -1;
    struct stat status;
    struct error *error = open_regular_file(entry->fts_path, &descriptor, &status);
    error_free(error);
    if (error)
        return false;
    char magic[SELFMAG];
    bool is_elf = read(descriptor, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
    close(descriptor);
    return is_elf;
}

// The links in an unpacked container image lead to this machine's /proc and /sys.
static bool is_kernel_interface(const FTSENT *folder)
{
    struct statfs file_system;
    return statfs(folder->fts_path, &file_system) == 0 &&
           (file_system.f_type == PROC_SUPER_MAGIC || file_system.f_type == SYSFS_MAGIC);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void walk_folder(struct finder *finder, const char *folder)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, compare_names);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && is_kernel_interface(entry))
            fts_set(walk, entry, FTS_SKIP);
        struct elf_file *file = NULL;
        if (entry->fts_info == FTS_F && entry->fts_statp->st_size && may_be_elf(entry))
            error_free(elf_file_open(&file, entry->fts_path));
        if (file && file->build_id.size)
            vector_push(&finder->files, (struct listed_file){file->build_id, xstrdup(file->path)});
        elf_file_close(file);
    }
    fts_close(walk);
}

static void walk_folders_once(struct finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    for (size_t i = 0; !finder->has_walked && i < finder->search->debug_dir_count; i++)
        walk_folder(finder, finder->search->debug_dirs[i]);
    finder->has_walked = true;
    pthread_mutex_unlock(&finder->lock);
}

static struct elf_file *open_in_debug_dirs(struct finder *finder, const struct build_id *id,
                                           enum file_need need)
{
    const struct search_options *search = finder->search;
    struct elf_file *file = NULL;
    for (size_t i = 0; i < search->debug_dir_count; i++)
        if ((file = open_in_tree(search->debug_dirs[i], "", id, need)))
            return file;
    walk_folders_once(finder);
    vector_each (listed, &finder->files)
        if (build_id_matches(&listed->id, id) && (file = open_by_build_id(listed->path, id, need)))
            return file;
    return NULL;
}

struct found_file finder_find_local(struct finder *finder, const struct build_id *id,
                                    enum file_need need)
{
    struct elf_file *file;
    if (!id->size)
        return (struct found_file){0};
    if ((file = open_in_debug_dirs(finder, id, need)))
        return (struct found_file){file, "debug-dir"};
    if ((file = open_system_debug_file(finder->search->symfs, id, need)))
        return (struct found_file){file, "symfs"};
    if ((file = open_system_debug_file("", id, need)))
        return (struct found_file){file, "debug package"};
    if ((file = open_in_cache(finder->search, id, need)))
        return (struct found_file){file, "build-id cache"};
    return (struct found_file){0};
}

// Takes over the file, which may be NULL.
static struct elf_file *if_suitable(struct elf_file *file, const struct dso_identity *identity)
{
    if (file && mapping_suits(file, identity))
        return file;
    elf_file_close(file);
    return NULL;
}

struct found_file finder_find_suitable(struct finder *finder, const struct dso_identity *identity)
{
    const struct build_id *id = &identity->build_id;
    struct elf_file *file;
    walk_folders_once(finder);
    vector_each (listed, &finder->files)
        if (build_id_matches(&listed->id, id) &&
            (file = if_suitable(open_by_build_id(listed->path, id, NEED_CODE), identity)))
            return (struct found_file){file, "debug-dir"};
    file = if_suitable(open_in_cache(finder->search, id, NEED_CODE), identity);
    return (struct found_file){file, file ? "build-id cache" : NULL};
}

struct found_file finder_download(struct finder *finder, const struct build_id *id,
                                  enum file_need need)
{
    // One time-out is enough: the next file would take as long.
    if (!id->size || !debuginfod_is_configured() || finder->download_failure == ETIME)
        return (struct found_file){0};
    char *path = NULL;
    struct build_id short_id = without_padding(id);
    int failure = debuginfod_download(&short_id, need == NEED_CODE, &path);
    if (failure && failure != ENOENT && finder->download_failure != ETIME)
        finder->download_failure = failure;
    struct elf_file *file = open_by_build_id(path, id, need);
    free(path);
    return (struct found_file){file, file ? "debuginfod" : NULL};
}

const char *finder_download_problem(struct finder *finder)
{
    switch (atomic_load(&finder->download_failure)) {
    case 0:
        return NULL;
    case ETIME:
        return "the debuginfod server was too slow (see DEBUGINFOD_TIMEOUT)";
    case ELIBACC:
        return "DEBUGINFOD_URLS is set, but libdebuginfod is not installed";
    case ECONNREFUSED:
    case EHOSTUNREACH:
        return "the debuginfod server could not be reached";
    default:
        return "the download from the debuginfod server failed";
    }
}

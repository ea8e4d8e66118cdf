#include "base/disk_cache.h"

#include "base/text.h"
#include "base/unnamed_file.h"
#include "base/vector.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    // An entry may take a tenth of the free space. The database is often on the same disk.
    FREE_SPACE_PER_BYTE = 10,
};

static const char entry_ending[] = ".symbols";

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

// Under `sudo -E`, root must not leave folders in another user's home.
static void make_folder(const char *path)
{
    char *parent = xasprintf("%.*s.", (int)(path_last_part(path) - path), path);
    struct stat status;
    if (stat(parent, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0))
        mkdir(path, 0700);
    free(parent);
}

// The XDG specification says to ignore a relative path. The caller frees the result.
static char *cache_home(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && chosen[0] == '/')
        return xstrdup(chosen);
    return home && home[0] == '/' ? xasprintf("%s/.cache", home) : NULL;
}

// Negative if the folder is missing, or if somebody else could put files into it.
static int open_folder(bool creates)
{
    char *parent = cache_home();
    if (!parent)
        return -1;
    char *path = xasprintf("%s/perf2db", parent);
    for (size_t end = strlen(parent); end > 1 && parent[end - 1] == '/'; end--)
        parent[end - 1] = '\0';
    if (creates) {
        make_folder(parent);
        make_folder(path);
    }
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    free(path);
    free(parent);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && is_private(&status)))
        return folder;
    close(folder);
    return -1;
}

// The path leads through the descriptor, so that nobody can swap the folder after it was checked.
static char *entry_path(int folder, uint64_t key)
{
    return xasprintf("/proc/self/fd/%d/%016" PRIx64 "%s", folder, key, entry_ending);
}

bool disk_cache_open(uint64_t key, struct mapped_file *entry)
{
    int folder = open_folder(false);
    if (folder < 0)
        return false;
    char *path = entry_path(folder, key);
    error_free(mapped_file_open(entry, path));
    bool is_usable = entry->content.size && is_private(&entry->status);
    if (is_usable) {
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    } else {
        mapped_file_close(entry);
        unlink(path);
    }
    free(path);
    close(folder);
    return is_usable;
}

void disk_cache_drop(uint64_t key)
{
    int folder = open_folder(false);
    if (folder < 0)
        return;
    char *path = entry_path(folder, key);
    unlink(path);
    free(path);
    close(folder);
}

bool disk_cache_begin(struct disk_cache_entry *entry, uint64_t key, uint64_t size, uint64_t limit)
{
    // A write past `ulimit -f` would end the process.
    struct rlimit largest_file;
    getrlimit(RLIMIT_FSIZE, &largest_file);
    int folder = size <= limit && size <= largest_file.rlim_cur ? open_folder(true) : -1;
    if (folder < 0)
        return false;
    *entry = (struct disk_cache_entry){
        .folder = folder, .file = -1, .path = entry_path(folder, key), .limit = limit};
    struct statvfs disk;
    if (fstatvfs(folder, &disk) == 0 &&
        size <= (uint64_t)disk.f_bavail * disk.f_frsize / FREE_SPACE_PER_BYTE)
        entry->file = unnamed_file_create(entry->path, 0600, NULL);
    if (entry->file >= 0)
        return true;
    free(entry->path);
    close(folder);
    return false;
}

bool disk_cache_append(struct disk_cache_entry *entry, struct span bytes)
{
    ssize_t written = pwrite(entry->file, bytes.bytes, bytes.size, (off_t)entry->size);
    entry->size += bytes.size;
    return written == (ssize_t)bytes.size;
}

struct listed_entry {
    const char *name;
    struct timespec used_at;
    uint64_t size;
};

static int compare_last_used_first(const void *a, const void *b)
{
    struct timespec first = ((const struct listed_entry *)a)->used_at,
                    second = ((const struct listed_entry *)b)->used_at;
    return first.tv_sec != second.tv_sec ? COMPARE(second.tv_sec, first.tv_sec)
                                         : COMPARE(second.tv_nsec, first.tv_nsec);
}

// A process that has an evicted entry mapped goes on reading it.
static void evict(int folder, uint64_t limit)
{
    struct dirent **files = NULL;
    int count = scandirat(folder, ".", &files, NULL, NULL);
    VECTOR(struct listed_entry) entries = {0};
    for (int i = 0; i < count; i++) {
        const char *name = files[i]->d_name;
        struct stat status;
        if (text_ends_with(name, entry_ending) &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            vector_push(&entries,
                        (struct listed_entry){name, status.st_mtim, (uint64_t)status.st_size});
    }
    vector_sort(&entries, compare_last_used_first);
    uint64_t total = 0;
    vector_each (entry, &entries) {
        total += entry->size;
        if (total > limit)
            unlinkat(folder, entry->name, 0);
    }
    vector_deinit(&entries);
    for (int i = 0; i < count; i++)
        free(files[i]);
    free(files);
}

// Of processes that race to write an entry, the first wins. Nothing is synced: what a power cut
// damages fails the caller's check.
void disk_cache_end(struct disk_cache_entry *entry, bool keeps)
{
    if (keeps && unnamed_file_link(entry->file, entry->path))
        evict(entry->folder, entry->limit);
    close(entry->file);
    close(entry->folder);
    free(entry->path);
}

// SQLite opens files only by name, so a draft has a VFS of its own. That also lets it start the
// pages on their way to the disk long before the final sync.
#include "store/sqlite/draft.h"

#include "base/buffer.h"
#include "base/unnamed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WRITEBACK_STEP = 2 << 20
};

struct draft {
    sqlite3_vfs vfs; // first, so that its address is the draft's
    sqlite3_vfs *system_vfs;
    char vfs_name[40];
    int folder, file;
    int last_errno;
    off_t size, written_back;
};

struct draft_file {
    sqlite3_file base;
    struct draft *draft;
};

static struct draft *draft_of(sqlite3_file *file)
{
    return ((struct draft_file *)file)->draft;
}

static int fail(struct draft *draft, int code)
{
    draft->last_errno = errno;
    return code;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    ssize_t got = pread(draft_of(file)->file, bytes, (size_t)size, offset);
    if (got < 0)
        return fail(draft_of(file), SQLITE_IOERR_READ);
    memset((char *)bytes + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct draft *draft = draft_of(file);
    for (ssize_t done = 0, written; done < size; done += written) {
        written = pwrite(draft->file, (const char *)bytes + done, (size_t)(size - done),
                         (off_t)(offset + done));
        if (written < 0)
            return fail(draft, SQLITE_IOERR_WRITE);
    }
    draft->size = MAX_OF(draft->size, offset + size);
    if (draft->size - draft->written_back >= WRITEBACK_STEP) {
        sync_file_range(draft->file, draft->written_back, draft->size - draft->written_back,
                        SYNC_FILE_RANGE_WRITE);
        draft->written_back = draft->size;
    }
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    struct draft *draft = draft_of(file);
    draft->size = size;
    return ftruncate(draft->file, size) == 0 ? SQLITE_OK : fail(draft, SQLITE_IOERR_TRUNCATE);
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = draft_of(file)->size;
    return SQLITE_OK;
}

// For closing, and for the sector size and the device's traits, where 0 means the default.
static int do_nothing(sqlite3_file *file)
{
    (void)file;
    return 0;
}

// For locks, which nobody else can want, and for syncs, which publishing does.
static int ignore_request(sqlite3_file *file, int request)
{
    (void)file, (void)request;
    return SQLITE_OK;
}

static int check_lock(sqlite3_file *file, int *is_locked)
{
    (void)file;
    *is_locked = false;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *out_flags)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = do_nothing,
        .xRead = read_file,
        .xWrite = write_file,
        .xTruncate = truncate_file,
        .xSync = ignore_request,
        .xFileSize = file_size,
        .xLock = ignore_request,
        .xUnlock = ignore_request,
        .xCheckReservedLock = check_lock,
        .xFileControl = control_file,
        .xSectorSize = do_nothing,
        .xDeviceCharacteristics = do_nothing,
    };
    struct draft *draft = (struct draft *)vfs;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return draft->system_vfs->xOpen(draft->system_vfs, name, file, flags, out_flags);
    *(struct draft_file *)file = (struct draft_file){{&methods}, draft};
    if (out_flags)
        *out_flags = flags;
    return SQLITE_OK;
}

// A journal beside the target is not the draft's.
static int find_no_file(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    (void)vfs, (void)name, (void)flags;
    *exists = false;
    return SQLITE_OK;
}

struct draft *draft_create(const char *path, mode_t permissions)
{
    struct draft *draft = xcalloc(1, sizeof *draft);
    char *copy = xstrdup(path);
    draft->folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    draft->file = unnamed_file_create(path, permissions);
    draft->system_vfs = sqlite3_vfs_find(NULL);
    if (!draft->system_vfs || draft->folder < 0 || draft->file < 0) {
        draft_free(draft);
        return NULL;
    }
    snprintf(draft->vfs_name, sizeof draft->vfs_name, "perf2db-draft-%d", draft->file);
    draft->vfs = *draft->system_vfs;
    draft->vfs.zName = draft->vfs_name;
    draft->vfs.xOpen = open_file;
    draft->vfs.xAccess = find_no_file;
    sqlite3_vfs_register(&draft->vfs, false);
    return draft;
}

const char *draft_vfs_name(const struct draft *draft)
{
    return draft->vfs_name;
}

int draft_errno(const struct draft *draft)
{
    return draft->last_errno;
}

// SQLite would apply the journal of a deleted database to the new one.
static struct error *remove_stale_journals(const char *path)
{
    static const char *const endings[] = {"-wal", "-shm", "-journal"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        SCOPED(buffer_deinit) struct buffer journal = {0};
        buffer_printf(&journal, "%s%s", path, endings[i]);
        if (unlink(buffer_text(&journal)) != 0 && errno != ENOENT)
            return error_from_errno("cannot remove the stale %s", buffer_text(&journal));
    }
    return NULL;
}

static struct error *link_into_place(struct draft *draft, const char *path, bool *lost_race)
{
    *lost_race = access(path, F_OK) == 0;
    if (*lost_race)
        return NULL;
    TRY(remove_stale_journals(path));
    if (unnamed_file_link(draft->file, path))
        return NULL;
    *lost_race = errno == EEXIST;
    return *lost_race ? NULL : error_from_errno("cannot create the file");
}

struct error *draft_publish(struct draft *draft, const char *path, bool *lost_race)
{
    if (fsync(draft->file) != 0)
        return error_from_errno("cannot write the file");
    // Keeps a rival from creating the file, and a journal that is not stale, in between.
    flock(draft->folder, LOCK_EX);
    struct error *error = link_into_place(draft, path, lost_race);
    flock(draft->folder, LOCK_UN);
    if (!error && fsync(draft->folder) != 0)
        return error_from_errno("cannot sync the file's folder");
    return error;
}

void draft_free(struct draft *draft)
{
    if (!draft)
        return;
    if (draft->vfs.zName)
        sqlite3_vfs_unregister(&draft->vfs);
    if (draft->file >= 0)
        close(draft->file);
    if (draft->folder >= 0)
        close(draft->folder);
    free(draft);
}

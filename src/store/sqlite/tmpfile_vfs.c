// SQLite opens files only by name, so an unnamed file needs a VFS of its own.
#include "store/sqlite/tmpfile_vfs.h"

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

struct tmpfile_vfs {
    sqlite3_vfs vfs; // first, so that a pointer to it is one to this struct
    sqlite3_vfs *system_vfs;
    char vfs_name[40];
    int folder, file;
    int last_errno;
    off_t size;
};

struct tmpfile_handle {
    sqlite3_file base;
    struct tmpfile_vfs *tmpfile;
};

static struct tmpfile_vfs *vfs_of(sqlite3_file *file)
{
    return ((struct tmpfile_handle *)file)->tmpfile;
}

static int fail(struct tmpfile_vfs *tmpfile, int code)
{
    tmpfile->last_errno = errno;
    return code;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    ssize_t got = pread(vfs_of(file)->file, bytes, (size_t)size, offset);
    if (got < 0)
        return fail(vfs_of(file), SQLITE_IOERR_READ);
    memset((char *)bytes + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct tmpfile_vfs *tmpfile = vfs_of(file);
    for (ssize_t done = 0, written; done < size; done += written) {
        written = pwrite(tmpfile->file, (const char *)bytes + done, (size_t)(size - done),
                         (off_t)(offset + done));
        if (written < 0)
            return fail(tmpfile, SQLITE_IOERR_WRITE);
    }
    tmpfile->size = MAX_OF(tmpfile->size, offset + size);
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    struct tmpfile_vfs *tmpfile = vfs_of(file);
    tmpfile->size = size;
    return ftruncate(tmpfile->file, size) == 0 ? SQLITE_OK : fail(tmpfile, SQLITE_IOERR_TRUNCATE);
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = vfs_of(file)->size;
    return SQLITE_OK;
}

// For closing, and for the sector size and the device's traits, where 0 means the default.
static int do_nothing(sqlite3_file *file)
{
    (void)file;
    return 0;
}

// Nobody else can open the file, so it needs no locks. It is synced once, when it is published.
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
    struct tmpfile_vfs *tmpfile = (struct tmpfile_vfs *)vfs;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return tmpfile->system_vfs->xOpen(tmpfile->system_vfs, name, file, flags, out_flags);
    *(struct tmpfile_handle *)file = (struct tmpfile_handle){{&methods}, tmpfile};
    if (out_flags)
        *out_flags = flags;
    return SQLITE_OK;
}

// A journal that lies beside the target belongs to another database, so SQLite must not see it.
static int find_no_file(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    (void)vfs, (void)name, (void)flags;
    *exists = false;
    return SQLITE_OK;
}

struct tmpfile_vfs *tmpfile_vfs_create(const char *path, mode_t permissions)
{
    struct tmpfile_vfs *tmpfile = xcalloc(1, sizeof *tmpfile);
    char *copy = xstrdup(path);
    tmpfile->folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    tmpfile->file = unnamed_file_create(path, permissions, NULL);
    tmpfile->system_vfs = sqlite3_vfs_find(NULL);
    if (!tmpfile->system_vfs || tmpfile->folder < 0 || tmpfile->file < 0) {
        tmpfile_vfs_free(tmpfile);
        return NULL;
    }
    snprintf(tmpfile->vfs_name, sizeof tmpfile->vfs_name, "perf2db-tmpfile-%d", tmpfile->file);
    tmpfile->vfs = *tmpfile->system_vfs;
    tmpfile->vfs.zName = tmpfile->vfs_name;
    tmpfile->vfs.xOpen = open_file;
    tmpfile->vfs.xAccess = find_no_file;
    sqlite3_vfs_register(&tmpfile->vfs, false);
    return tmpfile;
}

const char *tmpfile_vfs_name(const struct tmpfile_vfs *tmpfile)
{
    return tmpfile->vfs_name;
}

int tmpfile_vfs_descriptor(const struct tmpfile_vfs *tmpfile)
{
    return tmpfile->file;
}

int tmpfile_vfs_errno(const struct tmpfile_vfs *tmpfile)
{
    return tmpfile->last_errno;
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

static struct error *link_into_place(struct tmpfile_vfs *tmpfile, const char *path, bool *lost_race)
{
    *lost_race = access(path, F_OK) == 0;
    if (*lost_race)
        return NULL;
    TRY(remove_stale_journals(path));
    if (unnamed_file_link(tmpfile->file, path))
        return NULL;
    *lost_race = errno == EEXIST;
    return *lost_race ? NULL : error_from_errno("cannot create the file");
}

struct error *tmpfile_vfs_publish(struct tmpfile_vfs *tmpfile, const char *path, bool *lost_race)
{
    if (fsync(tmpfile->file) != 0)
        return error_from_errno("cannot write the file");
    // Keeps a rival from creating the file, and a journal that is not stale, in between.
    flock(tmpfile->folder, LOCK_EX);
    struct error *error = link_into_place(tmpfile, path, lost_race);
    flock(tmpfile->folder, LOCK_UN);
    if (!error && fsync(tmpfile->folder) != 0)
        return error_from_errno("cannot sync the file's folder");
    return error;
}

void tmpfile_vfs_free(struct tmpfile_vfs *tmpfile)
{
    if (!tmpfile)
        return;
    if (tmpfile->vfs.zName)
        sqlite3_vfs_unregister(&tmpfile->vfs);
    if (tmpfile->file >= 0)
        close(tmpfile->file);
    if (tmpfile->folder >= 0)
        close(tmpfile->folder);
    free(tmpfile);
}

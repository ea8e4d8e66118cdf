// Waiting for other programs, the way into and out of WAL mode, and room for what the log holds.
#include "store/sqlite/sqlite.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LONGEST_SLEEP_MS = 20,
    ATTEMPTS_UNTIL_NOTE = 150,
};

int sqlite_wait(void *context, int attempts)
{
    struct sqlite_connection *connection = context;
    struct store *store = connection->base.store;
    if (attempts == ATTEMPTS_UNTIL_NOTE && store->on_wait && !connection->has_said_waiting) {
        store->on_wait(store->name, "is in use by another program");
        connection->has_said_waiting = true;
    }
    sqlite3_sleep(MIN_OF(attempts + 1, LONGEST_SLEEP_MS));
    return !connection->is_cancelled || !*connection->is_cancelled;
}

static int note_wal(void *is_wal, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(bool *)is_wal = values[0] && strcmp(values[0], "wal") == 0;
    return 0;
}

// Changing the mode rewrites a few bytes of one sector, so the journal is turned off for it. If
// the file system does not support WAL, the journal is turned on again.
static int try_to_enter(sqlite3 *database)
{
    bool is_wal = false;
    int status = sqlite3_exec(database, "PRAGMA schema_version; PRAGMA journal_mode", note_wal,
                              &is_wal, NULL);
    if (status == SQLITE_OK && !is_wal)
        status = sqlite3_exec(database,
                              "PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL;"
                              "PRAGMA schema_version; PRAGMA journal_mode",
                              note_wal, &is_wal, NULL);
    if (status != SQLITE_OK)
        return status;
    // Under WAL a commit is whole without a sync, and sqlite_sync_wal makes it durable.
    return sqlite3_exec(database,
                        is_wal ? "PRAGMA synchronous = NORMAL"
                               : "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA",
                        NULL, NULL, NULL);
}

struct error *sqlite_enter_wal(struct sqlite_connection *connection)
{
    // SQLite's own waiting would keep new readers out until the old ones have finished.
    sqlite3_busy_handler(connection->database, NULL, NULL);
    int status, attempts = 0;
    while (((status = try_to_enter(connection->database)) & 0xff) == SQLITE_BUSY)
        if (!sqlite_wait(connection, attempts++))
            break;
    struct error *error = status == SQLITE_OK ? NULL : sqlite_error(connection);
    sqlite3_busy_handler(connection->database, sqlite_wait, connection);
    return error;
}

struct error *sqlite_sync_wal(struct sqlite_connection *connection)
{
    TRY(sqlite_run(connection, "PRAGMA schema_version"));
    sqlite3_file *log = NULL;
    sqlite3_file_control(connection->database, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        return error_from_errno("cannot sync the write-ahead log");
    return NULL;
}

int64_t disk_room(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || !disk.f_blocks)
        return INT64_MAX;
    uint64_t room = (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
    return (int64_t)MIN_OF(room, (uint64_t)INT64_MAX);
}

struct error *sqlite_read_size(struct sqlite_connection *connection, int64_t *size)
{
    return statement_run(&connection->base,
                         "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                         NULL, 0, size);
}

struct error *sqlite_reserve_room(struct sqlite_connection *connection)
{
    struct store *store = connection->base.store;
    int64_t size;
    TRY(sqlite_read_size(connection, &size));
    struct stat file;
    if (size <= connection->size_at_begin || stat(store->target, &file) != 0)
        return NULL;
    int cached, highest; // the commit has yet to write the cached pages to the log
    sqlite3_db_status(connection->database, SQLITE_DBSTATUS_CACHE_USED, &cached, &highest, false);
    if (size - MAX_OF(file.st_size, file.st_blocks * S_BLKSIZE) + cached >
        disk_room(store->target)) {
        store->is_disk_full = true;
        return error_new("the disk is full");
    }
    // The room is taken now, since the log of a later transaction could use it up.
    int descriptor = open(store->target, O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fallocate(descriptor, FALLOC_FL_KEEP_SIZE, file.st_size, size - file.st_size);
        close(descriptor);
    }
    return NULL;
}

bool sqlite_leave_wal(struct sqlite_connection *connection)
{
    sqlite3_busy_handler(connection->database, NULL, NULL);
    // The first step does the copying while readers can go on.
    return sqlite3_exec(connection->database,
                        "PRAGMA wal_checkpoint(PASSIVE); PRAGMA journal_mode = OFF", NULL, NULL,
                        NULL) == SQLITE_OK;
}

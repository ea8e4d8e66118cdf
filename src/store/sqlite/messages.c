// Says what SQLite's failures mean, and what to do about them.
#include "store/sqlite/sqlite.h"

#include "base/temporary_file.h"
#include "store/sqlite/tmpfile_vfs.h"

#include <errno.h>

enum {
    CLEARLY_NOT_FULL = 1 << 20 // bytes
};

// SQLite does not say which disk was full: the database's, or that of a sort's temporary file. It
// has deleted the temporary file by now. So if the database's disk has room, it was the other one.
static bool is_temporary_folder_full(const struct store *store)
{
    int64_t room = disk_room(store->target);
    return store->access == STORE_READ || (room > CLEARLY_NOT_FULL && room < INT64_MAX &&
                                           disk_room(temporary_folder()) < room / 2);
}

struct error *sqlite_error(struct sqlite_connection *connection)
{
    struct store *store = connection->base.store;
    int code = sqlite3_errcode(connection->database) & 0xff;
    const char *message = sqlite3_errmsg(connection->database);
    int cause = connection->tmpfile ? tmpfile_vfs_errno(connection->tmpfile)
                                    : sqlite3_system_errno(connection->database);
    if (sqlite3_extended_errcode(connection->database) == SQLITE_READONLY_DIRECTORY)
        return error_new("its folder is read-only, and SQLite needs a journal there%s",
                         store->access == STORE_READ
                             ? " while the file is in WAL mode: copy it, or have its owner run"
                               " PRAGMA journal_mode = DELETE"
                             : "");
    if (code == SQLITE_FULL && is_temporary_folder_full(store))
        return error_new(
            "SQLite's temporary files do not fit in %s (TMPDIR chooses the folder): %s",
            temporary_folder(), strerror(ENOSPC));
    bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    if (code == SQLITE_FULL ||
        (has_cause && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)))
        store->is_disk_full = true;
    return has_cause ? error_new("%s: %s", message, strerror(cause)) : error_new("%s", message);
}

struct error *sqlite_refuse_foreign_file(struct connection *connection)
{
    int64_t version; // each version has a column that the one before lacks
    TRY(statement_run(connection,
                      "SELECT count(*) FROM (SELECT name FROM pragma_table_info('profiles')"
                      " WHERE name = 'perf2db_version' UNION ALL SELECT name"
                      " FROM pragma_table_info('branch_rollups') WHERE name = 'not_taken')",
                      NULL, 0, &version));
    if (!version)
        return error_new("a SQLite database, but not one of perf2db's: choose another file");
    return error_new(
        "not one of perf2db's files by its marks, though it has the tables: .dump leaves "
        "the marks out. To put them back, run this in sqlite3: PRAGMA application_id = %d; "
        "PRAGMA user_version = %d;",
        APPLICATION_ID, (int)version);
}

// Opens, checks, creates and closes SQLite files.
#include "store/sqlite/sqlite.h"

#include "base/mapped_file.h"
#include "store/sqlite/tmpfile_vfs.h"
#include "store/sqlite/writeback.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

enum {
    PAGE_SIZE = 16384,
    SAVEPOINT_MEMORY_SIZE = 4 << 20, // holds the old pages of a small load, which spares a file
};

static bool starts_with_bytes(const char *path, const char *magic, size_t size)
{
    int descriptor;
    struct stat status;
    struct error *error = open_regular_file(path, &descriptor, &status);
    if (error) {
        error_free(error);
        return false;
    }
    char head[16];
    bool matches = read(descriptor, head, size) == (ssize_t)size && memcmp(head, magic, size) == 0;
    close(descriptor);
    return matches;
}

bool store_is_sqlite_file(const char *path)
{
    static const char magic[] = "SQLite format 3";
    return starts_with_bytes(path, magic, sizeof magic);
}

struct error *sqlite_run(struct sqlite_connection *connection, const char *sql)
{
    int status = sqlite3_exec(connection->database, sql, NULL, NULL, NULL);
    return status == SQLITE_OK ? NULL : sqlite_error(connection);
}

static void disconnect(struct connection *base)
{
    struct sqlite_connection *connection = as_sqlite(base);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(connection->inserts[table].statement);
    writeback_stop(connection->writeback);
    sqlite3_close(connection->database);
    tmpfile_vfs_free(connection->tmpfile);
    free(connection);
}

static struct error *open_database(struct sqlite_connection *connection)
{
    const struct store *store = connection->base.store;
    bool is_reader = store->access == STORE_READ;
    // With a folder in front, ":memory:" and "file:x" are file names like any other.
    char *path = xasprintf("%s%s", store->target[0] == '/' ? "" : "./", store->target);
    int flags = SQLITE_OPEN_NOMUTEX | (is_reader ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE);
    int status =
        sqlite3_open_v2(path, &connection->database, flags,
                        connection->tmpfile ? tmpfile_vfs_name(connection->tmpfile) : NULL);
    free(path);
    if (status != SQLITE_OK)
        return sqlite_error(connection);
    sqlite3_busy_handler(connection->database, sqlite_wait, connection);
    sqlite3_limit(connection->database, SQLITE_LIMIT_ATTACHED, 0);
    if (is_reader)
        return sqlite_run(connection, "PRAGMA cache_size = -65536; BEGIN");
    return sqlite_add_rows_table(connection);
}

static struct error *connect_to(struct store *store, struct tmpfile_vfs *tmpfile,
                                struct connection **connected)
{
    struct sqlite_connection *connection = xcalloc(1, sizeof *connection);
    connection->base = (struct connection){.store = store, .is_spent = tmpfile != NULL};
    connection->tmpfile = tmpfile;
    struct error *error = open_database(connection);
    if (error)
        disconnect(&connection->base);
    *connected = error ? NULL : &connection->base;
    return error;
}

static struct error *connect_to_file(struct store *store, struct connection **connection)
{
    return connect_to(store, NULL, connection);
}

// A database with nothing in it, such as an empty file, may become perf2db's.
static struct error *check_schema(struct connection *connection, bool *has_schema)
{
    struct query *query;
    TRY(statement_start(connection,
                        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_master)"
                        " FROM pragma_application_id, pragma_user_version",
                        NULL, 0, &query));
    const struct value *row = query_next(query);
    struct error *error = NULL;
    *has_schema = row && row[0].integer == APPLICATION_ID;
    if (*has_schema)
        error = store_accept_version(connection->store, row[1].integer);
    bool is_foreign = row && !*has_schema && (row[0].integer || row[2].integer);
    TRY(error_first(statement_finish(query), error));
    return is_foreign ? sqlite_refuse_foreign_file(connection) : NULL;
}

static struct error *check_file(struct store *store, const struct stat *status)
{
    const char *path = store->target;
    if (!S_ISREG(status->st_mode))
        return error_new("%s, not a database file",
                         S_ISDIR(status->st_mode) ? "a folder" : "a device or pipe");
    if (access(path, store->access == STORE_READ ? R_OK : R_OK | W_OK) != 0)
        return error_from_errno("cannot open the database");
    if (starts_with_bytes(path, "PERFILE2", 8) || starts_with_bytes(path, "2ELIFREP", 8))
        return error_new("a perf recording, not a database; the order is: "
                         "perf2db RECORDING -o DATABASE");
    if (status->st_size && !store_is_sqlite_file(path))
        return error_new("not a perf2db database: choose another file");

    return store_check_schema(store);
}

static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // spares a lock in each allocation
    sqlite3_config(SQLITE_CONFIG_STMTJRNL_SPILL, SAVEPOINT_MEMORY_SIZE);
    sqlite_use_description_locks();
}

void sqlite_configure_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_library);
}

static struct error *open_store(struct store *store)
{
    if (!store->target[0])
        return error_new("the database's name is empty");
    store->name = xstrdup(store->target);
    sqlite_configure_library();
    if (store->schema)
        return error_new("--schema is for PostgreSQL, and this is a SQLite file");
    struct stat status;
    if (stat(store->target, &status) == 0)
        return check_file(store, &status);
    if (errno != ENOENT || store->access != STORE_CREATE)
        return error_from_errno("cannot open the database");
    char *copy = xstrdup(store->target);
    struct error *error = access(dirname(copy), W_OK | X_OK) == 0
                              ? NULL
                              : error_from_errno("cannot create a file in its folder");
    free(copy);
    return error;
}

// A file cannot leave WAL mode while another connection is open, so loaders that end together would
// all fail. They try in turn, by a lock on a byte that SQLite never locks, and the last succeeds.
// A failure does no harm: the file stays in WAL mode.
static void leave_wal_in_turn(struct store *store)
{
    int descriptor = open(store->target, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fcntl(descriptor, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_len = 1});
    struct connection *connection;
    error_free(connect_to_file(store, &connection));
    if (connection) {
        sqlite_leave_wal(as_sqlite(connection));
        disconnect(connection);
    }
    close(descriptor);
}

static struct error *close_store(struct store *store)
{
    if (!store->has_written)
        return NULL;
    struct connection *connection;
    TRY(connection_take(store, &connection));
    store_disconnect_idle(store);
    struct error *error = sqlite_sync_wal(as_sqlite(connection));
    bool has_left = sqlite_leave_wal(as_sqlite(connection));
    char *log = xasprintf("%s-wal", sqlite3_db_filename(as_sqlite(connection)->database, "main"));
    disconnect(connection);
    if (!has_left)
        leave_wal_in_turn(store);
    if (!has_left && access(log, F_OK) == 0)
        store_note(store, false,
                   "the newest changes may be only in %s, which stays because another program has "
                   "the database open or the disk is full: do not delete it, or copy the database "
                   "without it. The next command that writes takes it in",
                   log);
    free(log);
    return error;
}

static struct error *create_schema(struct sqlite_connection *connection)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                  FORMAT_VERSION);
    TRY(sqlite_run(connection, buffer_text(&sql)));
    return sqlite_run(connection, sqlite_schema);
}

static struct error *set_page_size(struct sqlite_connection *connection)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "PRAGMA page_size = %d", PAGE_SIZE);
    return sqlite_run(connection, buffer_text(&sql));
}

static struct error *begin_in_tmpfile(struct sqlite_connection *connection)
{
    TRY(set_page_size(connection));
    TRY(sqlite_run(connection, "PRAGMA journal_mode = OFF; BEGIN IMMEDIATE"));
    return create_schema(connection);
}

static struct error *begin_in_file(struct sqlite_connection *connection)
{
    struct store *store = connection->base.store;
    bool has_schema = store->has_schema;
    if (!has_schema) {
        TRY(check_schema(&connection->base, &has_schema)); // the file may have appeared just now
        TRY(set_page_size(connection));
    }
    store->has_written = true;
    TRY(sqlite_enter_wal(connection));
    TRY(sqlite_run(connection, "BEGIN IMMEDIATE"));
    if (!has_schema)
        TRY(check_schema(&connection->base, &has_schema));
    TRY(sqlite_read_size(connection, &connection->size_at_begin));
    if (has_schema)
        return NULL;
    struct stat status;
    if (stat(store->target, &status) != 0 ||
        ((status.st_mode & 066 & ~store->permissions) &&
         chmod(store->target, status.st_mode & (store->permissions | 0700)) != 0))
        return error_from_errno("cannot make the empty file as private as the recording");
    return create_schema(connection);
}

static struct error *begin(struct store *store, const atomic_bool *is_cancelled,
                           struct connection **connection)
{
    struct stat status;
    if (!store->has_schema && stat(store->target, &status) != 0) {
        mode_t permissions = (store->permissions & 0666) | 0600;
        bool is_dangling_link = lstat(store->target, &status) == 0;
        struct tmpfile_vfs *tmpfile =
            is_dangling_link ? NULL : tmpfile_vfs_create(store->target, permissions);
        if (tmpfile) {
            TRY(connect_to(store, tmpfile, connection));
            return begin_in_tmpfile(as_sqlite(*connection));
        }
        int descriptor = open(store->target, O_WRONLY | O_CREAT | O_CLOEXEC, permissions);
        if (descriptor < 0)
            return error_from_errno("cannot create the file");
        close(descriptor);
    }
    TRY(connection_take(store, connection));
    as_sqlite(*connection)->is_cancelled = is_cancelled;
    struct error *error = begin_in_file(as_sqlite(*connection));
    as_sqlite(*connection)->is_cancelled = NULL;
    return error;
}

void sqlite_start_writeback(struct sqlite_connection *connection)
{
    const char *path = sqlite3_db_filename(connection->database, "main");
    if (connection->writeback || !path || !*path) // a scratch database is never synced
        return;
    connection->writeback =
        connection->tmpfile
            ? writeback_start(
                  fcntl(tmpfile_vfs_descriptor(connection->tmpfile), F_DUPFD_CLOEXEC, 0), -1)
            : writeback_start(open(path, O_RDONLY | O_CLOEXEC),
                              open(sqlite3_filename_wal(path), O_RDONLY | O_CLOEXEC));
}

static struct error *commit(struct connection *base)
{
    struct sqlite_connection *connection = as_sqlite(base);
    if (!connection->tmpfile)
        TRY(sqlite_reserve_room(connection));
    TRY(sqlite_run(connection, "COMMIT")); // which also copies a large log into the file
    writeback_stop(connection->writeback);
    connection->writeback = NULL;
    if (connection->tmpfile)
        TRY(tmpfile_vfs_publish(connection->tmpfile, base->store->target, &base->lost_race));
    if (!base->lost_race)
        base->store->has_schema = true;
    return NULL;
}

static struct error *shrink(struct connection *connection)
{
    int64_t is_due;
    TRY(statement_run(
        connection,
        "SELECT 2 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count",
        NULL, 0, &is_due));
    if (!is_due)
        return NULL;
    // VACUUM builds the new file as an attached database.
    sqlite3 *database = as_sqlite(connection)->database;
    int limit = sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 1);
    struct error *error = sqlite_run(as_sqlite(connection), "VACUUM");
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, limit);
    return error;
}

const struct backend sqlite_backend = {
    .dialect = DIALECT_SQLITE,
    .has_one_writer = true,
    .row_lock = "",
    .open = open_store,
    .check_schema = check_schema,
    .close = close_store,
    .connect = connect_to_file,
    .disconnect = disconnect,
    .start_query = sqlite_start_query,
    .column_name = sqlite_column_name,
    .next_row = sqlite_next_row,
    .end_query = sqlite_end_query,
    .upgrade_schema = sqlite_upgrade_schema,
    .begin = begin,
    .commit = commit,
    .reserve_ids = sqlite_reserve_ids,
    .shrink = shrink,
    .write_rows = sqlite_write_rows,
};

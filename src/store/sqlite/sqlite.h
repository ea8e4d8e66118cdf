// The parts of the SQLite backend.
#pragma once

#include "store/backend.h"

#include <sqlite3.h>

enum {
    APPLICATION_ID = 0x70326462 // "p2db"
};

// An index by profile makes an import half as slow again, and among a few profiles a scan is quick.
// So a file gets those indexes with the profile of this id.
enum {
    FIRST_INDEXED_PROFILE = 10
};

struct insert_statement {
    sqlite3_stmt *statement;
    column_set constants; // the columns that it takes from parameters
};

struct sqlite_connection {
    struct connection base;
    sqlite3 *database;
    struct tmpfile_vfs *tmpfile; // if this is a new file that has no name yet
    struct row_decoder *rows;    // what the virtual table shows; NULL once no row waits
    int64_t highest_key;         // in that table, if its rows are keyed by sample; else 0
    struct insert_statement inserts[TABLE_COUNT];
    struct writeback *writeback;     // during a large transaction
    const atomic_bool *is_cancelled; // while it waits for the write lock
    bool has_said_waiting;
    int64_t size_at_begin; // of the database, in bytes
};

static inline struct sqlite_connection *as_sqlite(struct connection *connection)
{
    return (struct sqlite_connection *)connection;
}

// Keeps SQLite's locks safe when other code closes the same files. Call it before any is opened.
void sqlite_use_description_locks(void);

// Call it before opening any database.
void sqlite_configure_library(void);

// The connection's last failure.
MUST_CHECK struct error *sqlite_error(struct sqlite_connection *connection);
// The error for a database that lacks the marks of perf2db's files.
MUST_CHECK struct error *sqlite_refuse_foreign_file(struct connection *connection);
// Runs any number of statements.
MUST_CHECK struct error *sqlite_run(struct sqlite_connection *connection, const char *sql);

MUST_CHECK struct error *sqlite_start_query(struct connection *connection, const char *sql,
                                            const struct value *parameters, size_t parameter_count,
                                            struct query **query);
const char *sqlite_column_name(const struct query *query, size_t column);
bool sqlite_next_row(struct query *query);
void sqlite_end_query(struct query *query);

MUST_CHECK struct error *sqlite_add_rows_table(struct sqlite_connection *connection);
MUST_CHECK struct error *sqlite_reserve_ids(struct connection *connection, table_set wanted,
                                            struct id_ranges *ranges);
MUST_CHECK struct error *sqlite_write_rows(struct connection *connection, struct row_decoder *rows);

// Until the next commit, has what is written go to disk in the background.
void sqlite_start_writeback(struct sqlite_connection *connection);

MUST_CHECK struct error *sqlite_upgrade_schema(struct connection *connection, bool *was_old);

// Sleeps a little, as a busy handler does. False if the waiting has been cancelled.
int sqlite_wait(void *connection, int attempts);
// WAL mode lets readers go on during a write. A file is in it only for that long, because it could
// not otherwise be opened in a read-only folder.
MUST_CHECK struct error *sqlite_enter_wal(struct sqlite_connection *connection);
MUST_CHECK struct error *sqlite_sync_wal(struct sqlite_connection *connection);
// The bytes that this user may still write to the file system of `path`; INT64_MAX if unknown.
int64_t disk_room(const char *path);
MUST_CHECK struct error *sqlite_read_size(struct sqlite_connection *connection, int64_t *size);
// Fails if the file could not grow to hold this transaction. Its log could then never be emptied,
// and without room in the log not even `delete` would work.
MUST_CHECK struct error *sqlite_reserve_room(struct sqlite_connection *connection);
// Fails, without waiting, while anyone else has the file open.
bool sqlite_leave_wal(struct sqlite_connection *connection);

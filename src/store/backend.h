// What SQLite and PostgreSQL each provide, and what the rest of store/ builds on it.
// Errors from here do not name the database: the public functions add that.
#pragma once

#include "base/vector.h"
#include "store/load/row_codec.h"

struct store {
    const struct backend *backend;
    char *target, *name, *schema;
    enum store_access access;
    mode_t permissions;
    void (*on_wait)(const char *name, const char *state);
    void (*on_note)(bool is_warning, const char *text);
    derive_function *derive;
    bool keeps_secrets;
    bool was_upgraded;
    atomic_bool is_disk_full;  // that is why a SQLite file could not be written
    atomic_int format_version; // FORMAT_VERSION until an older schema has been found
    atomic_bool has_schema;
    atomic_bool has_written;
    _Atomic int64_t rows_written[TABLE_COUNT];
    atomic_bool was_reached, is_pooled; // of a server; a pooler has only so many connections to it
    _Atomic int64_t unreachable_since_ns; // 0 while the server answers
    struct read_ahead *read_ahead;        // or NULL

    pthread_mutex_t table_mutexes[TABLE_COUNT]; // see write_rows in load_writer.c

    pthread_mutex_t mutex; // guards what follows
    pthread_cond_t changed;
    VECTOR(struct connection *) idle;
    struct connection *shared; // see connection_share
    struct connection *group;  // holds transactions that have ended and await their commit
    bool is_writing;           // a transaction is open, in a database that allows only one
};

// Each backend's own structs start with these two.
struct connection {
    struct store *store;
    bool is_spent;   // it cannot be used for another task
    bool has_failed; // some query on it has
    bool lost_race;  // it built a new file, but another process created the target first
};

struct query {
    struct connection *connection;
    size_t column_count;
    struct value *values;
    struct error *error;
};

struct backend {
    enum store_dialect dialect;
    // With one writer at a time, new ids follow the highest ones and need not be reserved.
    bool has_one_writer;
    // Ends a SELECT from profiles so that nobody else changes those profiles.
    const char *row_lock;

    // Checks the target, and sets the store's name and `has_schema`.
    struct error *(*open)(struct store *store);
    // Refuses a database that is another program's or of another version.
    struct error *(*check_schema)(struct connection *connection, bool *has_schema);
    // Makes all commits durable. The idle connections are still open; it may close them.
    struct error *(*close)(struct store *store);
    struct error *(*connect)(struct store *store, struct connection **connection);
    void (*disconnect)(struct connection *connection); // rolls back too

    struct error *(*start_query)(struct connection *connection, const char *sql,
                                 const struct value *parameters, size_t parameter_count,
                                 struct query **query);
    const char *(*column_name)(const struct query *query, size_t column);
    bool (*next_row)(struct query *query);
    void (*end_query)(struct query *query); // frees what the backend added to the struct

    // Within a write transaction, adds what FORMAT_VERSION has, unless a rival has just done so.
    struct error *(*upgrade_schema)(struct connection *connection, bool *was_old);

    // Starts a write transaction, creating the schema if need be. May set `connection` and fail.
    struct error *(*begin)(struct store *store, const atomic_bool *is_cancelled,
                           struct connection **connection);
    struct error *(*commit)(struct connection *connection);
    struct error *(*roll_back)(struct connection *connection); // NULL if ROLLBACK does it
    // Keeps other transactions from deciding about these fingerprints, which have spaces between
    // them. NULL with one writer.
    struct error *(*lock_fingerprints)(struct connection *connection, const char *fingerprints,
                                       size_t count);
    // Sets the offsets of the `wanted` tables, which all have ids.
    struct error *(*reserve_ids)(struct connection *connection, table_set wanted,
                                 struct id_ranges *ranges);
    // Outside a transaction, gives free space back if it is most of the file. May be NULL.
    struct error *(*shrink)(struct connection *connection);
    // Inserts rows until none is waiting.
    struct error *(*write_rows)(struct connection *connection, struct row_decoder *rows);
};

extern const struct backend sqlite_backend, scratch_backend, postgresql_backend;

// An idle connection or a new one. With STORE_READ it is always the same, for its snapshot.
MUST_CHECK struct error *connection_take(struct store *store, struct connection **connection);
void connection_return(struct connection *connection);
// Makes connection_take give this connection until its transaction ends or connection_unshare.
// Reading on a second connection would wait for ever behind a pooler that has only one.
void connection_share(struct connection *connection);
void connection_unshare(struct connection *connection);
void store_disconnect_idle(struct store *store);

// Waits its turn if the database has one writer. `is_cancelled` may be NULL.
MUST_CHECK struct error *transaction_begin(struct store *store, const atomic_bool *is_cancelled,
                                           struct connection **connection);
// Commits unless there is an `error`, which it passes on. The connection is still to be returned.
MUST_CHECK struct error *transaction_settle(struct connection *connection, struct error *error);
// The same, and returns the connection.
MUST_CHECK struct error *transaction_end(struct connection *connection, struct error *error);
// Rolls back and returns the connection.
void transaction_abandon(struct connection *connection);
// Ends the waiting of a transaction_begin that was given this flag.
void transaction_cancel(struct store *store, atomic_bool *is_cancelled);

// Like query_start and query_finish, on a connection that stays the caller's.
MUST_CHECK struct error *statement_start(struct connection *connection, const char *sql,
                                         const struct value *parameters, size_t parameter_count,
                                         struct query **query);
MUST_CHECK struct error *statement_finish(struct query *query);
// Runs a statement to its end. Unless NULL, `result` gets the first row's first value, or 0.
MUST_CHECK struct error *statement_run(struct connection *connection, const char *sql,
                                       const struct value *parameters, size_t parameter_count,
                                       int64_t *result);

// Runs a statement that has no parameters, on any connection of the store.
MUST_CHECK struct error *store_run(struct store *store, const char *sql, int64_t *result);
// Appends the first value of each row, unless it is NULL. The statement may use `text` as $1.
MUST_CHECK struct error *statement_append_results(struct connection *connection, const char *sql,
                                                  const char *text, struct buffer *out);
// Appends " id IN (...)".
void sql_append_ids(struct buffer *sql, const id_list *ids);

// The two arguments that give a statement its parameters.
#define PARAMETERS(...)                                                                            \
    (const struct value[]){__VA_ARGS__}, COUNT_OF(((struct value[]){__VA_ARGS__}))

// Sets `has_schema`, and refuses a database without one unless it may be created.
MUST_CHECK struct error *store_check_schema(struct store *store);
// Notes the database's format version, or refuses one that this build does not know.
MUST_CHECK struct error *store_accept_version(struct store *store, int64_t version);
// Brings an older database to FORMAT_VERSION, in one transaction.
MUST_CHECK struct error *store_upgrade(struct store *store);
#define NAME_IS_TAKEN "rename your own object that has one of the new version's names"
// Names the database in a query's error, and says to upgrade if `sql` needs a newer format.
MUST_CHECK struct error *store_explain_missing_name(const struct store *store, const char *sql,
                                                    struct error *error);
// Gives store_options.on_note the text, after the database's name.
PRINTF_LIKE(3) void store_note(const struct store *store, bool is_warning, const char *format, ...);

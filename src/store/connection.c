// The pool of connections, and write transactions on them.
#include "store/backend.h"

struct error *connection_take(struct store *store, struct connection **connection)
{
    pthread_mutex_lock(&store->mutex);
    *connection = store->shared;
    if (!*connection && store->idle.count) {
        *connection = store->idle.items[store->idle.count - 1];
        store->idle.count -= store->access != STORE_READ;
    }
    pthread_mutex_unlock(&store->mutex);
    return *connection ? NULL : store->backend->connect(store, connection);
}

void connection_return(struct connection *connection)
{
    struct store *store = connection->store;
    pthread_mutex_lock(&store->mutex);
    bool is_in_use = store->access == STORE_READ
                         ? store->idle.count
                         : connection == store->shared || connection == store->group;
    bool is_dropped = !is_in_use && connection->is_spent && store->access != STORE_READ;
    if (!is_in_use && !is_dropped)
        vector_push(&store->idle, connection);
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
    if (is_dropped)
        store->backend->disconnect(connection);
}

void connection_share(struct connection *connection)
{
    pthread_mutex_lock(&connection->store->mutex);
    connection->store->shared = connection;
    pthread_mutex_unlock(&connection->store->mutex);
}

void connection_unshare(struct connection *connection)
{
    struct store *store = connection->store;
    pthread_mutex_lock(&store->mutex);
    if (store->shared == connection)
        store->shared = NULL;
    pthread_mutex_unlock(&store->mutex);
}

void store_disconnect_idle(struct store *store)
{
    while (store->idle.count)
        store->backend->disconnect(store->idle.items[--store->idle.count]);
}

// The store whose commit group this thread has entered.
static _Thread_local const struct store *grouping_store;

static bool is_turn_free(const struct store *store)
{
    return !store->is_writing && (!store->group || store == grouping_store);
}

static bool take_turn(struct store *store, const atomic_bool *is_cancelled)
{
    pthread_mutex_lock(&store->mutex);
    while (!is_turn_free(store) && !*is_cancelled)
        pthread_cond_wait(&store->changed, &store->mutex);
    bool has_turn = is_turn_free(store);
    if (has_turn)
        store->is_writing = store->backend->has_one_writer;
    pthread_mutex_unlock(&store->mutex);
    return has_turn;
}

static void end_turn(struct store *store)
{
    pthread_mutex_lock(&store->mutex);
    store->is_writing = false;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
}

void transaction_cancel(struct store *store, atomic_bool *is_cancelled)
{
    pthread_mutex_lock(&store->mutex);
    *is_cancelled = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
}

// After a failed write, SQLite may have rolled back more than the last savepoint.
static struct error *check_group(const struct connection *group)
{
    return group->is_spent ? error_new("undone by the failure of another input: import it again")
                           : NULL;
}

static struct error *join_group(struct store *store, struct connection **connection)
{
    TRY(check_group(store->group));
    TRY(statement_run(store->group, "SAVEPOINT member", NULL, 0, NULL));
    *connection = store->group;
    return NULL;
}

static void set_group(struct store *store, struct connection *connection)
{
    pthread_mutex_lock(&store->mutex);
    store->group = connection;
    pthread_mutex_unlock(&store->mutex);
}

struct error *transaction_begin(struct store *store, const atomic_bool *is_cancelled,
                                struct connection **connection)
{
    static const atomic_bool never;
    is_cancelled = is_cancelled ? is_cancelled : &never;
    *connection = NULL;
    if (!take_turn(store, is_cancelled))
        return error_new("cancelled");
    struct error *error = store->group ? join_group(store, connection)
                                       : store->backend->begin(store, is_cancelled, connection);
    if (error) {
        if (*connection)
            store->backend->disconnect(*connection);
        *connection = NULL;
        end_turn(store);
    }
    return error;
}

static void roll_back(struct connection *connection)
{
    if (connection->is_spent) // closing it will do
        return;
    const struct backend *backend = connection->store->backend;
    const char *sql = connection == connection->store->group ? "ROLLBACK TO member" : "ROLLBACK";
    struct error *error = backend->roll_back ? backend->roll_back(connection)
                                             : statement_run(connection, sql, NULL, 0, NULL);
    connection->is_spent = error != NULL;
    error_free(error);
}

// The transaction that creates the database is committed at once, so that readers find the tables.
static struct error *commit_or_group(struct connection *connection)
{
    struct store *store = connection->store;
    if (connection == store->group)
        return statement_run(connection, "RELEASE member", NULL, 0, NULL);
    if (store != grouping_store || !store->has_schema || connection->is_spent)
        return store->backend->commit(connection);
    set_group(store, connection);
    return NULL;
}

struct error *transaction_settle(struct connection *connection, struct error *error)
{
    if (!error)
        error = commit_or_group(connection);
    if (error)
        roll_back(connection);
    connection_unshare(connection);
    end_turn(connection->store);
    return error;
}

struct error *transaction_end(struct connection *connection, struct error *error)
{
    error = transaction_settle(connection, error);
    connection_return(connection);
    return error;
}

void transaction_abandon(struct connection *connection)
{
    roll_back(connection);
    connection_unshare(connection);
    end_turn(connection->store);
    connection_return(connection);
}

bool store_can_group_commits(const struct store *store)
{
    return store->backend->has_one_writer;
}

void store_enter_group(struct store *store)
{
    grouping_store = store;
}

void store_leave_group(void)
{
    grouping_store = NULL;
}

struct error *store_commit_group(struct store *store)
{
    struct connection *group = store->group;
    if (!group)
        return NULL;
    struct error *error = check_group(group);
    if (error || (error = store->backend->commit(group)))
        group->is_spent = true; // closing it rolls back
    set_group(store, NULL);
    connection_return(group);
    return error_wrap(error, "%s", store->name);
}

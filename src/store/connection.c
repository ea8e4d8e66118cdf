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
    bool is_in_use = store->access == STORE_READ ? store->idle.count : connection == store->shared;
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

static bool take_turn(struct store *store, const atomic_bool *is_cancelled)
{
    pthread_mutex_lock(&store->mutex);
    while (store->is_writing && !*is_cancelled)
        pthread_cond_wait(&store->changed, &store->mutex);
    bool has_turn = !store->is_writing;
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

struct error *transaction_begin(struct store *store, const atomic_bool *is_cancelled,
                                struct connection **connection)
{
    static const atomic_bool never;
    is_cancelled = is_cancelled ? is_cancelled : &never;
    *connection = NULL;
    if (!take_turn(store, is_cancelled))
        return error_new("cancelled");
    struct error *error = store->backend->begin(store, is_cancelled, connection);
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
    struct error *error = backend->roll_back ? backend->roll_back(connection)
                                             : statement_run(connection, "ROLLBACK", NULL, 0, NULL);
    connection->is_spent = error != NULL;
    error_free(error);
}

struct error *transaction_settle(struct connection *connection, struct error *error)
{
    if (!error)
        error = connection->store->backend->commit(connection);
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

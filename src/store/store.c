#include "store/backend.h"

#include "store/read_ahead.h"
#include "store/staged_delete.h"

#include <inttypes.h>

struct error *store_accept_version(struct store *store, int64_t version)
{
    if (version < 1 || version > FORMAT_VERSION)
        return error_new("the database has format version %" PRId64 ", and this perf2db knows only "
                         "versions 1 to %d: use a newer perf2db, or another target",
                         version, FORMAT_VERSION);
    store->format_version = (int)version;
    return NULL;
}

int store_format_version(const struct store *store)
{
    return store->format_version;
}

bool store_was_upgraded(const struct store *store)
{
    return store->was_upgraded;
}

void store_note(const struct store *store, bool is_warning, const char *format, ...)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s: ", store->name);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (store->on_note)
        store->on_note(is_warning, buffer_text(&text));
}

struct error *store_require_version(const struct store *store, int version, const char *feature)
{
    if (store->format_version >= version)
        return NULL;
    return error_new("%s: %s needs format version %d, and the database has version %d: run "
                     "`perf2db upgrade` on it",
                     store->name, feature, version, store_format_version(store));
}

struct error *store_check_schema(struct store *store)
{
    struct connection *connection;
    TRY(connection_take(store, &connection));
    bool has_schema = false;
    struct error *error = store->backend->check_schema(connection, &has_schema);
    connection_return(connection);
    store->has_schema = has_schema;
    if (error || has_schema || store->access == STORE_CREATE)
        return error;
    return error_new("it has no perf2db tables: import a recording first%s",
                     store_dialect(store) == DIALECT_POSTGRESQL
                         ? ", or name the right schema with --schema"
                         : "");
}

static void store_free(struct store *store)
{
    store_end_writing(store);
    store_disconnect_idle(store);
    vector_deinit(&store->idle);
    free(store->target);
    free(store->name);
    free(store->schema);
    free(store);
}

static struct store *store_new(const struct store_options *options, const struct backend *backend)
{
    struct store *store = xmalloc(sizeof *store);
    *store = (struct store){
        .backend = backend,
        .target = xstrdup(options->target),
        .schema = xstrdup(options->schema),
        .access = options->access,
        .permissions = options->permissions,
        .on_wait = options->on_wait,
        .on_note = options->on_note,
        .derive = options->derive,
        .keeps_secrets = options->keeps_secrets,
        .format_version = FORMAT_VERSION,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    return store;
}

struct error *store_open_scratch(const char *name, struct store **opened)
{
    struct store *store = store_new(&(struct store_options){.target = name, .access = STORE_CREATE},
                                    &scratch_backend);
    struct error *error = error_wrap(store->backend->open(store), "%s", name);
    if (error)
        store_free(store);
    *opened = error ? NULL : store;
    return error;
}

void store_end_writing(struct store *store)
{
    store->access = STORE_READ;
}

struct error *store_open(const struct store_options *options, struct store **opened)
{
    struct store *store = store_new(
        options, store_target_is_remote(options->target) ? &postgresql_backend : &sqlite_backend);
    struct error *error = store->backend->open(store);
    if (!error && store->access != STORE_READ &&
        ((error = store_purge_hidden(store)) || (error = store_upgrade(store)))) {
        if (options->frees_space && store->is_disk_full) {
            error_free(error);
            error = NULL;
            if (store->format_version < FORMAT_VERSION)
                store_note(store, false, "not upgraded yet, because the disk is full");
        } else { // which takes a SQLite file out of WAL mode again
            error = error_first(error, store->backend->close(store));
        }
    }
    if (error && store->name)
        error = error_wrap(error, "%s", store->name);
    if (error)
        store_free(store);
    *opened = error ? NULL : store;
    return error;
}

struct error *store_close(struct store *store)
{
    if (!store)
        return NULL;
    struct error *error = error_wrap(store->backend->close(store), "%s", store->name);
    read_ahead_free(store->read_ahead);
    store_free(store);
    return error;
}

enum store_dialect store_dialect(const struct store *store)
{
    return store->backend->dialect;
}

const char *store_name(const struct store *store)
{
    return store->name;
}

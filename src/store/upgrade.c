// Brings a database of an older format version up to date.
#include "store/backend.h"

struct error *store_upgrade(struct store *store)
{
    if (store->format_version == FORMAT_VERSION)
        return NULL;
    struct connection *connection;
    TRY(transaction_begin(store, NULL, &connection));
    bool was_old;
    TRY(transaction_end(connection, store->backend->upgrade_schema(connection, &was_old)));
    store->format_version = FORMAT_VERSION;
    return NULL;
}

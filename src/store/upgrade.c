// Brings a database of an older format version up to date, in one transaction.
#include "store/load/load_state.h"

#include "store/profile_ids.h"

#include <ctype.h>
#include <inttypes.h>

static struct error *derive_all(struct connection *connection)
{
    connection_share(connection);
    SCOPED(profile_ids_deinit) struct profile_ids profiles = {0};
    TRY(profile_ids_read(&profiles, connection->store));
    vector_each (profile, &profiles.all)
        TRY(load_derived_rows(connection, profile->id));
    return NULL;
}

static struct error *upgrade(struct store *store)
{
    struct connection *connection;
    TRY(transaction_begin(store, NULL, &connection));
    bool was_old = false;
    struct error *error = store->backend->upgrade_schema(connection, &was_old);
    if (!error && was_old && store->derive)
        error = derive_all(connection);
    TRY(transaction_end(connection, error));
    store->format_version = FORMAT_VERSION;
    store->was_upgraded = was_old;
    if (was_old)
        store_note(store, false, "upgraded to format version %d", FORMAT_VERSION);
    return NULL;
}

struct error *store_upgrade(struct store *store)
{
    if (store->format_version == FORMAT_VERSION)
        return NULL;
    return error_wrap(RETRY(upgrade(store)), "cannot upgrade it to format version %d",
                      FORMAT_VERSION);
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool mentions(const char *text, const char *name)
{
    for (const char *found = text; (found = strcasestr(found, name)); found++)
        if ((found == text || !is_in_name(found[-1])) && !is_in_name(found[strlen(name)]))
            return true;
    return false;
}

struct error *store_explain_missing_name(const struct store *store, const char *sql,
                                         struct error *error)
{
    if (store->format_version == FORMAT_VERSION)
        return error_wrap(error, "%s", store->name);
    for (const char *const *name = added_names; error && *name; name++)
        if (mentions(sql, *name) && mentions(error->message, *name)) {
            char *feature = xasprintf("%s; %s", error->message, *name);
            error_free(error);
            error = store_require_version(store, FORMAT_VERSION, feature);
            free(feature);
            return error;
        }
    return error_wrap(error, "%s", store->name);
}

// Brings a database of an older format version up to date, in one transaction.
#include "store/load/load_state.h"

#include "secrets/secrets.h"
#include "store/profile_ids.h"
#include "store/stored_profile.h"

#include <ctype.h>

static struct error *derive_all(struct connection *connection)
{
    connection_share(connection);
    SCOPED(profile_ids_deinit) struct profile_ids profiles = {0};
    TRY(profile_ids_read(&profiles, connection->store));
    vector_each (profile, &profiles.all)
        TRY(load_derived_rows(connection, profile->id));
    return NULL;
}

struct masked_command {
    int64_t profile_id;
    char *text;
};

// Release 1.0 stored commands with their passwords.
static struct error *mask_secrets(struct connection *connection)
{
    struct query *query;
    TRY(statement_start(connection, "SELECT id, command_line FROM profiles", NULL, 0, &query));
    VECTOR(struct masked_command) commands = {0};
    for (const struct value *row; (row = query_next(query));) {
        char *text = secrets_mask(row[1].type == VALUE_TEXT ? row[1].text : NULL);
        if (text && strcmp(text, row[1].text) != 0)
            vector_push(&commands, (struct masked_command){row[0].integer, text});
        else
            free(text);
    }
    struct error *error = statement_finish(query);
    // SQLite would otherwise leave the old text in the file's free space.
    if (!error && commands.count && store_dialect(connection->store) == DIALECT_SQLITE)
        error = statement_run(connection, "PRAGMA secure_delete = ON", NULL, 0, NULL);
    vector_each (command, &commands) {
        if (!error)
            error = statement_run(
                connection, "UPDATE profiles SET command_line = $1 WHERE id = $2",
                PARAMETERS(text_value(command->text), integer_value(command->profile_id)), NULL);
        free(command->text);
    }
    vector_deinit(&commands);
    return error;
}

static struct error *upgrade(struct store *store)
{
    struct connection *connection;
    TRY(transaction_begin(store, NULL, &connection));
    bool was_old = false;
    struct error *error = store->backend->upgrade_schema(connection, &was_old);
    if (!error && was_old)
        error = statement_run(connection, "UPDATE profiles SET no_inline = " VERSION_1_NO_INLINE,
                              NULL, 0, NULL);
    if (!error && was_old && !store->keeps_secrets)
        error = mask_secrets(connection);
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

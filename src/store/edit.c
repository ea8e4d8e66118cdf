#include "store/edit.h"

#include "store/labels.h"
#include "store/profile_age.h"
#include "store/staged_delete.h"
#include "store/stored_profile.h"

static struct error *label_profile(struct connection *connection, int64_t profile_id,
                                   const char *name, const struct label *labels, size_t label_count)
{
    struct id_ranges ranges;
    TRY(profile_read_ranges(connection, profile_id, true, &ranges));
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (name)
        TRY(statement_run(connection, "UPDATE profiles SET name = $1 WHERE id = $2",
                          PARAMETERS(stored_text(&text, name), integer_value(profile_id)), NULL));
    return profile_set_labels(connection, profile_id, labels, label_count);
}

struct error *store_label_profile(struct store *store, int64_t profile_id, const char *name,
                                  const struct label *labels, size_t label_count)
{
    struct connection *connection;
    struct error *error = transaction_begin(store, NULL, &connection);
    if (!error)
        error = transaction_end(connection,
                                label_profile(connection, profile_id, name, labels, label_count));
    return error_wrap(error, "%s", store->name);
}

static struct error *append_conditions(struct buffer *sql, struct connection *connection,
                                       const struct profile_selection *selection)
{
    if (selection->ids.count)
        sql_append_ids(sql, &selection->ids);
    else
        buffer_append_text(sql, " TRUE");
    vector_each (label, &selection->labels) {
        id_list labelled = {0};
        struct error *error = labels_find(connection, label, &labelled);
        buffer_append_text(sql, " AND");
        sql_append_ids(sql, &labelled);
        vector_deinit(&labelled);
        TRY(error);
    }
    return NULL;
}

// Profiles are locked in the order of their ids, as everywhere, so that no two commands deadlock.
static struct error *find_profiles(struct connection *connection,
                                   const struct profile_selection *selection, enum profile_age age,
                                   int64_t time, id_list *found)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT id FROM profiles WHERE");
    TRY(append_conditions(&sql, connection, selection));
    if (selection->older_than_seconds) {
        buffer_append_text(&sql, " AND ");
        profile_age_condition(&sql, "profiles", age, time);
    }
    // A merged profile starts with its oldest recording, but is kept until its newest is old
    // enough. On a full disk the database may still have version 1, which has no merged profiles.
    if (selection->older_than_seconds && age == PROFILE_OLDER &&
        connection->store->format_version >= 2)
        buffer_printf(&sql,
                      " AND NOT EXISTS (SELECT 1 FROM merged_recordings m"
                      " WHERE m.profile_id = profiles.id AND m.started_at >= '%s')",
                      timestamp_format(time).text);
    if (age == PROFILE_AGE_UNKNOWN)
        buffer_printf(&sql, " AND started_at < '%s' ORDER BY id", timestamp_format(time).text);
    else
        buffer_printf(&sql, " ORDER BY id%s", connection->store->backend->row_lock);
    struct query *query;
    TRY(statement_start(connection, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));)
        vector_push(found, row->integer);
    return statement_finish(query);
}

static struct error *delete_profiles(struct connection *connection,
                                     const struct profile_selection *selection, id_list *deleted,
                                     id_list *undated, bool only_hide)
{
    deleted->count = undated->count = 0;
    struct id_ranges ranges;
    vector_each (id, &selection->ids)
        TRY(profile_read_ranges(connection, *id, false, &ranges));
    int64_t time = timestamp_now() - selection->older_than_seconds * 1000000;
    TRY(find_profiles(connection, selection, PROFILE_OLDER, time, deleted));
    if (selection->older_than_seconds)
        TRY(find_profiles(connection, selection, PROFILE_AGE_UNKNOWN, time, undated));
    vector_each (id, deleted)
        TRY(only_hide ? profile_hide(connection, *id) : profile_delete(connection, *id));
    return NULL;
}

static struct error *delete_in_transaction(struct store *store,
                                           const struct profile_selection *selection,
                                           id_list *deleted, id_list *undated, bool only_hide)
{
    struct connection *connection;
    TRY(transaction_begin(store, NULL, &connection));
    return transaction_end(connection,
                           delete_profiles(connection, selection, deleted, undated, only_hide));
}

static struct error *delete_in_stages(struct store *store,
                                      const struct profile_selection *selection, id_list *deleted,
                                      id_list *undated)
{
    TRY(store_reclaim_log(store));
    TRY(delete_in_transaction(store, selection, deleted, undated, true));
    return store_purge_hidden(store);
}

struct error *store_delete_profiles(struct store *store, const struct profile_selection *selection,
                                    id_list *deleted, id_list *undated)
{
    *deleted = *undated = (id_list){0};
    if (!selection->ids.count && !selection->labels.count && !selection->older_than_seconds)
        return NULL;
    store->is_disk_full = false;
    struct error *error = delete_in_transaction(store, selection, deleted, undated, false);
    if (error && store->is_disk_full) {
        error_free(error);
        error = delete_in_stages(store, selection, deleted, undated);
    }
    if (error && store->is_disk_full)
        error =
            error_wrap(error, "deleting needs about 300 kB of free space, and 1 kB more for each "
                              "profile: free that much, or delete fewer at a time");
    return error_wrap(error, "%s", store->name);
}

void store_give_space_back(struct store *store)
{
    if (!store->backend->shrink)
        return;
    struct connection *connection;
    struct error *error = connection_take(store, &connection);
    if (!error) {
        error = store->backend->shrink(connection);
        connection_return(connection);
    }
    if (error)
        store_note(store, false, "the file keeps its size, and later imports reuse the space: %s",
                   error->message);
    error_free(error);
}

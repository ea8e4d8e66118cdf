#include "store/edit.h"

#include "base/arena.h"
#include "store/profile_age.h"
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

struct search {
    struct buffer sql;
    VECTOR(struct value) parameters;
    struct arena texts;
};

static void search_deinit(struct search *search)
{
    buffer_deinit(&search->sql);
    vector_deinit(&search->parameters);
    arena_deinit(&search->texts);
}

// Gives the parameter's number.
static size_t add_parameter(struct search *search, const char *text)
{
    SCOPED(buffer_deinit) struct buffer stored = {0};
    vector_push(&search->parameters,
                text_value(arena_strdup(&search->texts, stored_text(&stored, text).text)));
    return search->parameters.count;
}

static void add_conditions(struct search *search, const struct profile_selection *selection)
{
    struct buffer *sql = &search->sql;
    for (size_t i = 0; i < selection->ids.count; i++) {
        buffer_append_text(sql, i ? ", " : " AND id IN (");
        buffer_append_integer(sql, selection->ids.items[i]);
    }
    if (selection->ids.count)
        buffer_append_char(sql, ')');
    vector_each (label, &selection->labels) {
        size_t key = add_parameter(search, label->key), value = add_parameter(search, label->value);
        buffer_printf(
            sql, " AND id IN (SELECT profile_id FROM labels WHERE key = $%zu AND value = $%zu)",
            key, value);
    }
}

// Profiles are locked in the order of their ids, as everywhere, so that no two commands deadlock.
static struct error *find_profiles(struct connection *connection,
                                   const struct profile_selection *selection, enum profile_age age,
                                   int64_t time, id_list *found)
{
    SCOPED(search_deinit) struct search search = {0};
    buffer_append_text(&search.sql, "SELECT id FROM profiles WHERE TRUE");
    add_conditions(&search, selection);
    if (selection->older_than_seconds) {
        buffer_append_text(&search.sql, " AND ");
        profile_age_condition(&search.sql, "profiles", age, time);
    }
    if (age == PROFILE_AGE_UNKNOWN)
        buffer_printf(&search.sql, " AND started_at < '%s' ORDER BY id",
                      timestamp_format(time).text);
    else
        buffer_printf(&search.sql, " ORDER BY id%s", connection->store->backend->row_lock);
    struct query *query;
    TRY(statement_start(connection, buffer_text(&search.sql), search.parameters.items,
                        search.parameters.count, &query));
    for (const struct value *row; (row = query_next(query));)
        vector_push(found, row->integer);
    return statement_finish(query);
}

static struct error *delete_profiles(struct connection *connection,
                                     const struct profile_selection *selection, id_list *deleted,
                                     id_list *undated)
{
    struct id_ranges ranges;
    vector_each (id, &selection->ids)
        TRY(profile_read_ranges(connection, *id, false, &ranges));
    int64_t time = timestamp_now() - selection->older_than_seconds * 1000000;
    TRY(find_profiles(connection, selection, PROFILE_OLDER, time, deleted));
    if (selection->older_than_seconds)
        TRY(find_profiles(connection, selection, PROFILE_AGE_UNKNOWN, time, undated));
    vector_each (id, deleted)
        TRY(profile_delete(connection, *id));
    return NULL;
}

struct error *store_delete_profiles(struct store *store, const struct profile_selection *selection,
                                    id_list *deleted, id_list *undated)
{
    *deleted = *undated = (id_list){0};
    if (!selection->ids.count && !selection->labels.count && !selection->older_than_seconds)
        return NULL;
    struct connection *connection;
    struct error *error = transaction_begin(store, NULL, &connection);
    if (!error)
        error =
            transaction_end(connection, delete_profiles(connection, selection, deleted, undated));
    return error_wrap(error, "%s", store->name);
}

#include "store/labels.h"

#include "base/arena.h"
#include "store/stored_profile.h"

#include <inttypes.h>

// The last three are a byte order mark, a no-break space and a zero-width space.
static const char *const blanks[] = {" ",        "\t",          "\r", "\n", "\xef\xbb\xbf",
                                     "\xc2\xa0", "\xe2\x80\x8b"};

char *label_trim(const char *text, size_t size)
{
    for (size_t earlier_size = SIZE_MAX; size < earlier_size;) {
        earlier_size = size;
        for (size_t i = 0; i < COUNT_OF(blanks); i++) {
            size_t length = strlen(blanks[i]);
            if (size >= length && memcmp(text + size - length, blanks[i], length) == 0)
                size -= length;
            if (size >= length && memcmp(text, blanks[i], length) == 0) {
                text += length;
                size -= length;
            }
        }
    }
    return xstrndup(text, size);
}

static char *comparable(const char *text)
{
    SCOPED(buffer_deinit) struct buffer buffer = {0};
    const char *stored = stored_text(&buffer, text).text;
    return label_trim(stored, strlen(stored));
}

static bool is_same(const char *a, const char *b)
{
    char *first = comparable(a), *second = comparable(b);
    bool same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}

struct error *labels_find(struct connection *connection, const struct label *label, id_list *found)
{
    // LIKE finds a few too many, if the value has % or _ or is part of a longer one.
    char *value = comparable(label->value);
    struct query *query;
    struct error *error = statement_start(connection,
                                          "SELECT profile_id, key, value FROM labels WHERE value"
                                          " LIKE '%' || replace($1, '!', '!!') || '%' ESCAPE '!'",
                                          PARAMETERS(text_value(value)), &query);
    free(value);
    TRY(error);
    for (const struct value *row; (row = query_next(query));)
        if (row[1].type == VALUE_TEXT && row[2].type == VALUE_TEXT &&
            is_same(row[1].text, label->key) && is_same(row[2].text, label->value))
            vector_push(found, row[0].integer);
    return statement_finish(query);
}

struct error *store_find_labelled(struct store *store, const struct label *label, id_list *found)
{
    struct connection *connection;
    TRY(error_wrap(connection_take(store, &connection), "%s", store->name));
    struct error *error = labels_find(connection, label, found);
    connection_return(connection);
    return error_wrap(error, "%s", store->name);
}

struct stored_labels {
    label_list all;
    struct arena text;
};

static void stored_labels_deinit(struct stored_labels *labels)
{
    vector_deinit(&labels->all);
    arena_deinit(&labels->text);
}

static struct error *read_labels(struct stored_labels *labels, struct connection *connection,
                                 int64_t profile_id)
{
    struct query *query;
    TRY(statement_start(connection, "SELECT key, value FROM labels WHERE profile_id = $1",
                        PARAMETERS(integer_value(profile_id)), &query));
    for (const struct value *row; (row = query_next(query));)
        if (row[0].type == VALUE_TEXT && row[1].type == VALUE_TEXT)
            vector_push(&labels->all, (struct label){arena_strdup(&labels->text, row[0].text),
                                                     arena_strdup(&labels->text, row[1].text)});
    return statement_finish(query);
}

static const struct label *find_key(const struct label *labels, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (is_same(labels[i].key, key))
            return &labels[i];
    return NULL;
}

static struct error *insert(struct connection *connection, int64_t profile_id,
                            const struct label *label)
{
    SCOPED(buffer_deinit) struct buffer key = {0};
    SCOPED(buffer_deinit) struct buffer value = {0};
    return statement_run(connection,
                         "INSERT INTO labels (profile_id, key, value) VALUES ($1, $2, $3)",
                         PARAMETERS(integer_value(profile_id), stored_text(&key, label->key),
                                    stored_text(&value, label->value)),
                         NULL);
}

// Inserts the labels whose keys the profile lacks. `advice` ends the warning about the others.
static struct error *add_missing(struct connection *connection, int64_t profile_id,
                                 const struct label *labels, size_t label_count, const char *advice,
                                 size_t *added_count)
{
    *added_count = 0;
    SCOPED(stored_labels_deinit) struct stored_labels stored = {0};
    if (label_count)
        TRY(read_labels(&stored, connection, profile_id));
    for (size_t i = 0; i < label_count; i++) {
        if (find_key(labels + i + 1, label_count - i - 1, labels[i].key))
            continue;
        const struct label *kept = find_key(stored.all.items, stored.all.count, labels[i].key);
        if (!kept) {
            TRY(insert(connection, profile_id, &labels[i]));
            ++*added_count;
        } else if (!is_same(kept->value, labels[i].value)) {
            store_note(connection->store, true,
                       "profile %" PRId64 " has the label %s=%s, and not %s=%s%s", profile_id,
                       kept->key, kept->value, labels[i].key, labels[i].value, advice);
        }
    }
    return NULL;
}

struct error *profile_add_labels(struct connection *connection, int64_t profile_id,
                                 const struct label *labels, size_t label_count,
                                 size_t *added_count)
{
    return add_missing(connection, profile_id, labels, label_count,
                       ": it is the same recording, and keeps its labels; `perf2db label` changes "
                       "them",
                       added_count);
}

struct error *profile_set_labels(struct connection *connection, int64_t profile_id,
                                 const struct label *labels, size_t label_count)
{
    SCOPED(stored_labels_deinit) struct stored_labels stored = {0};
    if (label_count)
        TRY(read_labels(&stored, connection, profile_id));
    vector_each (old, &stored.all)
        if (find_key(labels, label_count, old->key))
            TRY(statement_run(connection, "DELETE FROM labels WHERE profile_id = $1 AND key = $2",
                              PARAMETERS(integer_value(profile_id), text_value(old->key)), NULL));
    size_t added_count;
    return add_missing(connection, profile_id, labels, label_count, "", &added_count);
}

struct error *profile_inherit_labels(struct connection *connection, int64_t to, int64_t from)
{
    SCOPED(stored_labels_deinit) struct stored_labels old = {0};
    TRY(read_labels(&old, connection, from));
    size_t added_count;
    return add_missing(connection, to, old.all.items, old.all.count,
                       " like the profile that it replaces", &added_count);
}

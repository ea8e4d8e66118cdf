#include "store/backend.h"

#include <inttypes.h>

struct error *statement_start(struct connection *connection, const char *sql,
                              const struct value *parameters, size_t parameter_count,
                              struct query **query)
{
    struct error *error = connection->store->backend->start_query(connection, sql, parameters,
                                                                  parameter_count, query);
    connection->has_failed |= error != NULL;
    TRY(error);
    (*query)->values = xcalloc((*query)->column_count, sizeof(struct value));
    return NULL;
}

struct error *statement_finish(struct query *query)
{
    query->connection->store->backend->end_query(query);
    struct error *error = query->error;
    query->connection->has_failed |= error != NULL;
    free(query->values);
    free(query);
    return error;
}

struct error *statement_run(struct connection *connection, const char *sql,
                            const struct value *parameters, size_t parameter_count, int64_t *result)
{
    struct query *query;
    TRY(statement_start(connection, sql, parameters, parameter_count, &query));
    const struct value *row = query_next(query);
    if (result)
        *result = row && row->type == VALUE_INTEGER ? row->integer : 0;
    while (row)
        row = query_next(query);
    return statement_finish(query);
}

struct error *store_run(struct store *store, const char *sql, int64_t *result)
{
    struct connection *connection;
    TRY(connection_take(store, &connection));
    struct error *error = statement_run(connection, sql, NULL, 0, result);
    connection_return(connection);
    return error;
}

struct error *statement_append_results(struct connection *connection, const char *sql,
                                       const char *text, struct buffer *out)
{
    struct query *query;
    TRY(statement_start(connection, sql, PARAMETERS(text_value(text)), &query));
    for (const struct value *row; (row = query_next(query));)
        if (row->type == VALUE_TEXT)
            buffer_append_text(out, row->text);
    return statement_finish(query);
}

void sql_append_ids(struct buffer *sql, const id_list *ids)
{
    buffer_append_text(sql, " id IN (0");
    vector_each (id, ids)
        buffer_printf(sql, ", %" PRId64, *id);
    buffer_append_char(sql, ')');
}

struct error *query_start(struct store *store, const char *sql, const struct value *parameters,
                          size_t parameter_count, struct query **query)
{
    struct connection *connection;
    struct error *error = connection_take(store, &connection);
    if (!error && (error = statement_start(connection, sql, parameters, parameter_count, query)))
        connection_return(connection);
    return store_explain_missing_name(store, sql, error);
}

size_t query_column_count(const struct query *query)
{
    return query->column_count;
}

const char *query_column_name(const struct query *query, size_t column)
{
    return query->connection->store->backend->column_name(query, column);
}

const struct value *query_next(struct query *query)
{
    bool has_row = !query->error && query->connection->store->backend->next_row(query);
    return has_row ? query->values : NULL;
}

struct error *query_finish(struct query *query)
{
    struct connection *connection = query->connection;
    struct error *error = error_wrap(statement_finish(query), "%s", connection->store->name);
    connection_return(connection);
    return error;
}

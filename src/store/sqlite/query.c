#include "store/sqlite/sqlite.h"

struct sqlite_query {
    struct query base;
    sqlite3_stmt *statement;
    bool is_done;
};

static int bind_value(sqlite3_stmt *statement, int index, const struct value *value)
{
    switch (value->type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case VALUE_TEXT: // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_TRANSIENT);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

// To SQLite $1 is a name, and names are numbered as they first appear.
static struct error *bind_parameters(struct sqlite_connection *connection, sqlite3_stmt *statement,
                                     const struct value *parameters, size_t parameter_count)
{
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement); index++) {
        const char *name = sqlite3_bind_parameter_name(statement, index);
        size_t number = name ? strtoul(name + 1, NULL, 10) : 0;
        if (number < 1 || number > parameter_count)
            return error_new("the parameter %s has no value", name ? name : "?");
        if (bind_value(statement, index, &parameters[number - 1]) != SQLITE_OK)
            return sqlite_error(connection);
    }
    return NULL;
}

static struct error *prepare(struct sqlite_connection *connection, const char *sql,
                             sqlite3_stmt **statement)
{
    const char *rest;
    if (sqlite3_prepare_v2(connection->database, sql, -1, statement, &rest) != SQLITE_OK)
        return sqlite_error(connection);
    if (!*statement)
        return error_new("the SQL holds no statement");
    sqlite3_stmt *second = NULL;
    int status = sqlite3_prepare_v2(connection->database, rest, -1, &second, NULL);
    sqlite3_finalize(second);
    if (status != SQLITE_OK)
        return sqlite_error(connection);
    if (second)
        return error_new("only one SQL statement can be run at a time");
    if (connection->base.store->access == STORE_READ && !sqlite3_stmt_readonly(*statement))
        return error_new("queries are read-only, and this one would write");
    return NULL;
}

struct error *sqlite_start_query(struct connection *connection, const char *sql,
                                 const struct value *parameters, size_t parameter_count,
                                 struct query **started)
{
    sqlite3_stmt *statement = NULL;
    struct error *error = prepare(as_sqlite(connection), sql, &statement);
    if (!error)
        error = bind_parameters(as_sqlite(connection), statement, parameters, parameter_count);
    if (error) {
        sqlite3_finalize(statement);
        return error;
    }
    struct sqlite_query *query = xmalloc(sizeof *query);
    *query = (struct sqlite_query){
        .base = {.connection = connection, .column_count = (size_t)sqlite3_column_count(statement)},
        .statement = statement,
    };
    *started = &query->base;
    return NULL;
}

const char *sqlite_column_name(const struct query *query, size_t column)
{
    const char *name =
        sqlite3_column_name(((const struct sqlite_query *)query)->statement, (int)column);
    if (!name)
        memory_exhausted();
    return name;
}

static struct value read_value(sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        return (struct value){.type = VALUE_NULL};
    case SQLITE_INTEGER:
        return integer_value(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return (struct value){VALUE_REAL, .real = sqlite3_value_double(value)};
    default: {
        const char *text = (const char *)sqlite3_value_text(value);
        if (!text)
            memory_exhausted();
        return text_value(text);
    }
    }
}

bool sqlite_next_row(struct query *base)
{
    struct sqlite_query *query = (struct sqlite_query *)base;
    int status = query->is_done ? SQLITE_DONE : sqlite3_step(query->statement);
    if (status != SQLITE_ROW) {
        query->is_done = true;
        if (status != SQLITE_DONE)
            base->error = sqlite_error(as_sqlite(base->connection));
        return false;
    }
    for (size_t i = 0; i < base->column_count; i++)
        base->values[i] = read_value(sqlite3_column_value(query->statement, (int)i));
    return true;
}

void sqlite_end_query(struct query *query)
{
    sqlite3_finalize(((struct sqlite_query *)query)->statement);
}

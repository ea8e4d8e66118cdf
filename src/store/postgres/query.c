#include "store/postgres/postgres.h"

#include "base/arena.h"
#include "base/text.h"
#include "store/postgres/backlog.h"

#include <ctype.h>

#define UNTRANSLATABLE_CHARACTER "22P05" // an SQLSTATE

// From the server's pg_type; these never change.
enum type_id {
    TYPE_INFERRED = 0,
    TYPE_BOOL = 16,
    TYPE_INT8 = 20,
    TYPE_INT2 = 21,
    TYPE_INT4 = 23,
    TYPE_TEXT = 25,
    TYPE_FLOAT4 = 700,
    TYPE_FLOAT8 = 701,
    TYPE_TIMESTAMPTZ = 1184,
    TYPE_NUMERIC = 1700,
};

struct postgres_query {
    struct query base;
    PGresult *first;   // names the columns
    PGresult *current; // holds one row, or none at the end
    bool has_started, owns_transaction;
    struct backlog backlog;             // used under a statement_timeout
    struct timestamp_text timestamps[]; // by column
};

// libpq's status is not enough: it stays good after a failed send, whose error has no severity, and
// after a FATAL from a server that is about to close the connection.
static bool is_lost(const struct connection *connection, const PGresult *result)
{
    const char *severity = libpq.resultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    severity = severity ? severity : libpq.resultErrorField(result, PG_DIAG_SEVERITY);
    return libpq.status(server_of(connection)) != CONNECTION_OK || !severity ||
           strcmp(severity, "ERROR") != 0;
}

struct error *postgres_error(struct connection *connection, const PGresult *result)
{
    const char *message = libpq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    message = message ? message : libpq.errorMessage(server_of(connection));
    SCOPED(buffer_deinit) struct buffer line = {0};
    for (; *message; message++)
        if (!isspace((unsigned char)*message))
            buffer_append_char(&line, *message);
        else if (message[1] && !isspace((unsigned char)message[1]))
            buffer_append_char(&line, ' ');
    const char *state = libpq.resultErrorField(result, PG_DIAG_SQLSTATE);
    if (state && strcmp(state, UNTRANSLATABLE_CHARACTER) == 0)
        buffer_append_text(&line, ": use a database that was created with ENCODING 'UTF8'");
    struct error *error = error_new("%s", buffer_text(&line));
    error->is_transient = is_lost(connection, result);
    connection->is_spent |= error->is_transient;
    return error;
}

static bool is_success(const PGresult *result)
{
    ExecStatusType status = libpq.resultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_SINGLE_TUPLE;
}

static struct error *read_results(struct connection *connection, int64_t *integers, size_t count)
{
    struct error *error = NULL;
    for (PGresult *result; (result = libpq.getResult(server_of(connection)));) {
        ExecStatusType status = libpq.resultStatus(result);
        if (!error && !is_success(result))
            error = postgres_error(connection, result);
        size_t field_count = libpq.ntuples(result) ? (size_t)libpq.nfields(result) : 0;
        for (size_t i = 0; i < count && i < field_count; i++)
            integers[i] = strtoll(libpq.getvalue(result, 0, (int)i), NULL, 10);
        libpq.clear(result);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) { // libpq repeats these for ever
            connection->is_spent = true;
            break;
        }
    }
    return error;
}

struct error *postgres_drain(struct connection *connection)
{
    return read_results(connection, NULL, 0);
}

struct error *postgres_read_integers(struct connection *connection, const char *sql,
                                     int64_t *integers, size_t count)
{
    if (!libpq.sendQuery(server_of(connection), sql))
        return postgres_error(connection, NULL);
    return read_results(connection, integers, count);
}

struct error *postgres_run(struct connection *connection, const char *sql)
{
    return postgres_read_integers(connection, sql, NULL, 0);
}

// After a failure, COMMIT rolls back.
static struct error *end_statement(struct connection *connection, bool owns_transaction,
                                   struct error *error)
{
    error = error_first(error, postgres_drain(connection));
    if (owns_transaction && !connection->is_spent)
        error = error_first(error, postgres_run(connection, "COMMIT"));
    return error;
}

// The server cannot infer the type of a parameter that the statement does not use.
static bool uses_parameter(const char *sql, size_t number)
{
    for (const char *sign = sql; (sign = strchr(sign, '$')); sign++)
        if (strtoul(sign + 1, NULL, 10) == number)
            return true;
    return false;
}

static const char *parameter_text(struct arena *arena, const struct value *value)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (value->type == VALUE_INTEGER)
        buffer_append_integer(&text, value->integer);
    else if (value->type == VALUE_REAL)
        buffer_printf(&text, "%.17g", value->real);
    else
        return value->type == VALUE_TEXT ? value->text : NULL;
    return arena_strdup(arena, buffer_text(&text));
}

static bool send_query(PGconn *server, const char *sql, const struct value *parameters,
                       size_t count)
{
    static const Oid type_ids[] = {
        [VALUE_NULL] = TYPE_INFERRED,
        [VALUE_INTEGER] = TYPE_INT8,
        [VALUE_REAL] = TYPE_FLOAT8,
        [VALUE_TEXT] = TYPE_TEXT,
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    Oid *types = arena_allocate(&arena, (count + 1) * sizeof *types);
    const char **texts = arena_allocate(&arena, (count + 1) * sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        types[i] = uses_parameter(sql, i + 1) ? type_ids[parameters[i].type] : TYPE_TEXT;
        texts[i] = parameter_text(&arena, &parameters[i]);
    }
    return libpq.sendQueryParams(server, sql, (int)count, types, texts, NULL, NULL, 0) &&
           libpq.setSingleRowMode(server);
}

static struct error *refuse_result(struct connection *connection, const PGresult *result)
{
    ExecStatusType status = libpq.resultStatus(result);
    if (status == PGRES_EMPTY_QUERY)
        return error_new("the SQL holds no statement");
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
        return error_new("COPY is not a query: use SELECT");
    return postgres_error(connection, result);
}

struct error *postgres_start_query(struct connection *connection, const char *sql,
                                   const struct value *parameters, size_t parameter_count,
                                   struct query **started)
{
    bool begins = postgres_needs_begin(connection);
    bool owns_transaction = begins && connection->store->access != STORE_READ;
    if (begins)
        TRY(postgres_begin(connection));
    if (!send_query(server_of(connection), sql, parameters, parameter_count))
        return end_statement(connection, owns_transaction, postgres_error(connection, NULL));
    PGresult *first = libpq.getResult(server_of(connection));
    if (!is_success(first)) {
        struct error *error = refuse_result(connection, first);
        libpq.clear(first);
        return end_statement(connection, owns_transaction, error);
    }
    size_t column_count = (size_t)libpq.nfields(first);
    struct postgres_query *query =
        xcalloc(1, sizeof *query + column_count * sizeof *query->timestamps);
    query->base = (struct query){.connection = connection, .column_count = column_count};
    query->first = query->current = first;
    query->owns_transaction = owns_transaction;
    backlog_init(&query->backlog);
    *started = &query->base;
    return NULL;
}

const char *postgres_column_name(const struct query *query, size_t column)
{
    return libpq.fname(((const struct postgres_query *)query)->first, (int)column);
}

static struct value parse_value(struct postgres_query *query, int column, const char *text)
{
    if (!text)
        return (struct value){.type = VALUE_NULL};
    int64_t number;
    switch (libpq.ftype(query->first, column)) {
    case TYPE_BOOL:
        return integer_value(*text == 't');
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
    case TYPE_NUMERIC: // such as a sum of integers
        if (text_to_integer(text, INT64_MIN, INT64_MAX, &number))
            return integer_value(number);
        __attribute__((fallthrough));
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
        return (struct value){VALUE_REAL, .real = strtod(text, NULL)};
    case TYPE_TIMESTAMPTZ:
        if (!text_ends_with(text, "+00") || !timestamp_parse(text, &number))
            return text_value(text);
        query->timestamps[column] = timestamp_format(number);
        return text_value(query->timestamps[column].text);
    default:
        return text_value(text);
    }
}

static void clear_current(struct postgres_query *query)
{
    if (query->current != query->first)
        libpq.clear(query->current);
}

static bool fetch_row(struct postgres_query *query)
{
    struct query *base = &query->base;
    if (query->has_started && libpq.ntuples(query->current)) {
        clear_current(query);
        query->current = libpq.getResult(server_of(base->connection));
        if (!is_success(query->current))
            base->error = postgres_error(base->connection, query->current);
    }
    query->has_started = true;
    return !base->error && libpq.ntuples(query->current);
}

static struct error *fetch_backlog_row(struct postgres_query *query, bool *has_row)
{
    if (!query->has_started) {
        while (fetch_row(query))
            TRY(backlog_add(&query->backlog, query->current));
        if (query->base.error)
            return query->base.error;
        TRY(backlog_end(&query->backlog));
    }
    return backlog_next_row(&query->backlog, has_row);
}

bool postgres_next_row(struct query *base)
{
    struct postgres_query *query = (struct postgres_query *)base;
    bool has_backlog = as_postgres(base->connection)->has_statement_timeout, has_row = false;
    if (has_backlog)
        base->error = fetch_backlog_row(query, &has_row);
    else
        has_row = fetch_row(query);
    for (int i = 0; has_row && i < (int)base->column_count; i++) {
        const char *text = NULL;
        if (has_backlog)
            text = backlog_take_field(&query->backlog);
        else if (!libpq.getisnull(query->current, 0, i))
            text = libpq.getvalue(query->current, 0, i);
        base->values[i] = parse_value(query, i, text);
    }
    return has_row;
}

void postgres_end_query(struct query *base)
{
    struct postgres_query *query = (struct postgres_query *)base;
    clear_current(query);
    libpq.clear(query->first);
    backlog_deinit(&query->backlog);
    base->error = end_statement(base->connection, query->owns_transaction, base->error);
}

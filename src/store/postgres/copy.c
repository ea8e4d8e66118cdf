// Sends rows in COPY's binary format.
#include "store/postgres/postgres.h"

#include <endian.h>
#include <poll.h>

enum {
    CHUNK_SIZE = 64 << 10
};

static const int64_t YEAR_2000_MICROSECONDS = 946684800000000; // the server's epoch

// Puts the lowest `size` bytes in network order. It needs room for 8 bytes whatever the size.
static inline char *put_number(char *out, int64_t number, unsigned size)
{
    uint64_t bytes = htobe64((uint64_t)number << (64 - 8 * size));
    memcpy(out, &bytes, sizeof bytes);
    return out + size;
}

static inline void append_number(struct buffer *out, int64_t number, unsigned size)
{
    put_number(buffer_room(out, sizeof number), number, size);
    out->size += size;
}

static inline void append_field(struct buffer *out, int64_t number, unsigned size)
{
    put_number(put_number(buffer_room(out, 4 + sizeof number), size, 4), number, size);
    out->size += 4 + size;
}

static inline void append_value(struct buffer *out, enum column_kind kind,
                                const struct value *value)
{
    int64_t microseconds;
    if (value->type == VALUE_INTEGER) {
        unsigned size = kind == COLUMN_BOOLEAN ? 1 : kind == COLUMN_INTEGER ? 4 : 8;
        append_field(out, value->integer, size);
    } else if (value->type == VALUE_NULL) {
        append_number(out, -1, 4);
    } else if (kind == COLUMN_TIMESTAMP && timestamp_parse(value->text, &microseconds)) {
        append_field(out, microseconds - YEAR_2000_MICROSECONDS, 8);
    } else {
        size_t length = strlen(value->text);
        append_number(out, (int64_t)length, 4);
        buffer_append(out, value->text, length);
    }
}

static bool send_chunk(PGconn *server, struct buffer *chunk)
{
    int size = (int)chunk->size;
    chunk->size = 0;
    return libpq.putCopyData(server, chunk->bytes, size) == 1;
}

static bool send_rows(PGconn *server, struct row_decoder *rows)
{
    static const char header[19] = "PGCOPY\n\377\r\n"; // then no flags and no extension
    const struct table_description *table = &table_descriptions[rows->table];
    SCOPED(buffer_deinit) struct buffer chunk = {0};
    buffer_append(&chunk, header, sizeof header);
    while (row_decode(rows)) {
        append_number(&chunk, (int64_t)table->column_count, 2);
        for (size_t i = 0; i < table->column_count; i++)
            append_value(&chunk, table->columns[i].kind, &rows->values[i]);
        if (chunk.size >= CHUNK_SIZE && !send_chunk(server, &chunk))
            return false;
    }
    append_number(&chunk, -1, 2);
    return send_chunk(server, &chunk) && libpq.putCopyEnd(server, NULL) == 1;
}

// If libpq has no memory for the answer to COPY, it takes that for incomplete and waits for ever.
// So this waits in steps, between which our own allocation would end the process.
static void await_answer(PGconn *server)
{
    struct pollfd socket = {.fd = libpq.socket(server), .events = POLLIN};
    while (libpq.isBusy(server)) {
        if (poll(&socket, 1, 1000) == 0)
            free(xmalloc(CHUNK_SIZE));
        if (!libpq.consumeInput(server))
            return;
    }
}

struct error *postgres_write_rows(struct connection *connection, struct row_decoder *rows)
{
    const struct table_description *table = &table_descriptions[rows->table];
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "COPY %s (%s) FROM STDIN (FORMAT binary)", table->name,
                  table->column_names);
    if (!libpq.sendQuery(server_of(connection), buffer_text(&sql)))
        return postgres_error(connection, NULL);
    await_answer(server_of(connection));
    PGresult *result = libpq.getResult(server_of(connection));
    struct error *error =
        libpq.resultStatus(result) == PGRES_COPY_IN ? NULL : postgres_error(connection, result);
    libpq.clear(result);
    if (!error && !send_rows(server_of(connection), rows))
        error = postgres_error(connection, NULL);
    return error_first(error, postgres_drain(connection));
}

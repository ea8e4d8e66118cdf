#include "store/postgres/backlog.h"

#include <string.h>

enum {
    BATCH_SIZE = 60 << 10
};

static const enum table QUEUE = 0; // any one of the spool's queues will do

void backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){0};
    spool_init(&backlog->spool);
}

void backlog_deinit(struct backlog *backlog)
{
    spool_deinit(&backlog->spool);
    buffer_deinit(&backlog->batch);
}

// A row is one byte, since it may have no columns. A field is a byte that says whether it is NULL,
// then its text and a NUL.
struct error *backlog_add(struct backlog *backlog, const PGresult *row)
{
    buffer_append_char(&backlog->batch, '\n');
    for (int i = 0; i < libpq.nfields(row); i++) {
        const char *text = libpq.getvalue(row, 0, i);
        buffer_append_char(&backlog->batch, (char)libpq.getisnull(row, 0, i));
        buffer_append(&backlog->batch, text, strlen(text) + 1);
    }
    return backlog->batch.size >= BATCH_SIZE ? backlog_end(backlog) : NULL;
}

struct error *backlog_end(struct backlog *backlog)
{
    return backlog->batch.size ? spool_put(&backlog->spool, QUEUE, &backlog->batch) : NULL;
}

struct error *backlog_next_row(struct backlog *backlog, bool *has_row)
{
    *has_row = false;
    if (backlog->position >= backlog->batch.size) {
        backlog->position = 0;
        TRY(spool_take(&backlog->spool, QUEUE, &backlog->batch));
    }
    *has_row = backlog->position++ < backlog->batch.size;
    return NULL;
}

const char *backlog_take_field(struct backlog *backlog)
{
    const char *field = backlog->batch.bytes + backlog->position;
    backlog->position += 1 + strlen(field + 1) + 1;
    return field[0] ? NULL : field + 1;
}

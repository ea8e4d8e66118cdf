// The rows of a result, fetched before anybody asks for them. The server counts the time that it
// waits for a slow reader, such as a pager, towards its statement_timeout.
#pragma once

#include "store/load/spool.h"
#include "store/postgres/libpq.h"

struct backlog {
    struct spool spool;
    struct buffer batch; // the one that is being filled, and after backlog_end the one being read
    size_t position;
};

void backlog_init(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);

// Adds the row of a single-row result.
MUST_CHECK struct error *backlog_add(struct backlog *backlog, const PGresult *row);
MUST_CHECK struct error *backlog_end(struct backlog *backlog);

// Moves to the next row, if there is one. All fields of a row must be taken.
MUST_CHECK struct error *backlog_next_row(struct backlog *backlog, bool *has_row);
// The text is NULL for a NULL, and lasts until the next row.
const char *backlog_take_field(struct backlog *backlog);

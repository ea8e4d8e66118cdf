// libpq brings twenty more libraries, whose loading would be a tenth of a small SQLite import. So
// it is loaded on first use, and called as libpq.exec(...) for PQexec(...).
#pragma once

#include "base/error.h"

#include <libpq-fe.h>

// clang-format off
#define LIBPQ_FUNCTIONS(F) \
    F(backendPID) F(clear) F(connectdbParams) F(conninfoFree) F(conninfoParse) F(errorMessage) \
    F(escapeIdentifier) F(exec) F(finish) F(fname) F(freemem) F(ftype) F(getResult) F(getisnull) \
    F(getvalue) F(nfields) F(ntuples) F(putCopyData) F(putCopyEnd) F(reset) F(resultErrorField) \
    F(resultStatus) F(sendQuery) F(sendQueryParams) F(setNoticeProcessor) F(setSingleRowMode) \
    F(status) F(transactionStatus) F(consumeInput) F(isBusy) F(socket)
// clang-format on

struct libpq {
#define DECLARE(name) __typeof__(PQ##name) *name; // NOLINT(bugprone-macro-parentheses)
    LIBPQ_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct libpq libpq;

MUST_CHECK struct error *libpq_load(void);

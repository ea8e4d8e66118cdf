// Deletes profiles from a SQLite file on a nearly full disk.
//
// A transaction needs room for every page that it changes, so there the work has two stages. One
// small transaction hides the profiles from every command and view. Their other rows then go in
// steps that fit. After a kill, the next command that writes takes the remaining steps.
#pragma once

#include "store/backend.h"

// Within a write transaction.
MUST_CHECK struct error *profile_hide(struct connection *connection, int64_t profile_id);
MUST_CHECK struct error *store_purge_hidden(struct store *store);
// Empties the write-ahead log, so that the next transaction has its room.
MUST_CHECK struct error *store_reclaim_log(struct store *store);

// The forms in which a user names a database.
#pragma once

#include "base/error.h"

enum target_kind {
    TARGET_FILE,              // whatever starts with /, ./ or ../ is one
    TARGET_URI,               // postgresql://..., valid or not
    TARGET_CONNECTION_STRING, // libpq's KEY=VALUE pairs, valid or not
    TARGET_FOREIGN,           // another program's URI, or a mistyped one
};

enum target_kind target_kind_of(const char *text);
// Says what to write instead of a TARGET_FOREIGN, without quoting it.
MUST_CHECK struct error *target_refuse_foreign(const char *text);

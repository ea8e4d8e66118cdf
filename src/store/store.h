// A perf2db database, in SQLite or PostgreSQL. Loads may run on several threads at once; the
// functions here and in query.h are for one thread at a time.
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "store/row.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum store_access {
    STORE_READ,   // nothing can be changed, and all reads see one snapshot
    STORE_WRITE,  // the database must exist
    STORE_CREATE, // a missing one appears with its first profile
};

struct store;
struct load;

// Works out what format version 2 adds to a profile of version 1. It reads the profile from `old`
// with stored_profile_read, and then adds all rows of the DERIVED tables to `load`, which it
// neither commits nor aborts. A table of version 1 must get the rows that it has, in their order.
typedef struct error *derive_function(struct store *old, int64_t profile_id, struct load *load);

struct store_options {
    const char *target; // a file name, a postgresql:// URI or libpq's KEY=VALUE pairs
    const char *schema; // for PostgreSQL; NULL means the connection's current one
    enum store_access access;
    mode_t permissions; // the most that a new file gets, before the umask
    // Called, on any thread, when a SQLite file has been busy for a while or a server has gone.
    // `state` continues a sentence that starts with the name. Optional.
    void (*on_wait)(const char *name, const char *state);
    // Called, on any thread, with a line for the user. A warning must be shown. Optional.
    void (*on_note)(bool is_warning, const char *text);
    bool frees_space; // the command goes on without the upgrade if the disk has no room for that
    // Called for each older profile that is upgraded in this store or copied into it. Without it
    // the new columns stay NULL and the new tables empty.
    derive_function *derive;
    bool keeps_secrets; // an upgrade leaves the passwords in stored commands
};

enum store_dialect {
    DIALECT_SQLITE,
    DIALECT_POSTGRESQL,
};

struct label {
    const char *key, *value;
};

typedef VECTOR(struct label) label_list;
typedef VECTOR(int64_t) id_list;

static inline void id_list_deinit(id_list *ids)
{
    vector_deinit(ids);
}

// Refuses anything but a perf2db database of a known format version, changing nothing. An older
// database is upgraded, unless it is opened with STORE_READ.
MUST_CHECK struct error *store_open(const struct store_options *options, struct store **store);
// An empty SQLite database that leaves no file. `name` is for messages.
MUST_CHECK struct error *store_open_scratch(const char *name, struct store **scratch);
// The id must be higher than any that the scratch database has.
MUST_CHECK struct error *store_set_next_profile_id(struct store *scratch, int64_t id);
// From now on the store is as if it was opened with STORE_READ.
void store_end_writing(struct store *store);
// A commit rewrites the last page of every table, which is most of a small load's time in SQLite.
// So the transactions of a thread that has entered the group stay uncommitted, each all or nothing.
// Threads enter one at a time. The others' transactions wait for store_commit_group.
bool store_can_group_commits(const struct store *store);
void store_enter_group(struct store *store);
void store_leave_group(void);
// A failure undoes all that was written since the last call.
MUST_CHECK struct error *store_commit_group(struct store *store);
// Once this succeeds, all that was committed is durable. Takes NULL too.
MUST_CHECK struct error *store_close(struct store *store);

int store_format_version(const struct store *store);
bool store_was_upgraded(const struct store *store); // by this store_open
// Fails for an older database, saying that `feature`, such as "the query wakers", needs an upgrade.
MUST_CHECK struct error *store_require_version(const struct store *store, int version,
                                               const char *feature);

enum store_dialect store_dialect(const struct store *store);
// The target, for messages: without any password.
const char *store_name(const struct store *store);
// Whether an option's value is rather a PostgreSQL URI, or a connection string with a password.
// Pairs such as host=web are not.
bool store_is_misplaced_target(const char *text);
// Whether `target` looks like a URI or connection string, valid or not. Never print such text: it
// may hold a password.
bool store_target_is_remote(const char *target);
// Whether `path` is a regular file that starts as SQLite databases do.
bool store_is_sqlite_file(const char *path);

// Stores one profile, all or nothing. Rows are batched, and wait in bounded memory and a spool file
// until another thread can write them. Unless it `is_live`, a load may hold SQLite's write lock
// from its first rows on, so its caller must not wait for another load or call
// load_claim_duplicate.
#pragma once

#include "perfdata/lineage.h"
#include "store/schema.h"
#include "store/store.h"

// Makes loads that write at the same time take their profiles' ids in order. A load calls `await`
// before it takes its id, and `pass` afterwards. Either may be called again, and on any thread.
struct id_order {
    void *context;
    void (*await)(void *context);
    void (*pass)(void *context);
};

struct load_plan {
    const struct label *labels; // must outlive the load
    size_t label_count;
    bool replace;         // --replace
    bool keeps_secrets;   // --keep-secrets
    bool has_chosen_name; // else a profile that is replaced passes its own on
    bool is_new;          // the database is known to lack the recording, so no duplicate is sought
    bool is_live;       // the commit may be hours away, so nothing that stops another load is held
    table_set unwanted; // their rows are dropped: for a scratch database that answers one question
    const struct merged_recordings_row *recordings; // of a merged profile; must outlive the load
    size_t recording_count;
    const struct id_order *id_order; // may be NULL; must outlive the load
};

enum load_outcome {
    LOAD_ADDED,
    LOAD_REPLACED,  // it took the place, and the labels, of an earlier import or of a rescued part
    LOAD_DUPLICATE, // the stored profile stays, and has gained the labels whose keys it lacked
};

struct load_result {
    enum load_outcome outcome;
    int64_t profile_id;
    size_t added_labels; // to a duplicate
    bool is_in_merged;   // the duplicate was merged with other recordings, and gained no labels
};

struct load;

struct load *load_begin(struct store *store, const struct load_plan *plan);

// Starts to replace all of a stored profile's rows in `tables`; commit with a NULL profile. The
// local ids of other tables keep their meaning. dsos and locations must get as many rows as they
// have, and keep their ids. Until the load ends nobody else can change the profile, and
// stored_profile_read shows it as it was, provided that no row has been added yet.
MUST_CHECK struct error *load_begin_rewrite(struct store *store, int64_t profile_id,
                                            table_set tables, struct load **load);

// Starts to store one profile in place of these. Until the load ends nobody else can change them,
// and they can be read. `load` is NULL if one of them has gone.
MUST_CHECK struct error *load_begin_replacing(struct store *store, const id_list *ids,
                                              struct load **load);
// Deletes them, before the first row is added. The new profile's `labels` must outlive the load.
MUST_CHECK struct error *load_delete_replaced(struct load *load, const id_list *ids,
                                              const label_list *labels);

// A load that stores nothing, and can only be aborted. It shows `take` the rows of `tables`.
typedef void row_taker(void *context, enum table table, const void *row);
struct load *load_begin_diverted(table_set tables, row_taker *take, void *context);

// Copies a row and returns its local id. A reference may point to a row that is added later.
#define load_add(load, ...) load_add_row(load, TABLE_OF_ROW((__VA_ARGS__)), (__VA_ARGS__))
int64_t load_add_row(struct load *load, enum table table, const void *row);

// Whether the table's rows are stored, and so worth making.
bool load_wants(const struct load *load, enum table table);

// Says that all rows have been added except those of the LATE tables, and how many dsos and
// locations there will be. A database that must reserve ids can then load the samples while
// symbols are being resolved. Optional.
void load_end_samples(struct load *load, int64_t dso_count, int64_t location_count);

// Says that all rows have been added, and that the commit must wait for other loads. A database
// that has many writers takes the rows meanwhile. Optional.
void load_end_rows(struct load *load);

// Whether writing has failed, so that more rows are of no use. Committing tells why.
bool load_has_failed(const struct load *load);

// Makes the profile visible, unless the database has that recording already: see
// lineage.h. A longer or complete import replaces a partial one, never the other way round.
// After a lost connection it sends the rows again, except in a rewrite, whose lock is lost too.
// Another recording with the same fingerprint gets a suffix to it. Frees the load in any case.
MUST_CHECK struct error *load_commit(struct load *load, const struct profiles_row *profile,
                                     struct load_result *result);
void load_abort(struct load *load); // takes NULL too

// The next two spare the conversion of a duplicate. Like loads, they may run on any thread.
// Whether any stored profile's fingerprint starts with this one.
MUST_CHECK struct error *load_knows_fingerprint(struct store *store, const char *fingerprint,
                                                bool *is_known);
// Which of `count` shards is to hold a profile: the one that has its fingerprint, if any has, or
// else one that the fingerprint picks, so that loaders agree.
MUST_CHECK struct error *load_choose_shard(struct store *const *shards, size_t count,
                                           const char *fingerprint, size_t *index);
// If committing `profile` (its fingerprint, lineage and is_complete) would give LOAD_DUPLICATE,
// adds the plan's labels and sets the result; else its `profile_id` is 0.
MUST_CHECK struct error *load_claim_duplicate(struct store *store, const struct load_plan *plan,
                                              const struct profiles_row *profile,
                                              struct load_result *result);

// Call it before opening a database to copy from. A SQLite file cannot be made ready while it is
// read, so two programs that copy in opposite directions would wait for each other.
MUST_CHECK struct error *load_prepare_copying(struct store *store);
// Loads a profile of another database, with its labels and the plan's. `name` may be NULL.
MUST_CHECK struct error *load_copy_profile(struct store *store, const struct load_plan *plan,
                                           struct store *input, int64_t profile_id,
                                           const char *name, struct load_result *result);

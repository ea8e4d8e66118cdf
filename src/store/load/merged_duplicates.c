// Looks for duplicates where the new profile or a stored one is merged. No recording can be taken
// out of a merged profile, so such a profile is replaced whole or not at all.
#include "store/load/duplicates.h"

#include "base/hash_map.h"

#include <inttypes.h>

// Both tables are read in one statement. With two, a compaction in between could move the recording
// from one to the other, and it would be missed.
#define MERGED_HOLDERS                                                                             \
    "SELECT p.id, m.lineage, m.is_complete, p.recording_count FROM merged_recordings m"            \
    " JOIN profiles p ON p.id = m.profile_id WHERE m.fingerprint = $1"
#define ALL_HOLDERS MERGED_HOLDERS " UNION ALL SELECT id, lineage, is_complete, 0" WITH_FINGERPRINT

// A stored profile that has some of the new one's recordings.
struct holder {
    int64_t id, recording_count; // 0 if it is not merged
    int64_t shared_count;
    bool holds_more, holds_less; // of any shared recording
};

struct holders {
    VECTOR(struct holder) all;
    struct hash_map numbers;
    size_t held_count; // recordings of which at least as much is stored
};

static void holders_deinit(struct holders *holders)
{
    vector_deinit(&holders->all);
    hash_map_deinit(&holders->numbers);
}

static struct error *find_holders(struct holders *holders, struct connection *connection,
                                  const char *sql, const struct merged_recordings_row *recording)
{
    struct recording_extent new, stored;
    if (!extent_parse(&new, text_value(recording->lineage), recording->is_complete))
        return error_new("a merged recording has no valid lineage");
    struct query *query;
    TRY(statement_start(connection, sql, PARAMETERS(text_value(recording->fingerprint)), &query));
    bool is_held = false;
    for (const struct value *row; (row = query_next(query));) {
        if (!extent_parse(&stored, row[1], row[2].integer) ||
            !lineage_same_recording(&new.lineage, &stored.lineage))
            continue;
        uint32_t number = hash_map_number(&holders->numbers, (uint64_t)row[0].integer, 0);
        if (number > holders->all.count)
            vector_push(&holders->all,
                        (struct holder){row[0].integer, .recording_count = row[3].integer});
        struct holder *holder = &holders->all.items[number - 1];
        holder->shared_count++;
        holder->holds_more |= extent_holds_more(&stored, &new);
        holder->holds_less |= extent_holds_more(&new, &stored);
        is_held |= !extent_holds_more(&new, &stored);
    }
    holders->held_count += is_held;
    return statement_finish(query);
}

static struct error *refuse(const struct holder *holder, size_t new_count, bool replace)
{
    if (!holder->recording_count)
        return error_new("nothing was stored: one of the recordings is profile %" PRId64
                         " already; delete that, or %s",
                         holder->id,
                         holder->holds_more || replace ? "leave the recording out"
                                                       : "let --replace merge it");
    return error_new("nothing was stored: %s merged into profile %" PRId64
                     ", and cannot be taken out of it; delete that profile and import all its "
                     "recordings again",
                     new_count > 1        ? "some of the recordings were"
                     : holder->holds_less ? "a part of this recording was"
                                          : "this recording was",
                     holder->id);
}

struct error *verdict_add_merged(struct verdict *verdict, struct connection *connection,
                                 const struct merged_recordings_row *recordings, size_t count,
                                 bool is_merged, bool replace)
{
    SCOPED(holders_deinit) struct holders holders = {0};
    for (size_t i = 0; i < count; i++)
        TRY(find_holders(&holders, connection, is_merged ? ALL_HOLDERS : MERGED_HOLDERS,
                         &recordings[i]));
    if (!holders.all.count)
        return NULL;
    const struct holder *first = holders.all.items;
    verdict->is_other_set =
        holders.all.count > 1 || MAX_OF(first->recording_count, 1) != (int64_t)count;
    if (holders.held_count == count && !replace) {
        verdict->duplicate_of = first->id;
        return NULL;
    }
    vector_each (holder, &holders.all) {
        bool may_go = holder->recording_count ? holder->shared_count >= holder->recording_count
                                              : replace || holder->holds_less;
        if (!may_go || holder->holds_more)
            return refuse(holder, count, replace);
        vector_push(&verdict->replaced, holder->id);
    }
    return NULL;
}

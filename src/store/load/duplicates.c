#include "store/load/duplicates.h"

#include "store/labels.h"
#include "store/stored_profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

bool extent_parse(struct recording_extent *extent, struct value lineage, bool is_complete)
{
    extent->is_complete = is_complete;
    return lineage.type == VALUE_TEXT && lineage_from_text(&extent->lineage, lineage.text);
}

bool extent_holds_more(const struct recording_extent *a, const struct recording_extent *b)
{
    if (a->is_complete != b->is_complete)
        return a->is_complete;
    return a->lineage.record_count > b->lineage.record_count;
}

// 1 for a fingerprint without a suffix.
static int64_t suffix_number(const char *fingerprint)
{
    const char *dash = strchr(fingerprint, '-');
    return dash ? strtol(dash + 1, NULL, 10) % INT32_MAX : 1;
}

// Compares with a stored profile's id, fingerprint, lineage and is_complete. False if unrelated.
static bool compare_with_stored(struct verdict *verdict, const struct recording_extent *new,
                                const struct value *row, bool replace)
{
    struct recording_extent stored;
    if (!extent_parse(&stored, row[2], row[3].integer) ||
        !lineage_same_recording(&new->lineage, &stored.lineage))
        return false;
    if (replace ? !extent_holds_more(&stored, new) : extent_holds_more(new, &stored))
        vector_push(&verdict->replaced, row[0].integer);
    else if (!verdict->duplicate_of)
        verdict->duplicate_of = row[0].integer;
    return true;
}

// Finds what was stored of this recording if it ended before its first sample: by release 1.0, or
// from a pipe that was cut between two records. Such a profile has another fingerprint than the
// whole recording, so only its lineage can show that it is the beginning of this one.
static struct error *find_cut_heads(struct verdict *verdict, struct connection *connection,
                                    const struct profiles_row *profile,
                                    const struct lineage *lineage)
{
    SCOPED(buffer_deinit) struct buffer filters = {0};
    static const char sql[] = "SELECT id, lineage FROM profiles WHERE sample_count = 0"
                              " AND lineage LIKE '0 %'" // not sealed
                              " AND coalesce(filters, '') = $2"
                              " AND substr(fingerprint, 1, 32) <> substr($1, 1, 32)";
    struct query *query;
    TRY(statement_start(connection, sql,
                        PARAMETERS(text_value(profile->fingerprint),
                                   stored_text(&filters, profile->filters ? profile->filters : "")),
                        &query));
    struct lineage head;
    for (const struct value *row; (row = query_next(query));)
        if (row[1].type == VALUE_TEXT && lineage_from_text(&head, row[1].text) &&
            lineage_surely_begins(&head, lineage))
            vector_push(&verdict->replaced, row[0].integer);
    return statement_finish(query);
}

static struct error *judge_merged(struct verdict *verdict, struct connection *connection,
                                  const struct profiles_row *profile, const struct load_plan *plan)
{
    SCOPED(buffer_deinit) struct buffer fingerprints = {0};
    for (size_t i = 0; i < plan->recording_count; i++)
        buffer_printf(&fingerprints, "%s%s", i ? " " : "", plan->recordings[i].fingerprint);
    const struct backend *backend = connection->store->backend;
    if (backend->lock_fingerprints)
        TRY(backend->lock_fingerprints(connection, buffer_text(&fingerprints),
                                       plan->recording_count));
    verdict->fingerprint = xstrdup(profile->fingerprint);
    return verdict_add_merged(verdict, connection, plan->recordings, plan->recording_count, true,
                              plan->replace);
}

struct error *verdict_reach(struct verdict *verdict, struct connection *connection,
                            const struct profiles_row *profile, const struct load_plan *plan)
{
    *verdict = (struct verdict){0};
    struct recording_extent new;
    if (!profile->fingerprint ||
        !extent_parse(&new, text_value(profile->lineage), profile->is_complete))
        return error_new("the profile has no valid fingerprint and lineage");
    if (plan->recording_count)
        return judge_merged(verdict, connection, profile, plan);
    SCOPED(buffer_deinit) struct buffer base = {0};
    buffer_append(&base, profile->fingerprint, strcspn(profile->fingerprint, "-"));

    const struct backend *backend = connection->store->backend;
    if (backend->lock_fingerprints)
        TRY(backend->lock_fingerprints(connection, buffer_text(&base), 1));
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql,
                  "SELECT id, fingerprint, lineage, is_complete" WITH_FINGERPRINT " ORDER BY id%s",
                  backend->row_lock);
    struct query *query;
    TRY(statement_start(connection, buffer_text(&sql), PARAMETERS(text_value(buffer_text(&base))),
                        &query));
    int64_t highest_suffix = 0;
    for (const struct value *row; (row = query_next(query));)
        if (!compare_with_stored(verdict, &new, row, plan->replace))
            highest_suffix = MAX_OF(highest_suffix, suffix_number(row[1].text));
    TRY(statement_finish(query));
    // Merged profiles are searched second. If a compaction is merging this recording right now, the
    // query above has waited for its lock, so the merged profile is there by now.
    struct merged_recordings_row own = {.fingerprint = buffer_text(&base),
                                        .lineage = profile->lineage,
                                        .is_complete = profile->is_complete};
    if (!verdict->duplicate_of)
        TRY(verdict_add_merged(verdict, connection, &own, 1, false, plan->replace));
    if (highest_suffix)
        buffer_printf(&base, "-%" PRId64, highest_suffix + 1);
    verdict->fingerprint = buffer_take(&base);
    return profile->sample_count ? find_cut_heads(verdict, connection, profile, &new.lineage)
                                 : NULL;
}

void verdict_deinit(struct verdict *verdict)
{
    vector_deinit(&verdict->replaced);
    free(verdict->fingerprint);
}

static struct error *find_fingerprint(struct store *store, const char *fingerprint, bool *is_known)
{
    struct query *query;
    TRY(query_start(store,
                    "SELECT id" WITH_FINGERPRINT
                    " UNION ALL SELECT id FROM merged_recordings WHERE fingerprint = $1 LIMIT 1",
                    PARAMETERS(text_value(fingerprint)), &query));
    *is_known = query_next(query) != NULL;
    return query_finish(query);
}

struct error *load_knows_fingerprint(struct store *store, const char *fingerprint, bool *is_known)
{
    *is_known = false;
    return store->has_schema ? RETRY(find_fingerprint(store, fingerprint, is_known)) : NULL;
}

struct error *load_choose_shard(struct store *const *shards, size_t count, const char *fingerprint,
                                size_t *index)
{
    char base[FINGERPRINT_LENGTH + 1];
    snprintf(base, sizeof base, "%s", fingerprint);
    size_t picked = *index = XXH3_64bits(base, strlen(base)) % count;
    bool is_known = count == 1;
    for (size_t i = 0; i < count && !is_known; i++) {
        TRY(load_knows_fingerprint(shards[(picked + i) % count], base, &is_known));
        if (is_known)
            *index = (picked + i) % count;
    }
    return NULL;
}

static struct error *claim_duplicate(struct store *store, const struct load_plan *plan,
                                     const struct profiles_row *profile, struct load_result *result)
{
    struct connection *connection;
    struct error *error = transaction_begin(store, NULL, &connection);
    if (!error) {
        SCOPED(verdict_deinit) struct verdict verdict;
        error = verdict_reach(&verdict, connection, profile, plan);
        result->is_in_merged = verdict.is_other_set;
        if (!error && verdict.duplicate_of && !verdict.is_other_set)
            error = profile_add_labels(connection, verdict.duplicate_of, plan->labels,
                                       plan->label_count, &result->added_labels);
        error = transaction_end(connection, error);
        result->profile_id = error ? 0 : verdict.duplicate_of;
    }
    return error_wrap(error, "%s", store->name);
}

struct error *load_claim_duplicate(struct store *store, const struct load_plan *plan,
                                   const struct profiles_row *profile, struct load_result *result)
{
    *result = (struct load_result){.outcome = LOAD_DUPLICATE};
    return store->has_schema ? RETRY(claim_duplicate(store, plan, profile, result)) : NULL;
}

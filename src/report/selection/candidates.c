#include "report/selection/candidates.h"

#include "profile/repeats.h"
#include "report/selection/event_choice.h"
#include "store/labels.h"
#include "store/query.h"
#include "store/timestamp.h"

#include <inttypes.h>

// The newest profile that suits a report is nearly always among these.
static const char last_profiles[] = "p.id IN (SELECT id FROM profiles ORDER BY id DESC LIMIT 16)";

static const char *keep_text(struct selection *selection, const struct value *value)
{
    return value->type == VALUE_TEXT ? arena_strdup(&selection->text, value->text) : NULL;
}

static void add_candidate(struct selection *selection, const struct value *row)
{
    struct candidate candidate = {
        .id = row[0].integer,
        .sample_count = row[1].integer,
        .name = keep_text(selection, &row[2]),
        .recording = keep_text(selection, &row[3]),
        .is_time_guessed = !row[5].integer,
        .is_filtered = row[6].integer,
        .is_merged = row[13].type != VALUE_NULL,
        .is_from_release_1 = row[15].integer,
        .position = row[14].type == VALUE_INTEGER ? row[14].integer : row[0].integer,
        .first_event = selection->events.count,
        .is_on = {true, selection->request->compares},
    };
    if (row[4].type == VALUE_TEXT)
        timestamp_parse(row[4].text, &candidate.started_at);
    vector_push(&selection->candidates, candidate);
}

static struct error *read_where(struct selection *selection, struct store *store,
                                const char *condition)
{
    selection->candidates.count = selection->events.count = 0;
    free(selection->is_taken);
    selection->is_taken = NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT p.id, p.sample_count, p.name, " RECORDING_KEY_SQL ","
                             " p.started_at, p.started_at_is_exact, p.filters IS NOT NULL,"
                             " e.id, e.name, e.unit, e.pmu, e.sample_count, e.total_period");
    buffer_printf(&sql,
                  ", %s, substr(p.perf2db_version, 1, 2) = '1.'"
                  " FROM profiles p LEFT JOIN events e ON e.profile_id = p.id",
                  store_format_version(store) < 2 ? "NULL, NULL"
                                                  : "p.recording_count, p.last_replaced_id");
    buffer_printf(&sql, " WHERE %s ORDER BY p.id, e.id", condition);
    struct query *query;
    TRY(query_start(store, buffer_text(&sql), NULL, 0, &query));
    int64_t last_id = 0;
    for (const struct value *row; (row = query_next(query)); last_id = row[0].integer) {
        if (row[0].integer != last_id)
            add_candidate(selection, row);
        if (row[7].type == VALUE_NULL)
            continue;
        selection->candidates.items[selection->candidates.count - 1].event_count++;
        vector_push(&selection->events, (struct events_row){.id = row[7].integer,
                                                            .name = keep_text(selection, &row[8]),
                                                            .unit = keep_text(selection, &row[9]),
                                                            .pmu = keep_text(selection, &row[10]),
                                                            .sample_count = row[11].integer,
                                                            .total_period = row[12].integer});
    }
    vector_reserve(&selection->events, 1);
    selection->is_taken = xcalloc(selection->events.count, sizeof *selection->is_taken);
    return query_finish(query);
}

static void append_ids(struct buffer *sql, const id_list *ids)
{
    buffer_append_text(sql, " AND p.id IN (0");
    vector_each (id, ids)
        buffer_printf(sql, ", %" PRId64, *id);
    buffer_append_char(sql, ')');
}

// Guessed times all pass, since the user is told of them.
static void append_time(struct buffer *sql, const char *comparison, int64_t bound)
{
    if (bound > 0)
        buffer_printf(sql, " AND (p.started_at %s '%s' OR NOT p.started_at_is_exact)", comparison,
                      timestamp_format(bound).text);
}

// A condition that the filter's profiles meet, and perhaps others. With ids it has nothing else, so
// that a profile is not taken for missing.
static struct error *append_filter(struct buffer *sql, struct store *store,
                                   const struct profile_filter *filter)
{
    buffer_append_text(sql, "TRUE");
    if (filter->ids.count) {
        append_ids(sql, &filter->ids);
        return NULL;
    }
    if (filter->labels.count) {
        SCOPED(id_list_deinit) id_list labelled = {0};
        TRY(store_find_labelled(store, filter->labels.items, &labelled));
        append_ids(sql, &labelled);
    }
    append_time(sql, ">=", filter->since);
    append_time(sql, "<", filter->until);
    return NULL;
}

static struct error *count_profiles(struct store *store, size_t *count)
{
    struct query *query;
    TRY(query_start(store, "SELECT count(*) FROM profiles", NULL, 0, &query));
    const struct value *row = query_next(query);
    *count = row ? (size_t)row->integer : 0;
    return query_finish(query);
}

struct error *candidates_read(struct selection *selection, struct store *store)
{
    const struct selection_request *request = selection->request;
    TRY(count_profiles(store, &selection->stored_count));
    if (!request->compares && profile_filter_is_open(&request->filters[SIDE_CHOSEN])) {
        TRY(read_where(selection, store, last_profiles));
        // No profile's position is above its id, so those that were not read are all older.
        bool has_samples;
        const struct candidate *newest = event_choice_find_newest(selection, &has_samples);
        if (has_samples && newest->position >= selection->candidates.items[0].id)
            return NULL;
    }
    SCOPED(buffer_deinit) struct buffer condition = {0};
    TRY(append_filter(&condition, store, &request->filters[SIDE_CHOSEN]));
    if (request->compares) {
        buffer_append_text(&condition, " OR ");
        TRY(append_filter(&condition, store, &request->filters[SIDE_BASE]));
    }
    return read_where(selection, store, buffer_text(&condition));
}

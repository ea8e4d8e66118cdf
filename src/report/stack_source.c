#include "report/stack_source.h"

#include "profile/read.h"
#include "store/query.h"

#include <inttypes.h>

// On lines of its own, because it may end in a comment.
static void append_condition(const struct stack_source *source, struct buffer *sql)
{
    if (source->condition)
        buffer_printf(sql, " AND (\n%s\n)", source->condition);
}

// Lets the selection see only the samples that meet the condition.
static struct error *count_matches(struct stack_source *source)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT event_id, count(*) FROM sample_details WHERE event_id IN ");
    selection_append_all_ids(&source->selection, &sql);
    append_condition(source, &sql);
    buffer_append_text(&sql, " GROUP BY 1");
    struct query *query;
    TRY(query_start(source->store, buffer_text(&sql), NULL, 0, &query));
    SCOPED(hash_map_deinit) struct hash_map counts = {0};
    for (const struct value *row; (row = query_next(query));)
        *hash_map_at(&counts, (uint64_t)row[0].integer, 0) = (uint32_t)row[1].integer;
    vector_each (candidate, &source->selection.candidates) {
        candidate->sample_count = hash_map_get(&counts, (uint64_t)candidate->event_id, 0);
        if (counts.count && !source->selection.request->compares && !candidate->sample_count)
            candidate->is_on[SIDE_CHOSEN] = false;
    }
    return query_finish(query);
}

struct error *stack_source_open(struct stack_source *source, struct store *store,
                                const struct selection_request *request, const char *condition,
                                bool by_thread)
{
    *source = (struct stack_source){store, condition, .by_thread = by_thread};
    TRY(selection_find(&source->selection, store, request));
    if (condition)
        TRY(error_wrap(count_matches(source), "--where"));
    TRY(selection_settle(&source->selection));
    vector_each (candidate, &source->selection.candidates)
        if (candidate->is_on[SIDE_CHOSEN])
            source->sample_count += (uint64_t)candidate->sample_count;
    return NULL;
}

struct error *stack_source_visit(struct stack_source *source,
                                 void (*visit)(void *context, const struct profile_stacks *stacks),
                                 void *context)
{
    vector_each (candidate, &source->selection.candidates) {
        if (!candidate->sample_count ||
            !(candidate->is_on[SIDE_CHOSEN] || candidate->is_on[SIDE_BASE]))
            continue;
        struct stored_profile stored;
        TRY(stored_profile_find(&stored, source->store, candidate->profile_id));
        SCOPED(profile_deinit) struct profile profile;
        TRY(profile_read(&profile, &stored, source->by_thread ? PART_THREADS : 0));
        if (source->condition || source->by_thread) {
            SCOPED(buffer_deinit) struct buffer sql = {0};
            buffer_printf(&sql, "event_id = %" PRId64, candidate->event_id);
            append_condition(source, &sql);
            TRY(profile_read_samples(&profile, &stored, "sample_details", buffer_text(&sql)));
        }
        struct profile_stacks stacks = {
            .profile = &profile,
            .costs = source->by_thread ? &profile.thread_stack_costs : &profile.stack_costs,
            .event_id = (uint32_t)(candidate->event_id - stored.ranges.offset[TABLE_EVENTS]),
            .by_thread = source->by_thread};
        for (; stacks.side < SIDE_COUNT; stacks.side++)
            if (candidate->is_on[stacks.side])
                visit(context, &stacks);
    }
    return NULL;
}

void stack_source_deinit(struct stack_source *source)
{
    selection_deinit(&source->selection);
}

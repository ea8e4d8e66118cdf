#include "report/stack_source.h"

#include "store/query.h"

#include <inttypes.h>

static int compare_costs(const void *left, const void *right)
{
    const struct stack_cost *a = left, *b = right;
    if (a->event_id != b->event_id)
        return COMPARE(a->event_id, b->event_id);
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : COMPARE(a->thread, b->thread);
}

// Gives event, stack, thread, samples and period.
static void write_cost_query(const struct stack_source *source, struct buffer *sql)
{
    if (!source->condition && !source->by_thread) {
        buffer_append_text(
            sql, "SELECT e.id, c.stack_id, NULL, c.samples, c.period"
                 " FROM events e CROSS JOIN id_ranges r CROSS JOIN stack_rollups c"
                 " WHERE r.profile_id = e.profile_id AND r.table_name = 'stack_rollups'"
                 " AND c.id BETWEEN r.first_id AND r.last_id AND c.event_id = e.id AND e.id IN ");
        selection_append_all_ids(&source->selection, sql);
        return;
    }
    // SQLite would sort the samples to group them, which is slower than our hash map.
    bool is_grouped = store_dialect(source->store) == DIALECT_POSTGRESQL;
    const char *thread = source->by_thread ? "thread_id" : "0";
    buffer_printf(sql, "SELECT event_id, stack_id, %s, %s FROM sample_details WHERE event_id IN ",
                  thread, is_grouped ? "count(*), CAST(sum(period) AS BIGINT)" : "1, period");
    selection_append_all_ids(&source->selection, sql);
    // On lines of its own, because it may end in a comment.
    if (source->condition)
        buffer_printf(sql, " AND (\n%s\n)", source->condition);
    if (is_grouped)
        buffer_append_text(sql, " GROUP BY 1, 2, 3");
}

static int64_t integer_or_zero(const struct value *value)
{
    return value->type == VALUE_INTEGER ? value->integer : 0;
}

// Maps the ids of the sampled threads, and 0 for samples without one, to their names.
static struct error *read_thread_names(struct stack_source *source, struct hash_map *names)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT thread_id, comm FROM thread_costs WHERE event_id IN ");
    selection_append_all_ids(&source->selection, &sql);
    struct query *query;
    TRY(query_start(source->store, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));)
        *hash_map_at(names, (uint64_t)integer_or_zero(&row[0]), 0) = intern_text(
            &source->texts, row[1].type == VALUE_TEXT ? row[1].text : "[unknown thread]");
    return query_finish(query);
}

static struct error *read_costs(struct stack_source *source)
{
    SCOPED(hash_map_deinit) struct hash_map thread_names = {0};
    if (source->by_thread)
        TRY(read_thread_names(source, &thread_names));
    SCOPED(buffer_deinit) struct buffer sql = {0};
    write_cost_query(source, &sql);
    struct query *query;
    TRY(query_start(source->store, buffer_text(&sql), NULL, 0, &query));
    SCOPED(hash_map_deinit) struct hash_map groups = {0}; // of an event and a thread name
    SCOPED(hash_map_deinit) struct hash_map numbers = {0};
    for (const struct value *row; (row = query_next(query));) {
        struct stack_cost key = {
            .event_id = row[0].integer,
            .stack = integer_or_zero(&row[1]),
            .thread = hash_map_get(&thread_names, (uint64_t)integer_or_zero(&row[2]), 0),
        };
        uint32_t group = hash_map_number(&groups, (uint64_t)key.event_id, key.thread);
        uint32_t number = hash_map_number(&numbers, (uint64_t)key.stack, group);
        if (number > source->costs.count)
            vector_push(&source->costs, key);
        cost_add(&source->costs.items[number - 1].cost,
                 (struct cost){(uint64_t)row[3].integer, (uint64_t)row[4].integer});
    }
    vector_sort(&source->costs, compare_costs);
    return query_finish(query);
}

// The index of the first cost whose event is not below `event_id`.
static size_t find_event(const struct stack_source *source, int64_t event_id)
{
    size_t low = 0, high = source->costs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (source->costs.items[middle].event_id < event_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Lets the selection see only the samples that met the condition.
static void count_matches(struct stack_source *source)
{
    bool drops_unmatched = source->costs.count && !source->selection.request->compares;
    vector_each (candidate, &source->selection.candidates) {
        candidate->sample_count = 0;
        for (size_t i = find_event(source, candidate->event_id);
             i < source->costs.count && source->costs.items[i].event_id == candidate->event_id; i++)
            candidate->sample_count += (int64_t)source->costs.items[i].cost.samples;
        if (drops_unmatched && !candidate->sample_count)
            candidate->is_on[SIDE_CHOSEN] = false;
    }
}

struct error *stack_source_open(struct stack_source *source,
                                const struct selection_request *request)
{
    TRY(selection_find(&source->selection, source->store, request));
    if (source->condition) {
        TRY(error_wrap(read_costs(source), "--where"));
        count_matches(source);
    }
    TRY(selection_settle(&source->selection));
    vector_each (candidate, &source->selection.candidates)
        if (candidate->is_on[SIDE_CHOSEN])
            source->sample_count += (uint64_t)candidate->sample_count;
    return source->condition ? NULL : read_costs(source);
}

static struct error *make_stacks_local(struct stack_source *source, int64_t profile_id,
                                       const struct stack_table *table, size_t first, size_t end)
{
    struct query *query;
    TRY(query_start(
        source->store,
        "SELECT first_id FROM id_ranges WHERE profile_id = $1 AND table_name = 'stacks'",
        &(struct value){VALUE_INTEGER, .integer = profile_id}, 1, &query));
    const struct value *row = query_next(query);
    uint64_t first_id = row ? (uint64_t)row[0].integer : 1;
    TRY(query_finish(query));
    for (size_t i = first; i < end; i++) {
        int64_t *stack = &source->costs.items[i].stack;
        uint64_t local = *stack ? (uint64_t)*stack - first_id + 1 : 0;
        if (local >= table->stacks.count)
            return error_new("profile %" PRId64 " is damaged: stack %" PRId64 " is missing",
                             profile_id, *stack);
        *stack = (int64_t)local;
    }
    return NULL;
}

struct error *stack_source_visit(struct stack_source *source,
                                 void (*visit)(void *context, const struct profile_stacks *stacks),
                                 void *context)
{
    vector_each (candidate, &source->selection.candidates) {
        size_t first = find_event(source, candidate->event_id);
        size_t end = find_event(source, candidate->event_id + 1);
        if (first == end || !(candidate->is_on[SIDE_CHOSEN] || candidate->is_on[SIDE_BASE]))
            continue;
        SCOPED(stack_table_deinit) struct stack_table table;
        TRY(stack_table_read(&table, source->store, candidate->profile_id, &source->texts));
        TRY(make_stacks_local(source, candidate->profile_id, &table, first, end));
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (candidate->is_on[side])
                visit(context, &(struct profile_stacks){side, &table, source->costs.items + first,
                                                        end - first});
    }
    return NULL;
}

void stack_source_deinit(struct stack_source *source)
{
    selection_deinit(&source->selection);
    interner_deinit(&source->texts);
    vector_deinit(&source->costs);
}

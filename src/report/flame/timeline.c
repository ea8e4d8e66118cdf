#include "report/flame/timeline.h"

enum {
    LEAST_STEP_NS = 1000,
    MOST_STEPS = 1000, // about one for each pixel
    LEAST_STEPS = 50,  // the step grows no further to save cells
    MOST_CELLS = 1500000,
};

static uint64_t power_of_ten_in(uint64_t step)
{
    uint64_t power = 1;
    while (step / power >= 10)
        power *= 10;
    return power;
}

// Steps go 1, 2, 5, 10, 20 and so on.
static uint64_t next_step(uint64_t step)
{
    return step == 2 * power_of_ten_in(step) ? step / 2 * 5 : step * 2;
}

static uint64_t count_steps(const struct timeline *timeline, uint64_t step)
{
    return timeline->end_ns ? (timeline->end_ns - 1) / step - timeline->first_ns / step + 1 : 0;
}

static int compare_times(const void *left, const void *right)
{
    const struct timeline_cell *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

// A counting sort, after which a series is in the order of time unless it spans several profiles.
static void sort_cells(struct timeline *timeline)
{
    size_t *ends = xcalloc(timeline->series.count, sizeof *ends), start = 0;
    for (size_t i = 0; i < timeline->series.count; i++) {
        ends[i] = start;
        start += timeline->series.items[i].cell_count;
    }
    struct timeline_cell *sorted = xcalloc_resident(timeline->cells.count, sizeof *sorted);
    vector_each (cell, &timeline->cells)
        sorted[ends[cell->series]++] = *cell;
    start = 0;
    for (size_t i = 0; i < timeline->series.count; start = ends[i++]) {
        size_t at = start + 1;
        while (at < ends[i] && sorted[at - 1].time_ns <= sorted[at].time_ns)
            at++;
        if (at < ends[i])
            qsort(sorted + start, ends[i] - start, sizeof *sorted, compare_times);
    }
    free(ends);
    free(timeline->cells.items);
    timeline->cells.items = sorted;
    timeline->cells.capacity = timeline->cells.count;
}

static uint64_t step_start(uint64_t time_ns, uint64_t step)
{
    return time_ns == TIMELINE_NO_TIME ? time_ns : time_ns - time_ns % step;
}

static bool spans_steps(const struct timeline_cell *cell, uint64_t step)
{
    return cell->is_wait && cell->cost.period > step - cell->time_ns % step;
}

static bool share_step(const struct timeline_cell *a, const struct timeline_cell *b, uint64_t step)
{
    return a->series == b->series && !spans_steps(a, step) && !spans_steps(b, step) &&
           step_start(a->time_ns, step) == step_start(b->time_ns, step);
}

static bool has_too_many_cells(const struct timeline *timeline, uint64_t step)
{
    size_t count = timeline->cells.count;
    for (size_t i = 1; i < timeline->cells.count && count > MOST_CELLS; i++)
        count -= share_step(&timeline->cells.items[i - 1], &timeline->cells.items[i], step);
    return count > MOST_CELLS;
}

// Sorts the cells, and sets the least step that suits them.
static void choose_step(struct timeline *timeline)
{
    sort_cells(timeline);
    uint64_t step = MAX_OF(timeline->step_ns, LEAST_STEP_NS);
    while (count_steps(timeline, step) > MOST_STEPS ||
           (count_steps(timeline, next_step(step)) >= LEAST_STEPS &&
            has_too_many_cells(timeline, step)))
        step = next_step(step);
    timeline->step_ns = step;
}

static void merge_cells(struct timeline *timeline, uint64_t step)
{
    struct timeline_cell *kept = NULL;
    vector_each (cell, &timeline->cells) {
        cell->is_wait = spans_steps(cell, step);
        if (!cell->is_wait)
            cell->time_ns = step_start(cell->time_ns, step);
        if (kept && kept->series == cell->series && kept->time_ns == cell->time_ns &&
            !kept->is_wait && !cell->is_wait) {
            cost_add(&kept->cost, cell->cost);
            timeline->series.items[cell->series].cell_count--;
        } else {
            kept = kept ? kept + 1 : timeline->cells.items;
            *kept = *cell;
        }
    }
    timeline->merged_count = kept ? (size_t)(kept - timeline->cells.items) + 1 : 0;
    timeline->cells.count = timeline->merged_count;
}

static void add_name(struct timeline_thread *thread, const char *name)
{
    // Puts the name first, and shifts back the names that were before it.
    const char *moved = name;
    for (size_t i = 0; i < TIMELINE_NAME_COUNT && moved; i++) {
        const char *old = thread->names[i];
        thread->names[i] = moved;
        moved = old == name ? NULL : old;
    }
    thread->has_more_names |= moved != NULL;
}

static uint32_t thread_of(struct timeline *timeline, const struct tree_sample *sample)
{
    const struct threads_row *row = sample->thread;
    uint32_t *number = &timeline->thread_numbers.items[row ? row->id : 0];
    if (!*number) {
        uint32_t name = intern_text(&timeline->names, row ? row->comm : NULL);
        int64_t tid = row && !profile_is_merged(sample->scoped->profile) ? row->tid : SQL_NULL;
        *number = hash_map_number(&timeline->thread_ids, (uint64_t)tid, tid == SQL_NULL ? name : 0);
        if (*number > timeline->threads.count)
            vector_push(&timeline->threads, (struct timeline_thread){.tid = tid});
        add_name(&timeline->threads.items[*number - 1], interner_text(&timeline->names, name));
    }
    return *number - 1;
}

static void begin_profile(void *context, const struct scoped_profile *scoped)
{
    struct timeline *timeline = context;
    timeline->thread_numbers.count = 0;
    for (size_t id = 0; id <= scoped->profile->threads.count; id++)
        vector_push(&timeline->thread_numbers, 0);
}

static void add_sample(void *context, const struct tree_sample *sample)
{
    struct timeline *timeline = context;
    uint32_t thread = thread_of(timeline, sample);
    enum side side = sample->scoped->side;
    uint32_t id =
        hash_map_number(&timeline->series_ids, (uint64_t)thread << 1 | side, sample->node);
    if (id > timeline->series.count)
        vector_push(&timeline->series, (struct timeline_series){thread, sample->node, side, 0});
    timeline->series.items[id - 1].cell_count++;

    uint64_t time_ns = TIMELINE_NO_TIME;
    if (sample->time_ns != SQL_NULL) {
        time_ns = (uint64_t)sample->time_ns;
        uint64_t length_ns = sample->is_wait ? sample->cost.period : 0;
        timeline->first_ns = timeline->end_ns ? MIN_OF(timeline->first_ns, time_ns) : time_ns;
        timeline->end_ns = MAX_OF(timeline->end_ns, time_ns + MAX_OF(length_ns, 1));
    }
    vector_push(&timeline->cells,
                (struct timeline_cell){time_ns, sample->cost, id - 1, sample->is_wait});
    if (timeline->cells.count > MOST_CELLS + 2 * timeline->merged_count) {
        // The step may still grow. Cells are merged only to its power of ten, which divides every
        // later step.
        choose_step(timeline);
        merge_cells(timeline, power_of_ten_in(timeline->step_ns));
    }
}

struct tree_listener timeline_listener(struct timeline *timeline, bool reads_samples)
{
    return (struct tree_listener){begin_profile, add_sample, timeline, reads_samples};
}

void timeline_finish(struct timeline *timeline)
{
    choose_step(timeline);
    merge_cells(timeline, timeline->step_ns);
    timeline->first_step = timeline->first_ns / timeline->step_ns;
    timeline->step_count = count_steps(timeline, timeline->step_ns);
}

void timeline_deinit(struct timeline *timeline)
{
    vector_deinit(&timeline->threads);
    vector_deinit(&timeline->series);
    vector_deinit(&timeline->cells);
    vector_deinit(&timeline->thread_numbers);
    hash_map_deinit(&timeline->thread_ids);
    hash_map_deinit(&timeline->series_ids);
    interner_deinit(&timeline->names);
}

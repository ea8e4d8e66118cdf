// More samples than the browser tests can afford, so that cells are merged and the step grows.
#include "report/flame/timeline.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SAMPLE_COUNT = 2000000,
    GAP_NS = 4999,
    MS = 1000000,
    MS_COUNT = 10000,
};

// Checks the step that is chosen, and that each has the costs of its samples.
static void check_timeline(uint32_t node_count, uint64_t step_ns)
{
    static uint64_t wanted[MS_COUNT], found[MS_COUNT];
    memset(wanted, 0, sizeof wanted);
    memset(found, 0, sizeof found);
    SCOPED(timeline_deinit) struct timeline timeline = {0};
    struct tree_listener listener = timeline_listener(&timeline, true);
    struct profile profile = {0};
    struct scoped_profile scoped = {.profile = &profile};
    listener.begin_profile(listener.context, &scoped);
    for (uint64_t i = 0; i < SAMPLE_COUNT; i++) {
        struct tree_sample sample = {.scoped = &scoped,
                                     .time_ns = (int64_t)(i * GAP_NS),
                                     .node = (uint32_t)(1 + i % node_count),
                                     .cost = {1, 1 + i % 7}};
        wanted[i * GAP_NS / step_ns] += sample.cost.period * sample.node;
        listener.add_sample(listener.context, &sample);
    }
    timeline_finish(&timeline);

    assert_int_equal(timeline.step_ns, step_ns);
    assert_true(timeline.cells.count <= timeline.step_count * node_count);
    vector_each (cell, &timeline.cells)
        found[cell->time_ns / step_ns] +=
            cell->cost.period * timeline.series.items[cell->series].node;
    assert_memory_equal(found, wanted, sizeof wanted);
}

static void the_step_follows_the_span(void **state)
{
    (void)state;
    check_timeline(10, 10ULL * MS);
}

// A node recurs every 30 ms, so only steps of 50 ms leave fewer than 1.5 million cells.
static void the_step_grows_to_save_cells(void **state)
{
    (void)state;
    check_timeline(6000, 50ULL * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_follows_the_span),
        cmocka_unit_test(the_step_grows_to_save_cells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

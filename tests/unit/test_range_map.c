#include "base/hash_map.h"
#include "base/range_map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    ADDRESS_COUNT = 200,
    MAP_COUNT = 5,
    STEP_COUNT = 3000,
};

struct modelled_map {
    struct range_map map;
    uint64_t model[ADDRESS_COUNT]; // 0 where there is no range
};

static uint64_t random_below(uint64_t *counter, uint64_t limit)
{
    return hash_pair(++*counter, 7) % limit;
}

static void assert_agrees(const struct modelled_map *modelled)
{
    for (uint64_t address = 0; address < ADDRESS_COUNT; address++) {
        const struct address_range *range = range_map_find(&modelled->map, address);
        assert_int_equal(range ? range->value : 0, modelled->model[address]);
    }
}

// A value of 0 removes the range.
static void change(struct modelled_map *changed, struct address_range range)
{
    struct modelled_map replaced = {0};
    (range.value ? range_map_put : range_map_remove)(&changed->map, range, range_map_collect,
                                                     &replaced.map);
    for (uint64_t address = range.first; address <= range.last; address++) {
        replaced.model[address] = changed->model[address];
        changed->model[address] = range.value;
    }
    assert_agrees(&replaced);
    range_map_deinit(&replaced.map);
}

static void agrees_with_an_array_through_copies_and_overlaps(void **state)
{
    (void)state;
    static struct modelled_map maps[MAP_COUNT];
    uint64_t seed = 0;
    for (uint64_t step = 1; step <= STEP_COUNT; step++) {
        struct modelled_map *changed = &maps[random_below(&seed, MAP_COUNT)];
        uint64_t start = random_below(&seed, ADDRESS_COUNT), action = random_below(&seed, 20);
        uint64_t size = 1 + random_below(&seed, 30);
        if (action == 0) {
            struct modelled_map copy = maps[random_below(&seed, MAP_COUNT)];
            copy.map = range_map_copy(&copy.map);
            range_map_deinit(&changed->map);
            *changed = copy;
        } else {
            change(changed, address_range_of(start, MIN_OF(size, ADDRESS_COUNT - start),
                                             action == 1 ? 0 : step));
        }
        for (size_t i = 0; i < MAP_COUNT; i++)
            assert_agrees(&maps[i]);
    }
    for (size_t i = 0; i < MAP_COUNT; i++)
        range_map_deinit(&maps[i].map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_through_copies_and_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

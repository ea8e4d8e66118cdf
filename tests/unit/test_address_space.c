#include "machine/address_space.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    ADDRESS_COUNT = 200,
    SPACE_COUNT = 5,
    STEP_COUNT = 3000,
};

struct modelled_space {
    struct address_space space;
    const struct mapping *model[ADDRESS_COUNT];
};

static uint64_t random_below(uint64_t *counter, uint64_t limit)
{
    return hash_pair(++*counter, 7) % limit;
}

static void agrees_with_an_array_through_forks_and_overlaps(void **state)
{
    (void)state;
    static struct modelled_space spaces[SPACE_COUNT];
    static struct mapping mappings[STEP_COUNT];
    uint64_t seed = 0;
    for (size_t step = 0; step < STEP_COUNT; step++) {
        struct modelled_space *changed = &spaces[random_below(&seed, SPACE_COUNT)];
        uint64_t start = random_below(&seed, ADDRESS_COUNT), action = random_below(&seed, 20);
        uint64_t size = random_below(&seed, 30);
        size = MIN_OF(size, ADDRESS_COUNT - start);
        if (action == 0) {
            struct modelled_space copy = spaces[random_below(&seed, SPACE_COUNT)];
            copy.space = address_space_copy(&copy.space);
            address_space_deinit(&changed->space);
            *changed = copy;
        } else {
            struct mapping *mapping = action == 1 ? NULL : &mappings[step];
            mappings[step] = (struct mapping){.start = start, .size = size};
            if (mapping)
                address_space_map(&changed->space, mapping);
            else
                address_space_unmap_kernel(&changed->space, start, size, 0);
            for (uint64_t address = start; address < start + size; address++)
                changed->model[address] = mapping;
        }
        for (size_t i = 0; i < SPACE_COUNT; i++)
            for (uint64_t address = 0; address < ADDRESS_COUNT; address++)
                assert_ptr_equal(address_space_find(&spaces[i].space, address),
                                 spaces[i].model[address]);
    }
    for (size_t i = 0; i < SPACE_COUNT; i++)
        address_space_deinit(&spaces[i].space);
}

static void a_mapping_that_would_wrap_ends_at_the_last_address(void **state)
{
    (void)state;
    SCOPED(address_space_deinit) struct address_space space = {0};
    struct mapping mapping = {.start = UINT64_MAX - 5, .size = 100};
    address_space_map(&space, &mapping);
    assert_ptr_equal(address_space_find(&space, UINT64_MAX), &mapping);
    assert_null(address_space_find(&space, 0));
}

static void a_mapping_ends_when_the_last_of_it_is_covered(void **state)
{
    (void)state;
    SCOPED(address_space_deinit) struct address_space space = {0};
    struct mapping first = {.start = 10, .size = 10, .start_ns = 1};
    struct mapping low = {.start = 5, .size = 10, .start_ns = 2};
    struct mapping high = {.start = 15, .size = 10, .start_ns = 3};
    address_space_map(&space, &first);
    address_space_map(&space, &low);
    assert_int_equal(first.end_ns, 0);
    address_space_map(&space, &high);
    assert_int_equal(first.end_ns, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_through_forks_and_overlaps),
        cmocka_unit_test(a_mapping_that_would_wrap_ends_at_the_last_address),
        cmocka_unit_test(a_mapping_ends_when_the_last_of_it_is_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "machine/address_space.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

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
        cmocka_unit_test(a_mapping_that_would_wrap_ends_at_the_last_address),
        cmocka_unit_test(a_mapping_ends_when_the_last_of_it_is_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "trace/calls/suspensions.h"
#include "trace/calls/transfers.h"
#include "trace/itrace.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    PLACES_A_FUNCTION = 4,
    PLACE_COUNT = 64,
    FIRST_KERNEL_PLACE = 48,
};

static uint32_t next_random(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(hash_pair(++*seed, 1) % limit);
}

struct open_calls {
    VECTOR(uint64_t) numbers;
    uint64_t timed_count;
};

// The first function has no name, and the next ones have every role.
static struct place_facts facts_of(void *context, uint32_t place)
{
    (void)context;
    uint32_t function = place / PLACES_A_FUNCTION;
    return (struct place_facts){.function = function,
                                .binary = place % 2,
                                .role = function <= ROLE_SWITCH_THREAD ? function : ROLE_NONE,
                                .is_entry = function && place % PLACES_A_FUNCTION == 0};
}

static bool is_origin(void *context, uint64_t address)
{
    (void)context;
    return address % 2;
}

static void began(void *context, struct call_frame *frame, uint64_t address)
{
    (void)address;
    struct open_calls *open = context;
    if (open->numbers.count && open->numbers.items[open->numbers.count - 1] == frame->number)
        return; // a stub has passed the call on
    if (frame->parent_number)
        assert_int_equal(frame->parent_number, open->numbers.items[open->numbers.count - 1]);
    vector_push(&open->numbers, frame->number);
}

static void ended(void *context, const struct call_stack *stack, const struct call_frame *frame,
                  enum call_end end)
{
    struct open_calls *open = context;
    assert_true(open->numbers.count && frame->start_ns <= stack->now_ns);
    assert_int_equal(frame->number, open->numbers.items[--open->numbers.count]);
    open->timed_count += end != END_UNSEEN;
}

static uint64_t address_of(uint32_t place)
{
    return (uint64_t)(place >= FIRST_KERNEL_PLACE) << 63 | place;
}

static void any_branches_give_calls_that_nest_and_end_once(void **state)
{
    (void)state;
    struct open_calls open = {0};
    struct call_tracker tracker;
    call_tracker_init(&tracker, (struct call_observer){&open, facts_of, is_origin, began, ended});
    struct call_stack stack;
    call_stack_init(&stack, &tracker);
    for (uint64_t seed = 0; stack.now_ns < 300000; stack.now_ns++) {
        tracker.sees_entries = stack.now_ns > 200000;
        uint32_t target = 1 + next_random(&seed, PLACE_COUNT - 1);
        call_stack_arrive(&stack, address_of(target), target);
        assert_true(stack.frames.count);
        uint32_t site = 1 + next_random(&seed, PLACE_COUNT - 2);
        enum branch_kind kind = next_random(&seed, 2 * BRANCH_INTERRUPT);
        stack.transfer = (struct transfer){.kind = kind > BRANCH_INTERRUPT ? BRANCH_CALL : kind,
                                           .site = site,
                                           .next_address = address_of(site + 1)};
        if (!next_random(&seed, 20))
            call_stack_suspend(&stack, address_of(site));
    }
    call_stack_clear(&stack);
    assert_int_equal(open.numbers.count, 0);
    assert_true(open.timed_count > 1000);
    call_stack_deinit(&stack);
    call_tracker_deinit(&tracker);
    vector_deinit(&open.numbers);
}

static void itrace_is_described_in_a_spelling_that_means_the_same(void **state)
{
    (void)state;
    static const char *const words[] = {"i", "b", "c", "g", "l", "t", "us", "0", "16", ",", "x"};
    size_t accepted_count = 0;
    for (uint64_t seed = 0; seed < 100000;) {
        SCOPED(buffer_deinit) struct buffer typed = {0};
        for (uint32_t count = next_random(&seed, 7); count; count--)
            buffer_append_text(&typed, words[next_random(&seed, COUNT_OF(words))]);
        struct itrace first, second;
        struct error *error = itrace_parse(&first, buffer_text(&typed));
        error_free(error);
        if (error)
            continue;
        accepted_count++;
        SCOPED(buffer_deinit) struct buffer described = {0};
        itrace_describe(&first, &described);
        assert_null(itrace_parse(&second, buffer_text(&described) + strlen(" --itrace ")));
        assert_string_equal(first.letters, second.letters);
        assert_true(first.period == second.period && first.unit == second.unit &&
                    first.stack_depth == second.stack_depth &&
                    first.branch_count == second.branch_count);
    }
    assert_true(accepted_count > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_branches_give_calls_that_nest_and_end_once),
        cmocka_unit_test(itrace_is_described_in_a_spelling_that_means_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

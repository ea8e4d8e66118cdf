#include "trace/calls/transfers.h"

#include "trace/calls/suspensions.h"

enum {
    MAX_DEPTH = 1 << 18,
    // An interpreter can pass from one tail call to the next without end. Beyond this many, each
    // takes the place of the one before.
    MAX_TAIL_CALLS = 7,
    LONGEST_INNER_CALL = 16,   // how far a retpoline calls ahead, in bytes
    DEEPEST_UNWINDING_ROLE = 4 // how many frames from the top longjmp or a throw can be
};

#define NO_FRAME SIZE_MAX

static void call(struct call_stack *stack, struct code_point to)
{
    uint64_t distance = to.address - stack->transfer.next_address;
    if (UNLIKELY(distance <= LONGEST_INNER_CALL) && stack->transfer.kind == BRANCH_CALL) {
        if (!distance) // the code pops the address, to learn where it is
            return;
        struct place_facts callee = call_stack_facts(stack, to.place);
        if (callee.function && !callee.is_entry) {
            call_stack_push(stack, START_WITHIN_FUNCTION, to);
            return;
        }
    }
    struct call_frame *frame = call_stack_push(stack, START_CALL, to);
    if (UNLIKELY(frame->callee.role == ROLE_SETJMP))
        frame[-1].setjmp_address = frame->return_address;
}

// A PLT without names is known by its stubs, which jump at once.
static bool is_in_stub(const struct call_stack *stack)
{
    const struct call_frame *top = call_stack_top(stack);
    return top->callee.role == ROLE_STUB ||
           (!top->callee.function && stack->transfer.site == top->entry &&
            stack->transfer.kind == BRANCH_INDIRECT_JUMP);
}

static void tail_call(struct call_stack *stack, struct code_point to)
{
    bool is_stub = is_in_stub(stack);
    if (!is_stub && call_stack_top(stack)->tail_calls == MAX_TAIL_CALLS) {
        stack->transfer.site = call_stack_top(stack)->site;
        call_stack_pop_to(stack, stack->frames.count - 1, END_TAIL_CALL);
    }
    size_t base = call_stack_top_base(stack);
    const struct call_frame *frame =
        is_stub ? call_stack_redirect(stack, to) : call_stack_push(stack, START_TAIL_CALL, to);
    if (frame->callee.role == ROLE_SETJMP && base)
        stack->frames.items[base - 1].setjmp_address = stack->frames.items[base].return_address;
}

// The function that the frame at `index`, which is not the top one, has come to.
static uint32_t function_at(const struct call_stack *stack, size_t index)
{
    const struct call_frame *frame = &stack->frames.items[index];
    return frame[1].site ? call_stack_facts(stack, frame[1].site).function : frame->callee.function;
}

// Thunks, and functions that share their ends, jump back into the function that jumped to them.
static bool jump_back(struct call_stack *stack, uint32_t function)
{
    for (size_t base = call_stack_top_base(stack), i = stack->frames.count - 1; i-- > base;) {
        if (function_at(stack, i) == function) {
            call_stack_pop_to(stack, i + 1, END_RETURN);
            return true;
        }
    }
    return false;
}

static enum function_role unwinding_role(const struct call_stack *stack)
{
    for (size_t i = 1; i <= MIN_OF(stack->frames.count, DEEPEST_UNWINDING_ROLE); i++) {
        enum function_role role = stack->frames.items[stack->frames.count - i].callee.role;
        if (role == ROLE_LONGJMP || role == ROLE_THROW || role == ROLE_RETHROW)
            return role;
    }
    return ROLE_NONE;
}

// The frames in which a jump could land.
struct landings {
    size_t innermost, count;
    bool share_site; // all wait for a call from the same instruction
};

static void add_landing(struct landings *landings, const struct call_stack *stack, size_t index)
{
    const struct call_frame *frames = stack->frames.items;
    if (!landings->count++)
        *landings = (struct landings){index, 1, true};
    landings->share_site &= frames[index + 1].site == frames[landings->innermost + 1].site;
}

static struct landings landings_after_setjmp(const struct call_stack *stack, uint64_t address)
{
    struct landings landings = {0};
    for (size_t i = stack->frames.count - 1; i--;)
        if (stack->frames.items[i].setjmp_address == address)
            add_landing(&landings, stack, i);
    return landings;
}

// The open calls of `function` that a jump could land in. A call that has made a tail call, or has
// rethrown an exception, is no longer on the real stack.
static struct landings landings_in_function(const struct call_stack *stack, uint32_t function)
{
    struct landings landings = {0};
    for (size_t i = stack->frames.count - 1; i--;) {
        const struct call_frame *callee = &stack->frames.items[i + 1];
        if (callee->start != START_TAIL_CALL && callee->callee.role != ROLE_RETHROW &&
            function_at(stack, i) == function)
            add_landing(&landings, stack, i);
    }
    return landings;
}

// Unwinds to the innermost landing. If there are several, the true one is unknown, unless an
// exception was thrown and all of them wait at the same call site: then the innermost catches it.
static void land(struct call_stack *stack, struct landings landings, struct code_point to)
{
    enum function_role role = unwinding_role(stack);
    bool is_exception = role == ROLE_THROW || role == ROLE_RETHROW;
    call_stack_pop_to(stack, landings.innermost + 1, END_UNWIND);
    if (landings.count > 1 && !(is_exception && landings.share_site)) {
        stack->tracker->adrift_count++;
        call_stack_drift(stack, to);
    }
}

static void jump_to_unnamed_code(struct call_stack *stack, struct code_point to, bool leaves_binary)
{
    enum function_role role = unwinding_role(stack);
    struct landings landings =
        role == ROLE_LONGJMP ? landings_after_setjmp(stack, to.address) : (struct landings){0};
    if (landings.count) {
        land(stack, landings, to);
    } else if (leaves_binary && role && !is_in_stub(stack)) {
        stack->tracker->adrift_count++;
        call_stack_drift(stack, to);
    } else if (leaves_binary) {
        tail_call(stack, to);
    }
}

static void jump(struct call_stack *stack, struct code_point to, bool is_direct)
{
    struct place_facts source = call_stack_facts(stack, stack->transfer.site);
    struct place_facts target = call_stack_facts(stack, to.place);
    if (LIKELY(target.function && target.function == source.function))
        return;
    size_t base = call_stack_top_base(stack);
    if (!is_direct && to.address == stack->frames.items[base].return_address) {
        call_stack_pop_to(stack, base, END_RETURN);
    } else if (target.is_entry) {
        tail_call(stack, to);
    } else if (!target.function) {
        if (!is_direct)
            jump_to_unnamed_code(stack, to, target.binary != source.binary);
    } else if (!jump_back(stack, target.function) && !is_direct) {
        struct landings landings = landings_after_setjmp(stack, to.address);
        if (!landings.count)
            landings = landings_in_function(stack, target.function);
        if (landings.count && call_stack_top(stack)->callee.role != ROLE_SWITCH_STACK)
            land(stack, landings, to);
        else
            call_stack_lose_track(stack, to);
    }
}

// How many calls would return to `address`, since the last entry to the kernel or to a handler.
static size_t count_returns_to(const struct call_stack *stack, uint64_t address, size_t *innermost)
{
    size_t count = 0;
    for (size_t i = stack->frames.count; i-- && count < 2;) {
        const struct call_frame *frame = &stack->frames.items[i];
        if (frame->start == START_UNSEEN || frame->start == START_SIGNAL_RETURN ||
            (frame->start >= START_SYSTEM_CALL && frame->start <= START_SIGNAL))
            break;
        if (frame->start == START_CALL && frame->return_address == address && !count++)
            *innermost = i;
    }
    return count;
}

// The frame at `base` is left by a return, but not for its return address.
static void return_elsewhere(struct call_stack *stack, size_t base, struct code_point to)
{
    struct call_frame left = stack->frames.items[base];
    size_t match = NO_FRAME, match_count = count_returns_to(stack, to.address, &match);
    if (left.start == START_SIGNAL || (left.start == START_UNSEEN && base)) {
        call_stack_pop_to(stack, base, END_RETURN);
        stack->transfer = (struct transfer){.site = left.site, .next_address = left.return_address};
        struct call_frame *frame = call_stack_push(stack, START_SIGNAL_RETURN, to);
        frame->callers = left.callers;
        frame->number = left.parent_number;
    } else if (left.start == START_WITHIN_FUNCTION) {
        while (stack->frames.items[base - 1].start == START_WITHIN_FUNCTION)
            base--;
        call_stack_pop_to(stack, base, END_RETURN);
        jump(stack, to, false);
    } else if (!base) {
        call_stack_pop_to(stack, 0, END_RETURN);
        call_stack_push(stack, START_UNSEEN, to);
    } else if (match_count == 1) {
        call_stack_pop_to(stack, base, left.start == START_ADRIFT ? END_RETURN : END_UNSEEN);
        call_stack_return_through(stack, match, END_UNSEEN);
    } else if (match_count || left.start == START_ADRIFT) {
        stack->tracker->adrift_count += left.start != START_ADRIFT;
        call_stack_pop_to(stack, base, left.start == START_ADRIFT ? END_RETURN : END_UNSEEN);
        call_stack_drift(stack, to);
    } else if (left.start != START_SIGNAL_RETURN && call_stack_facts(stack, to.place).function) {
        jump(stack, to, false);
    } else {
        call_stack_lose_track(stack, to);
    }
}

static void return_to(struct call_stack *stack, struct code_point to)
{
    size_t base = call_stack_top_base(stack);
    // Another coroutine can wait at the very same return address.
    if (UNLIKELY(call_stack_top(stack)->callee.role == ROLE_SWITCH_STACK))
        call_stack_lose_track(stack, to);
    else if (LIKELY(stack->frames.items[base].return_address == to.address))
        call_stack_pop_to(stack, base, END_RETURN);
    else
        return_elsewhere(stack, base, to);
}

static void follow(struct call_stack *stack, struct code_point to)
{
    switch (stack->transfer.kind) {
    case BRANCH_CALL:
    case BRANCH_INDIRECT_CALL:
        return call(stack, to);
    case BRANCH_RETURN:
        return return_to(stack, to);
    case BRANCH_CONDITIONAL:
    case BRANCH_JUMP:
        if (to.address != stack->transfer.next_address || stack->transfer.kind == BRANCH_JUMP)
            jump(stack, to, true);
        return;
    case BRANCH_INDIRECT_JUMP:
        return jump(stack, to, false);
    case BRANCH_SYSTEM_CALL:
        return (void)call_stack_push(stack, START_SYSTEM_CALL, to);
    case BRANCH_INTERRUPT:
        return (void)call_stack_push(stack, START_INTERRUPT, to);
    case BRANCH_SYSTEM_RETURN:
    case BRANCH_INTERRUPT_RETURN:
        return call_stack_return_from_kernel(stack, to);
    case BRANCH_NONE:
        return;
    }
}

void call_stack_follow(struct call_stack *stack, uint64_t address, uint32_t place)
{
    struct code_point to = {address, place};
    if (UNLIKELY(!stack->frames.count)) {
        bool is_seen = stack->tracker->sees_entries && stack->transfer.is_suspended &&
                       call_stack_facts(stack, place).is_entry;
        call_stack_push(stack, is_seen ? START_CALL : START_UNSEEN, to);
    } else if (UNLIKELY(stack->frames.count >= MAX_DEPTH)) {
        call_stack_lose_track(stack, to);
    } else if (UNLIKELY(stack->transfer.is_suspended)) {
        call_stack_resume(stack, to);
    } else {
        follow(stack, to);
    }
    stack->transfer = (struct transfer){0};
}

#include "trace/calls/suspensions.h"

enum {
    SYSTEM_CALL_SIZE = 2
};

// A system call can be restarted, and a 32-bit one returns past a second way into the kernel.
static bool is_expected(const struct transfer *transfer, uint64_t address)
{
    uint64_t expected = transfer->next_address;
    return address == expected ||
           (transfer->kind == BRANCH_SYSTEM_CALL &&
            (address == expected - SYSTEM_CALL_SIZE || address == expected + SYSTEM_CALL_SIZE));
}

void call_stack_resume(struct call_stack *stack, struct code_point to)
{
    struct transfer *transfer = &stack->transfer;
    if (is_expected(transfer, to.address))
        return;
    const struct call_frame *base = &stack->frames.items[call_stack_top_base(stack)];
    if (base->start == START_SIGNAL_RETURN && transfer->kind == BRANCH_SYSTEM_CALL) {
        transfer->site = base->site;
        transfer->next_address = base->return_address;
        call_stack_pop_to(stack, call_stack_top_base(stack), END_RETURN);
        if (is_expected(transfer, to.address))
            return;
    }
    struct place_facts facts = call_stack_facts(stack, to.place);
    bool can_be_signal = transfer->next_address && !call_stack_top(stack)->is_kernel &&
                         !stack->tracker->sees_entries;
    if (to.address >> 63 && call_stack_top(stack)->is_kernel) {
        call_stack_drift(stack, to); // tracing stops and starts in different parts of the scheduler
    } else if (facts.is_entry && stack->tracker->sees_entries) {
        call_stack_clear(stack);
        call_stack_push(stack, START_CALL, to);
    } else if (can_be_signal && facts.is_entry) {
        call_stack_push(stack, START_SIGNAL, to);
    } else if (can_be_signal && !facts.function) {
        // A handler without a name, or else a gap. The calls below go on only if a sigreturn shows
        // it.
        struct call_frame *frame = call_stack_push(stack, START_UNSEEN, to);
        frame->site = transfer->site;
        frame->return_address = transfer->next_address;
    } else {
        call_stack_lose_track(stack, to);
    }
}

// Ends the kernel's frames, down to its last entry or else all of them. The transfer then says
// where the thread was before.
static void leave_kernel(struct call_stack *stack, bool stays_in_kernel)
{
    size_t base = stack->frames.count;
    while (base && stack->frames.items[base - 1].is_kernel)
        if (stack->frames.items[--base].start == START_INTERRUPT && stays_in_kernel)
            break;
    stack->transfer = (struct transfer){.kind = BRANCH_SYSTEM_CALL};
    if (base == stack->frames.count)
        return;
    const struct call_frame *entry = &stack->frames.items[base];
    stack->transfer.site = entry->site;
    stack->transfer.next_address = entry->return_address;
    bool is_adrift = false;
    for (size_t i = base; i < stack->frames.count; i++)
        is_adrift |= stack->frames.items[i].start == START_ADRIFT;
    call_stack_return_through(stack, base, is_adrift ? END_UNSEEN : END_UNWIND);
}

void call_stack_return_from_kernel(struct call_stack *stack, struct code_point to)
{
    bool stays_in_kernel = to.address >> 63;
    if (to.address == stack->transfer.next_address) // the kernel does this to flush its pipeline
        return;
    leave_kernel(stack, stays_in_kernel);
    if (!stack->frames.count)
        call_stack_push(stack, START_UNSEEN, to);
    else if (!stays_in_kernel) // there, a fault can be mended by going on elsewhere in the function
        call_stack_resume(stack, to);
}

void call_stack_suspend(struct call_stack *stack, uint64_t target)
{
    enum branch_kind kind = stack->frames.count ? stack->transfer.kind : BRANCH_NONE;
    if (kind == BRANCH_SYSTEM_RETURN || kind == BRANCH_INTERRUPT_RETURN) {
        leave_kernel(stack, false);
    } else if (kind == BRANCH_RETURN) {
        size_t base = call_stack_top_base(stack);
        if (!base || stack->frames.items[base].return_address == target)
            call_stack_pop_to(stack, base, END_RETURN);
        call_stack_clear(stack);
    } else if (kind == BRANCH_CONDITIONAL || kind == BRANCH_JUMP || kind == BRANCH_INDIRECT_JUMP) {
        call_stack_clear(stack);
    }
    stack->transfer.is_suspended = true;
}

// A thread that waits in the scheduler has this transfer.
static const struct transfer switched_out = {.kind = BRANCH_JUMP, .is_suspended = true};

void call_stack_hand_over(struct call_stack *from, struct call_stack *to)
{
    if (to->transfer.is_suspended && to->transfer.kind == switched_out.kind)
        to->transfer = from->transfer;
    from->transfer = switched_out;
}

void call_stack_suspend_anywhere(struct call_stack *stack)
{
    stack->transfer = (struct transfer){.is_suspended = true};
}

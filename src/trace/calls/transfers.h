// Works out what each branch does to a thread's open calls.
//
// The owner sets the stack's `transfer` at a branch, and calls call_stack_arrive at its target.
#pragma once

#include "trace/calls/call_stack.h"

void call_stack_follow(struct call_stack *stack, uint64_t address, uint32_t place);

static inline void call_stack_arrive(struct call_stack *stack, uint64_t address, uint32_t place)
{
    if (stack->transfer.kind != BRANCH_NONE || stack->transfer.is_suspended || !stack->frames.count)
        call_stack_follow(stack, address, place);
}

// The transfer leads to code that is not traced: to `target`, or 0 if the trace does not tell.
void call_stack_suspend(struct call_stack *stack, uint64_t target);

// The kernel switches threads in the middle of a transfer, which the next thread completes.
void call_stack_hand_over(struct call_stack *from, struct call_stack *to);

// The thread was switched out at a point that the trace does not show.
void call_stack_suspend_anywhere(struct call_stack *stack);

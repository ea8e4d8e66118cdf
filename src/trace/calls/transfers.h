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

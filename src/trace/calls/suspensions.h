// Follows a thread into and out of the kernel, and other code that may not be traced. Where it
// comes back tells whether it simply goes on, takes a signal, or has done something unseen.
#pragma once

#include "trace/calls/call_stack.h"

// The thread comes back after a suspended transfer.
void call_stack_resume(struct call_stack *stack, struct code_point to);
// The same after a return from traced kernel code.
void call_stack_return_from_kernel(struct call_stack *stack, struct code_point to);

// The transfer leads to code that is not traced: to `target`, or 0 if the trace does not tell.
void call_stack_suspend(struct call_stack *stack, uint64_t target);

// The kernel switches threads in the middle of a transfer, which the next thread completes.
void call_stack_hand_over(struct call_stack *from, struct call_stack *to);

// The thread was switched out at a point that the trace does not show.
void call_stack_suspend_anywhere(struct call_stack *stack);

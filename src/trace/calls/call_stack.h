// The open calls of one thread, as far as its trace shows them.
//
// A trace has no stack pointer, only branches. So a call ends for certain only where a branch shows
// it; every other ending is reported as unseen, and has no time. Code is named by places: numbers
// that the owner gives to instructions, the same wherever their binary was loaded.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "trace/branch_kind.h"

#include <stdbool.h>

// What some functions do to the stack, which their branches alone do not show.
enum function_role {
    ROLE_NONE,
    ROLE_STUB, // stands in for the function to which it jumps, as in the PLT
    ROLE_SETJMP,
    ROLE_LONGJMP,
    ROLE_THROW,
    ROLE_RETHROW, // goes on with an exception, after its caller has cleaned up
    ROLE_SWITCH_STACK,
    ROLE_SWITCH_THREAD, // the kernel's
};

struct place_facts {
    uint32_t function; // 0 if it has no name
    uint32_t binary;
    enum function_role role;
    bool is_entry; // the function's first instruction
};

enum call_start {
    START_UNSEEN,
    START_CALL,
    START_TAIL_CALL,
    START_SYSTEM_CALL,
    START_INTERRUPT,
    START_SIGNAL,
    // The rest are no calls, and are not reported.
    START_WITHIN_FUNCTION, // a call instruction that only puts an address on the stack
    START_SIGNAL_RETURN,   // the code to which a signal handler returns
    START_ADRIFT,          // the thread is in one of the calls below, but which is not known
};

enum call_end {
    END_UNSEEN,
    END_RETURN,
    END_TAIL_CALL,
    END_UNWIND, // by longjmp or an exception
};

// A path is a chain of places from an outermost caller inwards. These two are empty.
enum {
    PATH_ROOT = 1, // nothing is beyond it
    PATH_UNKNOWN_CALLERS,
};

struct call_path {
    uint32_t parent, place;
    uint32_t length;
    uint32_t last_child;                // which mostly is the next to be asked for
    bool knows_recursion, is_recursive; // for a path that ends at a function's entry
};

struct call_frame {
    enum call_start start;
    uint32_t site, entry; // places: in the caller, and the first in the callee
    struct place_facts callee;
    uint32_t callers, path; // up to the site, and on to the entry
    uint32_t tail_calls;    // how many frames below it are left by the same return
    bool is_kernel;
    uint64_t return_address, setjmp_address;
    uint64_t number, parent_number; // from 1, in the order in which calls are first seen
    uint64_t start_ns, instructions_before;
    // The observer sets these.
    uint32_t thread_id;
    int32_t cpu;
    bool is_dropped;
};

struct call_stack;

struct call_observer {
    void *context;
    struct place_facts (*facts)(void *context, uint32_t place);
    // Whether a thread with no open calls has just been created, if it is at this address.
    bool (*is_origin)(void *context, uint64_t address);
    // Also when a stub has shown which function its call is of.
    void (*began)(void *context, struct call_frame *frame, uint64_t address);
    void (*ended)(void *context, const struct call_stack *stack, const struct call_frame *frame,
                  enum call_end end);
};

// What all the threads of a trace share.
struct call_tracker {
    struct call_observer observer;
    bool sees_entries; // only some code is traced, so tracing that begins at an entry shows a call
    VECTOR(struct call_path) paths; // path `id` is item `id`
    struct hash_map path_ids;
    uint64_t call_count;
    uint64_t lost_track_count, adrift_count;
};

struct code_point {
    uint64_t address;
    uint32_t place;
};

// A branch whose target has not been seen yet.
struct transfer {
    enum branch_kind kind;
    bool is_suspended; // untraced code runs, and should come back to `next_address`
    uint32_t site;
    uint64_t next_address; // after the branch instruction; for an interrupt, where it came
};

struct call_stack {
    struct call_tracker *tracker;
    VECTOR(struct call_frame) frames;
    uint64_t now_ns, instructions; // the owner keeps these up to date
    struct transfer transfer;
    bool has_run;
};

void call_tracker_init(struct call_tracker *tracker, struct call_observer observer);
void call_tracker_deinit(struct call_tracker *tracker);

void call_stack_init(struct call_stack *stack, struct call_tracker *tracker);
void call_stack_deinit(struct call_stack *stack);

static inline struct place_facts call_stack_facts(const struct call_stack *stack, uint32_t place)
{
    const struct call_observer *observer = &stack->tracker->observer;
    return observer->facts(observer->context, place);
}

static inline struct call_frame *call_stack_top(const struct call_stack *stack)
{
    return &stack->frames.items[stack->frames.count - 1];
}

// The index of the frame that the top one would return for, which differs after tail calls.
static inline size_t call_stack_top_base(const struct call_stack *stack)
{
    return stack->frames.count - 1 - call_stack_top(stack)->tail_calls;
}

// The callers of the code that runs now.
static inline uint32_t call_stack_callers(const struct call_stack *stack)
{
    return stack->frames.count ? call_stack_top(stack)->callers : PATH_UNKNOWN_CALLERS;
}

// Opens a call from the site of the stack's transfer, which is to return to its next address.
struct call_frame *call_stack_push(struct call_stack *stack, enum call_start start,
                                   struct code_point to);
// The top frame is a stub's, and becomes that of the function at this place.
struct call_frame *call_stack_redirect(struct call_stack *stack, struct code_point to);
// Ends all frames but the `count` outermost. Below a frame whose caller is not known, they end as
// unseen, whatever `end` says.
void call_stack_pop_to(struct call_stack *stack, size_t count, enum call_end end);
// Ends all calls as unseen, as at a gap in the trace.
void call_stack_clear(struct call_stack *stack);
// For a branch that no open call explains: ends all calls as unseen, counts that in
// `lost_track_count`, and starts a new stack at `to`.
void call_stack_lose_track(struct call_stack *stack, struct code_point to);
// For a jump to `to`, which lies in one of the open calls, but it is not known in which. A later
// return can show that.
void call_stack_drift(struct call_stack *stack, struct code_point to);
// Ends the frame at `base` by its return, and those above it in the way given.
void call_stack_return_through(struct call_stack *stack, size_t base, enum call_end inner_end);

// The role of a function with this symbol.
enum function_role function_role_of(const char *symbol);

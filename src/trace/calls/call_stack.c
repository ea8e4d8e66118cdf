#include "trace/calls/call_stack.h"

#include "base/text.h"

void call_tracker_init(struct call_tracker *tracker, struct call_observer observer)
{
    *tracker = (struct call_tracker){.observer = observer};
    while (tracker->paths.count <= PATH_UNKNOWN_CALLERS)
        vector_push(&tracker->paths, (struct call_path){0});
}

void call_tracker_deinit(struct call_tracker *tracker)
{
    vector_deinit(&tracker->paths);
    hash_map_deinit(&tracker->path_ids);
}

static uint32_t call_tracker_path(struct call_tracker *tracker, uint32_t parent, uint32_t place)
{
    uint32_t last = tracker->paths.items[parent].last_child;
    if (last && tracker->paths.items[last].place == place)
        return last;
    uint32_t *id = hash_map_at(&tracker->path_ids, parent, place);
    if (UNLIKELY(!*id)) {
        *id = (uint32_t)tracker->paths.count;
        vector_push(&tracker->paths,
                    (struct call_path){.parent = parent,
                                       .place = place,
                                       .length = tracker->paths.items[parent].length + 1});
    }
    return tracker->paths.items[parent].last_child = *id;
}

static bool is_reported(enum call_start start)
{
    return start < START_WITHIN_FUNCTION;
}

// Whether nothing shows that the frame below is its caller.
static bool is_detached(enum call_start start)
{
    return start == START_UNSEEN || start == START_ADRIFT;
}

// The same path always has the same functions on it, so this is worked out once.
static void find_recursion(const struct call_stack *stack, const struct call_frame *frame)
{
    struct call_path *path = &stack->tracker->paths.items[frame->path];
    path->knows_recursion = true;
    if (is_detached(frame->start))
        return;
    for (size_t i = (size_t)(frame - stack->frames.items); i-- && !path->is_recursive;) {
        const struct call_frame *outer = &stack->frames.items[i];
        path->is_recursive = frame->callee.function
                                 ? outer->callee.function == frame->callee.function
                                 : outer->entry == frame->entry;
        if (is_detached(outer->start))
            break;
    }
}

static void announce(struct call_stack *stack, struct call_frame *frame, uint64_t address)
{
    struct call_tracker *tracker = stack->tracker;
    frame->path = call_tracker_path(tracker, frame->callers, frame->entry);
    if (UNLIKELY(!tracker->paths.items[frame->path].knows_recursion))
        find_recursion(stack, frame);
    tracker->observer.began(tracker->observer.context, frame, address);
}

struct call_frame *call_stack_redirect(struct call_stack *stack, struct code_point to)
{
    struct call_frame *frame = call_stack_top(stack);
    frame->entry = to.place;
    frame->callee = call_stack_facts(stack, to.place);
    if (is_reported(frame->start))
        announce(stack, frame, to.address);
    return frame;
}

struct call_frame *call_stack_push(struct call_stack *stack, enum call_start start,
                                   struct code_point to)
{
    struct call_tracker *tracker = stack->tracker;
    const struct call_observer *observer = &tracker->observer;
    vector_reserve(&stack->frames, stack->frames.count + 1);
    struct call_frame *frame = &stack->frames.items[stack->frames.count];
    *frame = (struct call_frame){.start = start,
                                 .entry = to.place,
                                 .callee = call_stack_facts(stack, to.place),
                                 .callers = PATH_UNKNOWN_CALLERS,
                                 .is_kernel = to.address >> 63,
                                 .start_ns = stack->now_ns,
                                 .instructions_before = stack->instructions};
    if (LIKELY(stack->frames.count && !is_detached(start))) {
        const struct call_frame *caller = frame - 1;
        frame->site = stack->transfer.site;
        frame->return_address = stack->transfer.next_address;
        frame->callers = start == START_WITHIN_FUNCTION
                             ? caller->callers
                             : call_tracker_path(tracker, caller->callers, frame->site);
        frame->number = frame->parent_number = caller->number;
        frame->tail_calls = start == START_TAIL_CALL ? caller->tail_calls + 1 : 0;
    } else if (!stack->frames.count && !stack->has_run &&
               observer->is_origin(observer->context, to.address)) {
        frame->callers = PATH_ROOT;
    }
    stack->has_run |= !frame->is_kernel;
    if (LIKELY(is_reported(start))) {
        frame->number = ++tracker->call_count;
        announce(stack, frame, to.address);
    }
    stack->frames.count++;
    return frame;
}

void call_stack_pop_to(struct call_stack *stack, size_t count, enum call_end end)
{
    const struct call_observer *observer = &stack->tracker->observer;
    while (stack->frames.count > count) {
        const struct call_frame *frame = &stack->frames.items[--stack->frames.count];
        if (is_reported(frame->start))
            observer->ended(observer->context, stack, frame, end);
        if (UNLIKELY(is_detached(frame->start)))
            end = END_UNSEEN;
    }
}

void call_stack_clear(struct call_stack *stack)
{
    call_stack_pop_to(stack, 0, END_UNSEEN);
    stack->transfer = (struct transfer){0};
}

void call_stack_lose_track(struct call_stack *stack, struct code_point to)
{
    stack->tracker->lost_track_count++;
    call_stack_clear(stack);
    call_stack_push(stack, START_UNSEEN, to);
}

void call_stack_drift(struct call_stack *stack, struct code_point to)
{
    if (call_stack_top(stack)->start == START_ADRIFT)
        stack->frames.count--;
    call_stack_push(stack, START_ADRIFT, to);
}

void call_stack_return_through(struct call_stack *stack, size_t base, enum call_end inner_end)
{
    size_t chain_end = base + 1;
    while (inner_end != END_UNSEEN && chain_end < stack->frames.count &&
           stack->frames.items[chain_end].start == START_TAIL_CALL)
        chain_end++;
    call_stack_pop_to(stack, chain_end, inner_end);
    call_stack_pop_to(stack, base, END_RETURN);
}

void call_stack_init(struct call_stack *stack, struct call_tracker *tracker)
{
    *stack = (struct call_stack){.tracker = tracker};
}

void call_stack_deinit(struct call_stack *stack)
{
    vector_deinit(&stack->frames);
}

enum function_role function_role_of(const char *symbol)
{
    static const struct {
        const char *name; // without leading underscores, as the C library has aliases with them
        enum function_role role;
    } roles[] = {
        {"setjmp", ROLE_SETJMP},
        {"sigsetjmp", ROLE_SETJMP},
        {"longjmp", ROLE_LONGJMP},
        {"siglongjmp", ROLE_LONGJMP},
        {"libc_longjmp", ROLE_LONGJMP},
        {"libc_siglongjmp", ROLE_LONGJMP},
        {"longjmp_chk", ROLE_LONGJMP},
        {"longjmp_cancel", ROLE_LONGJMP},
        {"Unwind_RaiseException", ROLE_THROW},
        {"Unwind_ForcedUnwind", ROLE_THROW},
        {"Unwind_Resume", ROLE_RETHROW},
        {"swapcontext", ROLE_SWITCH_STACK},
        {"setcontext", ROLE_SWITCH_STACK},
        {"jump_fcontext", ROLE_SWITCH_STACK},
        {"gogo", ROLE_SWITCH_STACK},
    };
    static const char internal_alias[] = "__GI_";
    if (strcmp(symbol, "__switch_to") == 0)
        return ROLE_SWITCH_THREAD;
    if (text_ends_with(symbol, "@plt") || text_starts_with(symbol, "_dl_runtime_resolve"))
        return ROLE_STUB;
    if (text_starts_with(symbol, internal_alias))
        symbol += strlen(internal_alias);
    symbol += strspn(symbol, "_");
    size_t length = strcspn(symbol, "@");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strncmp(symbol, roles[i].name, length) == 0 && !roles[i].name[length])
            return roles[i].role;
    return ROLE_NONE;
}

#include "profile/rollups/wait_sites.h"

#include "base/text.h"
#include "profile/paths.h"

// The C libraries, and those that only wrap their waits.
static const char *const c_libraries[] = {"libc.so*", "libc-2.*", "libpthread*", "ld-musl-*",
                                          "\\[vdso\\]"};
// The functions of the scheduler and of tracing, which are in every stack of a switch or wake-up.
static const char *const scheduler_functions[] = {
    "*schedule*",     "perf_*", "*trace_*",       "*traceiter*",        "*wake_up*",
    "*wake_function", "ttwu*",  "context_switch", "prepare_task_switch"};

struct site_frame {
    const char *name; // as reports show it
    uint64_t name_hash;
    uint32_t line;
    enum cpu_mode mode;
    bool is_inlined, is_mapped, is_in_c_library, is_in_scheduler;
};

struct site_finder {
    const struct profile *profile;
    struct site_frame **by_location; // each location's frames, innermost first; NULL until needed
    VECTOR(const struct site_frame *) stack; // innermost first
    struct buffer name, stored_name;
    struct arena arena;
};

void wait_sites_note(struct profile *profile, int64_t stack_id)
{
    if (stack_id)
        vector_push(&profile->wait_stack_ids, (uint32_t)stack_id);
}

void wait_sites_note_row(struct profile *profile, enum table table, const void *row)
{
    if (table == TABLE_WAIT_ROLLUPS) {
        wait_sites_note(profile, ((const struct wait_rollups_row *)row)->stack_id);
    } else if (table == TABLE_WAKEUP_ROLLUPS) {
        const struct wakeup_rollups_row *wakeups = row;
        wait_sites_note(profile, wakeups->stack_id);
        wait_sites_note(profile, wakeups->waker_stack_id);
    }
}

static struct site_frame *describe_location(struct site_finder *finder, uint32_t location_id)
{
    const struct profile *profile = finder->profile;
    const struct dsos_row *dso = profile_location_dso(profile, location_id);
    size_t count;
    const struct frame *frames = frames_at(&profile->frames, location_id, &count);
    struct site_frame *described = arena_allocate(&finder->arena, count * sizeof *described);
    for (size_t i = 0; i < count; i++) {
        const char *name = profile_frame_name(profile, location_id, &frames[i], &finder->name);
        described[i] = (struct site_frame){
            .name = arena_strdup(&finder->arena, name),
            .name_hash = path_hash_name(name, &finder->stored_name),
            .line = frames[i].line,
            .mode = profile->locations.items[location_id - 1].mode,
            .is_inlined = i + 1 < count,
            .is_mapped = dso != NULL,
            .is_in_c_library = dso && text_fits_any(dso->name, c_libraries, COUNT_OF(c_libraries)),
            .is_in_scheduler =
                frames[i].function_id &&
                text_fits_any(name, scheduler_functions, COUNT_OF(scheduler_functions)),
        };
    }
    return described;
}

static void list_frames(struct site_finder *finder, uint32_t stack_id)
{
    const struct call_node *nodes = finder->profile->tree.nodes.items;
    finder->stack.count = 0;
    for (uint32_t id = stack_id; id; id = nodes[id - 1].parent_id) {
        struct site_frame **first = &finder->by_location[nodes[id - 1].location_id];
        if (!*first)
            *first = describe_location(finder, nodes[id - 1].location_id);
        const struct site_frame *frame = *first;
        do
            vector_push(&finder->stack, frame);
        while (frame++->is_inlined);
    }
}

static bool is_user_function(const struct site_frame *frame)
{
    return frame->mode == MODE_USER && !frame->is_inlined;
}

static bool is_own_code(const struct site_frame *frame)
{
    return frame->mode == MODE_USER && frame->is_mapped && !frame->is_in_c_library;
}

static bool is_outside_scheduler(const struct site_frame *frame)
{
    return !frame->is_in_scheduler;
}

static bool is_kernel_outside_scheduler(const struct site_frame *frame)
{
    return frame->mode == MODE_KERNEL && !frame->is_in_scheduler;
}

// The depth of the innermost such frame, or the stack's size if it has none.
static size_t find_frame(const struct site_finder *finder, bool fits(const struct site_frame *))
{
    size_t depth = 0;
    while (depth < finder->stack.count && !fits(finder->stack.items[depth]))
        depth++;
    return depth;
}

// The frame by which the thread entered the C library, or else its innermost user function, or else
// the frame by which a kernel thread entered the scheduler.
static size_t find_site(const struct site_finder *finder)
{
    size_t size = finder->stack.count;
    size_t innermost = find_frame(finder, is_user_function), own = find_frame(finder, is_own_code);
    if (innermost < size)
        return own > innermost && own < size ? own - 1 : innermost;
    size_t outside = find_frame(finder, is_outside_scheduler);
    return outside > 0 && outside < size ? outside - 1 : 0;
}

// Of the user frames, or of all frames if the stack has none.
static int64_t hash_path(const struct site_finder *finder)
{
    uint64_t of_user = 0, of_others = 0;
    vector_each (frame, &finder->stack) {
        if ((*frame)->mode == MODE_USER)
            of_user = path_hash_extend(of_user, (*frame)->name_hash);
        else
            of_others = path_hash_extend(of_others, (*frame)->name_hash);
    }
    return (int64_t)((of_user ? of_user : of_others) >> 1);
}

static void write_site(struct site_finder *finder, uint32_t stack_id, struct load *load)
{
    list_frames(finder, stack_id);
    const struct site_frame **frames = finder->stack.items;
    size_t size = finder->stack.count, depth = find_site(finder);
    size_t kernel_depth = find_frame(finder, is_kernel_outside_scheduler);
    const struct site_frame *caller = depth + 1 < size ? frames[depth + 1] : NULL;
    load_add(load, &(struct wait_stacks_row){
                       .stack_id = stack_id,
                       .function = frames[depth]->name,
                       .called_from = caller && caller->is_mapped ? caller->name : NULL,
                       .line = null_if_zero(caller ? caller->line : 0),
                       .kernel_function = kernel_depth < size ? frames[kernel_depth]->name : NULL,
                       .path_hash = hash_path(finder),
                   });
}

void wait_sites_write(const struct profile *profile, struct load *load)
{
    if (!profile->wait_stack_ids.count)
        return;
    struct site_finder finder = {
        .profile = profile,
        .by_location = xcalloc(profile->locations.count + 1, sizeof(struct site_frame *)),
    };
    bool *is_noted = xcalloc(profile->tree.nodes.count + 1, sizeof *is_noted);
    vector_each (id, &profile->wait_stack_ids)
        is_noted[*id] = true;
    for (uint32_t id = 1; id <= profile->tree.nodes.count; id++)
        if (is_noted[id])
            write_site(&finder, id, load);
    free(is_noted);
    free(finder.by_location);
    vector_deinit(&finder.stack);
    buffer_deinit(&finder.name);
    buffer_deinit(&finder.stored_name);
    arena_deinit(&finder.arena);
}

#include "report/frame_tree.h"

#include "base/text.h"
#include "profile/endings.h"
#include "profile/event_match.h"
#include "profile/select/detail_rows.h"

// What is known while one profile is added.
struct grafting {
    struct frame_tree *tree;
    const struct tree_listener *listener;
    const struct scoped_profile *scoped;
    const struct profile *profile;
    uint32_t *thread_names;  // by thread id, an id of the tree's texts; 0 until it is needed
    bool *has_samples;       // by event id: whether the listener has heard of single ones
    uint32_t *first_frames;  // by location id, an index of `frames` plus one; 0 until it is needed
    VECTOR(uint32_t) frames; // of the tree: each location's outermost first, then a 0
    uint32_t *node_of_stack; // 0 until it is needed, and where threads are told apart
    struct hash_map node_of_thread_stack;
    VECTOR(uint32_t) path;
    struct buffer scratch;
};

static uint32_t intern_frame(struct frame_tree *tree, struct tree_frame frame)
{
    if (tree->detail == DETAIL_NAME) {
        frame = (struct tree_frame){.name = frame.name};
    } else if (tree->detail == DETAIL_NAME_LINE) {
        const char *path = interner_text(&tree->texts, frame.file);
        uint32_t file = path ? intern_text(&tree->texts, path_last_part(path)) : 0;
        frame = (struct tree_frame){.name = frame.name, .file = file, .line = frame.line};
    }
    uint32_t id = intern_bytes(&tree->frame_ids, &frame, sizeof frame);
    if (id == tree->frames.count)
        vector_push(&tree->frames, frame);
    return id;
}

static uint32_t child_of(struct frame_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t node = hash_map_number(&tree->node_ids, parent, frame);
    if (node == tree->nodes.count)
        vector_push(&tree->nodes, (struct tree_node){.parent = parent, .frame = frame});
    return node;
}

static uint32_t group_of(struct frame_tree *tree, uint32_t parent, uint32_t name)
{
    struct tree_frame frame = {.name = name, .kind = FRAME_GROUP};
    return child_of(tree, parent, intern_frame(tree, frame));
}

static enum frame_kind kind_of(enum cpu_mode mode, const struct dsos_row *dso,
                               const struct frame *frame)
{
    if (mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL)
        return FRAME_KERNEL;
    if (!frame->function_id)
        return FRAME_UNNAMED;
    bool is_jit = dso && (text_equal(dso->kind, "perf_map") || text_equal(dso->kind, "jitdump") ||
                          text_equal(dso->name, "[jit]"));
    return is_jit ? FRAME_JIT : FRAME_USER;
}

static void name_frames(struct grafting *grafting, uint32_t location_id)
{
    const struct profile *profile = grafting->profile;
    const struct dsos_row *dso = profile_location_dso(profile, location_id);
    enum cpu_mode mode =
        location_id ? profile->locations.items[location_id - 1].mode : MODE_UNKNOWN;
    struct interner *texts = &grafting->tree->texts;
    size_t count;
    const struct frame *frames = frames_at(&profile->frames, location_id, &count);
    for (size_t depth = count; depth-- > 0;) {
        const struct frame *frame = &frames[depth];
        struct tree_frame named = {
            .name = intern_text(
                texts, profile_frame_name(profile, location_id, frame, &grafting->scratch)),
            .dso = intern_text(texts, dso ? dso->name : NULL),
            .file = intern_text(texts, interner_text(&profile->frames.files, frame->file_id)),
            .line = frame->line,
            .kind = (uint16_t)kind_of(mode, dso, frame),
            .is_inlined = depth + 1 < count,
        };
        vector_push(&grafting->frames, intern_frame(grafting->tree, named));
    }
    vector_push(&grafting->frames, 0);
}

// Descends from `node` through the frames of a location.
static uint32_t enter_location(struct grafting *grafting, uint32_t node, uint32_t location_id)
{
    uint32_t *first = &grafting->first_frames[location_id];
    if (!*first) {
        *first = (uint32_t)grafting->frames.count + 1;
        name_frames(grafting, location_id);
    }
    for (const uint32_t *frame = &grafting->frames.items[*first - 1]; *frame; frame++)
        node = child_of(grafting->tree, node, *frame);
    return node;
}

// The node below which a stack's outermost frame goes.
static uint32_t root_of(struct grafting *grafting, uint32_t stack, uint32_t thread)
{
    struct frame_tree *tree = grafting->tree;
    uint32_t node = thread ? group_of(tree, 0, thread) : 0;
    enum stack_ending ending =
        stack ? grafting->profile->tree.endings.items[stack - 1] : ENDING_ROOT;
    if (!ending_is_cut(ending) || tree->detail != DETAIL_EVERYTHING)
        return node;
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "[stack cut: %s]", ending_reason(ending));
    return group_of(tree, node, intern_text(&tree->texts, buffer_text(&name)));
}

static uint32_t node_of(struct grafting *grafting, uint32_t stack, uint32_t thread)
{
    const struct call_tree *stacks = &grafting->profile->tree;
    uint32_t node = 0;
    grafting->path.count = 0;
    for (uint32_t at = stack;; at = stacks->nodes.items[at - 1].parent_id) {
        node = thread ? hash_map_get(&grafting->node_of_thread_stack, at, thread)
                      : grafting->node_of_stack[at];
        if (node)
            break;
        vector_push(&grafting->path, at);
        if (!at || !stacks->nodes.items[at - 1].parent_id) {
            node = root_of(grafting, at, thread);
            break;
        }
    }
    while (grafting->path.count) {
        uint32_t at = grafting->path.items[--grafting->path.count];
        node = enter_location(grafting, node, call_tree_location_id(stacks, at));
        *(thread ? hash_map_at(&grafting->node_of_thread_stack, at, thread)
                 : &grafting->node_of_stack[at]) = node;
    }
    return node;
}

static uint32_t node_of_owner(struct grafting *grafting, struct cost_owner owner)
{
    uint32_t *name = &grafting->thread_names[owner.thread_id];
    if (grafting->tree->by_thread && !*name)
        *name =
            intern_text(&grafting->tree->texts,
                        scoped_thread_name(grafting->scoped, &(struct cost_entry){.key = owner}));
    return node_of(grafting, owner.stack_id, *name);
}

static void tell_listener(struct grafting *grafting, struct cost_owner owner, int64_t time_ns,
                          struct cost cost)
{
    const struct profile *profile = grafting->profile;
    const struct events_row *event = &profile->events.items[owner.event_id - 1];
    bool has_time = time_ns != SQL_NULL && profile->header.start_ns != SQL_NULL &&
                    time_ns >= profile->header.start_ns;
    struct tree_sample sample = {
        .scoped = grafting->scoped,
        .thread = owner.thread_id ? &profile->threads.items[owner.thread_id - 1] : NULL,
        .time_ns = has_time ? time_ns - profile->header.start_ns : SQL_NULL,
        .node = node_of_owner(grafting, owner),
        .cost = cost,
        .is_wait = has_time && event_is_derived(event) && text_equal(event->name, off_cpu_event),
    };
    grafting->listener->add_sample(grafting->listener->context, &sample);
}

static void tell_of_sample(void *context, const struct samples_row *sample)
{
    struct grafting *grafting = context;
    struct cost_owner owner = {(uint32_t)sample->event_id, (uint32_t)sample->stack_id,
                               (uint32_t)sample->thread_id};
    grafting->has_samples[owner.event_id] = true;
    tell_listener(grafting, owner, sample->time_ns, (struct cost){1, (uint64_t)sample->period});
}

static struct error *tell_of_costs(struct grafting *grafting)
{
    const struct tree_listener *listener = grafting->listener;
    if (listener->begin_profile)
        listener->begin_profile(listener->context, grafting->scoped);
    if (listener->reads_samples)
        TRY(detail_rows_read_samples(grafting->scoped->selected, tell_of_sample, grafting));
    vector_each (entry, &grafting->scoped->costs->entries)
        if (!grafting->has_samples[entry->key.event_id])
            tell_listener(grafting, entry->key, SQL_NULL, entry->cost);
    return NULL;
}

static void grafting_deinit(struct grafting *grafting)
{
    free(grafting->thread_names);
    free(grafting->has_samples);
    free(grafting->first_frames);
    free(grafting->node_of_stack);
    vector_deinit(&grafting->frames);
    hash_map_deinit(&grafting->node_of_thread_stack);
    vector_deinit(&grafting->path);
    buffer_deinit(&grafting->scratch);
}

struct building {
    struct frame_tree *tree;
    const struct tree_listener *listener;
};

static struct error *add_profile(void *context, const struct scoped_profile *scoped)
{
    const struct building *building = context;
    const struct profile *profile = scoped->profile;
    SCOPED(grafting_deinit)
    struct grafting grafting = {
        .tree = building->tree,
        .listener = building->listener,
        .scoped = scoped,
        .profile = profile,
        .thread_names = xcalloc(profile->threads.count + 1, sizeof(uint32_t)),
        .has_samples = xcalloc(profile->events.count + 1, sizeof(bool)),
        .first_frames = xcalloc(profile->locations.count + 1, sizeof(uint32_t)),
        .node_of_stack = xcalloc(profile->tree.nodes.count + 1, sizeof(uint32_t)),
    };
    vector_each (entry, &scoped->costs->entries) {
        uint32_t node = node_of_owner(&grafting, entry->key);
        cost_add(&grafting.tree->nodes.items[node].self[scoped->side], entry->cost);
    }
    return grafting.listener ? tell_of_costs(&grafting) : NULL;
}

struct error *frame_tree_build(struct frame_tree *tree, struct scope *scope,
                               enum frame_detail detail, bool by_thread,
                               const struct tree_listener *listener)
{
    *tree = (struct frame_tree){
        .detail = detail,
        .by_thread = by_thread,
    };
    vector_push(&tree->nodes, (struct tree_node){0});
    vector_push(&tree->frames,
                (struct tree_frame){.name = intern_text(&tree->texts, "all"), .kind = FRAME_GROUP});
    // A merged profile has no samples that would tell the listener of its threads.
    bool needs_thread_costs = by_thread;
    vector_each (candidate, &scope->selection.candidates)
        needs_thread_costs |= listener && listener->reads_samples && candidate->is_merged &&
                              (candidate->is_on[SIDE_CHOSEN] || candidate->is_on[SIDE_BASE]);
    struct error *error =
        scope_visit(scope, needs_thread_costs, add_profile, &(struct building){tree, listener});
    hash_map_deinit(&tree->node_ids);
    interner_deinit(&tree->frame_ids);
    return error;
}

void frame_tree_walk(const struct frame_tree *tree, node_visitor *enter, node_visitor *leave,
                     void *context)
{
    struct call_node *calls = xcalloc(tree->nodes.count, sizeof *calls);
    for (size_t id = 1; id < tree->nodes.count; id++)
        calls[id - 1] =
            (struct call_node){tree->nodes.items[id].parent, tree->nodes.items[id].frame};
    call_nodes_walk(calls, tree->nodes.count - 1, enter, leave, context);
    free(calls);
}

void frame_tree_append_label(const struct frame_tree *tree, uint32_t frame, bool by_line,
                             struct buffer *out)
{
    const struct tree_frame *named = &tree->frames.items[frame];
    buffer_append_text(out, interner_text(&tree->texts, named->name));
    if (!by_line || !named->file)
        return;
    buffer_printf(out, " (%s", path_last_part(interner_text(&tree->texts, named->file)));
    if (named->line)
        buffer_printf(out, ":%u", named->line);
    buffer_append_char(out, ')');
}

void frame_tree_deinit(struct frame_tree *tree)
{
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->frames);
    interner_deinit(&tree->texts);
}

#include "profile/select/stack_filter.h"

enum match {
    MATCH_UNKNOWN,
    MATCH_NO,
    MATCH_YES,
};

// Tries a pattern once for each name.
struct matcher {
    const struct profile *profile;
    regex_t *const *patterns;
    size_t pattern_count;
    uint8_t *answers; // by name id, and after those by dso id for unnamed code
    struct buffer scratch;
};

static void matcher_init(struct matcher *matcher, const struct profile *profile,
                         regex_t *const *patterns, size_t pattern_count)
{
    size_t count = profile->frames.names.strings.count + profile->dsos.count + 1;
    *matcher = (struct matcher){profile, patterns, pattern_count, .answers = xcalloc(count, 1)};
}

static void matcher_deinit(struct matcher *matcher)
{
    free(matcher->answers);
    buffer_deinit(&matcher->scratch);
}

static bool matches(struct matcher *matcher, uint32_t location_id, const struct frame *frame)
{
    const struct profile *profile = matcher->profile;
    uint32_t dso_id = location_id ? profile->locations.items[location_id - 1].dso_id : 0;
    uint8_t *answer =
        &matcher->answers[frame->function_id
                              ? profile->frames.functions.items[frame->function_id - 1].name_id - 1
                              : profile->frames.names.strings.count + dso_id];
    if (*answer == MATCH_UNKNOWN) {
        const char *name = profile_frame_name(profile, location_id, frame, &matcher->scratch);
        *answer = MATCH_NO;
        for (size_t i = 0; i < matcher->pattern_count; i++)
            if (regexec(matcher->patterns[i], name, 0, NULL, 0) == 0)
                *answer = MATCH_YES;
    }
    return *answer == MATCH_YES;
}

// Drops the stacks that have a match anywhere, or those that have none.
static void drop_stacks(const struct profile *profile, regex_t *const *pattern, bool drops_matches,
                        uint32_t *new_ids)
{
    SCOPED(matcher_deinit) struct matcher matcher;
    matcher_init(&matcher, profile, pattern, 1);
    bool *has_match = xcalloc(profile->tree.nodes.count + 1, sizeof *has_match);
    for (uint32_t id = 1; id <= profile->tree.nodes.count; id++) {
        struct call_node node = profile->tree.nodes.items[id - 1];
        size_t count;
        const struct frame *frame = frames_at(&profile->frames, node.location_id, &count);
        for (has_match[id] = has_match[node.parent_id]; count-- && !has_match[id]; frame++)
            has_match[id] = matches(&matcher, node.location_id, frame);
    }
    for (uint32_t id = 0; id <= profile->tree.nodes.count; id++)
        if (has_match[id] == drops_matches)
            new_ids[id] = STACK_DROPPED;
    free(has_match);
}

// Returns, for each location id, whether none of its frames is left.
static bool *remove_frames(struct profile *profile, const struct narrowing *narrowing)
{
    SCOPED(matcher_deinit) struct matcher matcher;
    matcher_init(&matcher, profile, narrowing->patterns[PATTERN_HIDE].items,
                 narrowing->patterns[PATTERN_HIDE].count);
    struct frames *frames = &profile->frames;
    bool *is_hidden = xcalloc(profile->locations.count + 1, sizeof *is_hidden);
    uint32_t kept = 0, first = 0;
    for (uint32_t id = 1; id <= profile->locations.count; id++) {
        uint32_t end = frames->ends.items[id - 1], kept_before = kept;
        for (uint32_t i = narrowing->no_inline && end > first ? end - 1 : first; i < end; i++)
            if (!matches(&matcher, id, &frames->all.items[i]))
                frames->all.items[kept++] = frames->all.items[i];
        is_hidden[id] =
            end > first ? kept == kept_before : matches(&matcher, id, &(struct frame){0});
        frames->ends.items[id - 1] = kept;
        first = end;
    }
    frames->all.count = kept;
    return is_hidden;
}

// A stack of which every frame is hidden keeps its cost, under a name that says so.
static uint32_t add_hidden_stack(struct profile *profile)
{
    vector_push(&profile->locations, (struct location){0});
    vector_push(&profile->addresses, SQL_NULL);
    vector_push(&profile->dsos,
                (struct dsos_row){.path = "[hidden]", .name = "[hidden]", .kind = "other"});
    profile->locations.items[profile->locations.count - 1].dso_id = (uint32_t)profile->dsos.count;
    frames_add_location(&profile->frames, (uint32_t)profile->dsos.count,
                        &(struct source_frame){.name = "[hidden]"}, 1);
    vector_push(&profile->tree.nodes, (struct call_node){0, (uint32_t)profile->locations.count});
    vector_push(&profile->tree.endings, ENDING_AS_RECORDED);
    return (uint32_t)profile->tree.nodes.count;
}

// The nodes of hidden frames stay in the tree, unused, so that the other nodes keep their ids.
static void hide_frames(struct profile *profile, const struct narrowing *narrowing,
                        uint32_t *new_ids)
{
    bool *is_hidden = remove_frames(profile, narrowing);
    uint32_t count = (uint32_t)profile->tree.nodes.count, hidden_id = 0;
    uint32_t *visible_ids = xcalloc((size_t)count + 1, sizeof *visible_ids);
    for (uint32_t id = 1; id <= count; id++) {
        struct call_node *node = &profile->tree.nodes.items[id - 1];
        node->parent_id = visible_ids[node->parent_id];
        visible_ids[id] = is_hidden[node->location_id] ? node->parent_id : id;
        if (!visible_ids[id] && !hidden_id)
            hidden_id = add_hidden_stack(profile);
        uint32_t new_id = visible_ids[id] ? visible_ids[id] : hidden_id;
        // A dropped stack can still be a waker's, under its old id. It too loses its hidden frames.
        if (new_ids[id] == STACK_DROPPED)
            profile->tree.nodes.items[id - 1] = profile->tree.nodes.items[new_id - 1];
        else
            new_ids[id] = new_id;
    }
    free(visible_ids);
    free(is_hidden);
}

uint32_t *stack_filter_apply(struct profile *profile, const struct narrowing *narrowing)
{
    uint32_t *new_ids = xcalloc(profile->tree.nodes.count + 1, sizeof *new_ids);
    for (uint32_t id = 1; id <= profile->tree.nodes.count; id++)
        new_ids[id] = id;
    vector_each (pattern, &narrowing->patterns[PATTERN_FOCUS])
        drop_stacks(profile, pattern, false, new_ids);
    vector_each (pattern, &narrowing->patterns[PATTERN_IGNORE])
        drop_stacks(profile, pattern, true, new_ids);
    if (narrowing->patterns[PATTERN_HIDE].count || narrowing->no_inline)
        hide_frames(profile, narrowing, new_ids);
    return new_ids;
}

#include "profile/rollups/cost_keys.h"

static uint32_t intern_key(struct cost_keys *keys, uint64_t wide, uint32_t narrow,
                           struct cost_key key)
{
    uint32_t *number = hash_map_at(&keys->numbers[key.kind], wide, narrow);
    if (!*number) {
        vector_push(&keys->all, key);
        *number = (uint32_t)keys->all.count;
    }
    return *number;
}

uint32_t cost_keys_call(struct cost_keys *keys, uint32_t caller, uint32_t callee)
{
    uint32_t known = hash_map_get(&keys->numbers[COST_OF_CALL], caller, callee);
    if (known)
        return known;
    struct cost_key key = keys->all.items[callee - 1];
    key.kind = COST_OF_CALL;
    key.caller_dso_id = keys->all.items[caller - 1].dso_id;
    key.caller_function_id = keys->all.items[caller - 1].function_id;
    return intern_key(keys, caller, callee, key);
}

// Narrows a function's key to one line, or a call's key to one site.
static uint32_t key_at_line(struct cost_keys *keys, enum cost_kind kind, uint32_t wider,
                            const struct frame *frame)
{
    struct cost_key key = keys->all.items[wider - 1];
    key.kind = kind;
    key.file_id = frame->file_id;
    key.line = frame->line;
    return intern_key(keys, (uint64_t)frame->file_id << 32 | frame->line, wider, key);
}

static uint32_t function_key(struct cost_keys *keys, const struct frames *frames, uint32_t dso_id,
                             uint32_t function_id)
{
    uint32_t name_id = function_id ? frames->functions.items[function_id - 1].name_id : 0;
    struct cost_key key = {.kind = COST_OF_FUNCTION, .dso_id = dso_id, .function_id = function_id};
    return intern_key(keys, name_id, dso_id, key);
}

static void add_location(struct cost_keys *keys, const struct frames *frames, uint32_t location_id,
                         uint32_t dso_id)
{
    size_t count;
    const struct frame *frame = frames_at(frames, location_id, &count);
    uint32_t function = function_key(keys, frames, dso_id, frame->function_id);
    struct location_keys location = {.first = (uint32_t)keys->lists.count,
                                     .innermost_function = function,
                                     .has_inlined_frames = count > 1};
    vector_push(&keys->lists, intern_key(keys, dso_id, 0,
                                         (struct cost_key){.kind = COST_OF_DSO, .dso_id = dso_id}));
    for (size_t depth = 0; depth < count; depth++, frame++) {
        vector_push(&keys->lists, function);
        vector_push(&keys->lists, key_at_line(keys, COST_OF_LINE, function, frame));
        if (depth + 1 < count) {
            uint32_t caller = function_key(keys, frames, dso_id, frame[1].function_id);
            uint32_t call = cost_keys_call(keys, caller, function);
            vector_push(&keys->lists, call);
            vector_push(&keys->lists, key_at_line(keys, COST_OF_INLINED_CALL, call, &frame[1]));
            function = caller;
        }
        if (depth == 0)
            location.self_count = (uint32_t)keys->lists.count - location.first;
    }
    location.outermost_function = function;
    location.count = (uint32_t)keys->lists.count - location.first;
    vector_push(&keys->by_location, location);
}

// A location's list starts with its binary, and has four keys for each inlined frame.
uint32_t cost_keys_function(const struct cost_keys *keys, uint32_t location_id, size_t depth)
{
    size_t index = keys->by_location.items[location_id].first + 1 + 4 * depth;
    return keys->lists.items[index];
}

// For each dso id, that of the first dso with its name.
static uint32_t *first_dsos_by_name(const struct profile *profile)
{
    uint32_t *first = xcalloc(profile->dsos.count + 1, sizeof *first);
    uint32_t *by_name = xcalloc(profile->dsos.count + 1, sizeof *by_name);
    SCOPED(interner_deinit) struct interner names = {0};
    for (uint32_t id = 1; id <= profile->dsos.count; id++) {
        uint32_t *known = &by_name[intern_text(&names, profile->dsos.items[id - 1].name)];
        first[id] = *known = *known ? *known : id;
    }
    free(by_name);
    return first;
}

void cost_keys_init(struct cost_keys *keys, const struct profile *profile)
{
    *keys = (struct cost_keys){0};
    uint32_t *first_dsos = first_dsos_by_name(profile);
    add_location(keys, &profile->frames, 0, 0);
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        add_location(keys, &profile->frames, id,
                     first_dsos[profile->locations.items[id - 1].dso_id]);
    free(first_dsos);
}

void cost_keys_deinit(struct cost_keys *keys)
{
    vector_deinit(&keys->all);
    for (size_t kind = 0; kind < COST_KIND_COUNT; kind++)
        hash_map_deinit(&keys->numbers[kind]);
    vector_deinit(&keys->by_location);
    vector_deinit(&keys->lists);
}

#include "profile/paths.h"

#include "base/text.h"
#include "profile/endings.h"

#include <xxhash.h>

// What is known of the path to a node of the call tree.
struct prefix {
    uint64_t hash;
    uint32_t set_id;
};

struct folding {
    struct paths *paths;
    const struct profile *profile;
    const struct cost_keys *keys;
    uint32_t *stack_numbers; // by stack id, an index of the paths' `stacks` plus one, or 0

    struct hash_map function_ids;
    uint32_t *first_steps;  // by location id, an index of `steps`; 0 until it is needed
    VECTOR(uint32_t) steps; // each location's functions, outermost first, and then a 0
    struct buffer name, stored_name;

    VECTOR(struct prefix) prefixes; // of the present node and its callers
    uint32_t *open_counts;          // by identity: how often a function is on the present path

    // A hash table of set ids, at most half full. A hash_map would take four times the memory.
    uint32_t *set_slots;
    size_t slot_count; // a power of two
};

// Hashes the text as it is stored, so that a profile that was read back gives the same.
uint64_t path_hash_name(const char *name, struct buffer *scratch)
{
    scratch->size = 0;
    text_append_utf8(scratch, name, strlen(name));
    return XXH3_64bits(scratch->bytes, scratch->size);
}

// The mixing is that of SplitMix64.
uint64_t path_hash_extend(uint64_t path, uint64_t name)
{
    uint64_t mixed = path ^ name;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ULL;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebULL;
    return mixed ^ mixed >> 31;
}

static void add_steps(struct folding *folding, uint32_t location_id)
{
    struct paths *paths = folding->paths;
    size_t count;
    const struct frame *frames = frames_at(&folding->profile->frames, location_id, &count);
    for (size_t depth = count; depth-- > 0;) {
        const struct frame *frame = &frames[depth];
        uint32_t identity = cost_keys_function(folding->keys, location_id, depth);
        uint32_t id = hash_map_number(&folding->function_ids, identity, frame->file_id);
        vector_push(&folding->steps, id);
        if (id <= paths->functions.count)
            continue;
        const struct cost_key *key = &folding->keys->all.items[identity - 1];
        const char *name = profile_frame_name(folding->profile, location_id, frame, &folding->name);
        vector_push(&paths->functions,
                    (struct path_function){key->dso_id, frame->file_id, identity,
                                           frames_describe(&folding->profile->frames, frame).name,
                                           path_hash_name(name, &folding->stored_name)});
    }
    vector_push(&folding->steps, 0);
}

static const uint32_t *steps_at(struct folding *folding, uint32_t location_id)
{
    uint32_t *first = &folding->first_steps[location_id];
    if (UNLIKELY(!*first)) {
        *first = (uint32_t)folding->steps.count;
        add_steps(folding, location_id);
    }
    return &folding->steps.items[*first];
}

// The slot of this set, or the free one where it belongs.
static uint32_t *find_set(const struct folding *folding, struct call_node set)
{
    for (size_t index = hash_pair(set.parent_id, set.location_id);; index++) {
        uint32_t *slot = &folding->set_slots[index & (folding->slot_count - 1)];
        if (!*slot || memcmp(&folding->paths->sets.items[*slot - 1], &set, sizeof set) == 0)
            return slot;
    }
}

static void grow_slots(struct folding *folding)
{
    free(folding->set_slots);
    folding->slot_count = MAX_OF(folding->slot_count * 2, (size_t)256);
    folding->set_slots = xcalloc_resident(folding->slot_count, sizeof *folding->set_slots);
    for (uint32_t id = 1; id <= folding->paths->sets.count; id++)
        *find_set(folding, folding->paths->sets.items[id - 1]) = id;
}

static uint32_t extend_set(struct folding *folding, uint32_t set_id, uint32_t function_id)
{
    if (UNLIKELY(folding->paths->sets.count * 2 >= folding->slot_count))
        grow_slots(folding);
    struct call_node set = {set_id, function_id};
    uint32_t *slot = find_set(folding, set);
    if (!*slot) {
        vector_push(&folding->paths->sets, set);
        *slot = (uint32_t)folding->paths->sets.count;
    }
    return *slot;
}

static void enter_node(void *context, uint32_t id, struct call_node node)
{
    struct folding *folding = context;
    struct prefix prefix = folding->prefixes.items[folding->prefixes.count - 1];
    enum stack_ending ending =
        node.parent_id ? ENDING_ROOT : folding->profile->tree.endings.items[id - 1];
    if (ending_is_cut(ending))
        prefix.hash = path_hash_name(ending_reason(ending), &folding->stored_name);
    for (const uint32_t *step = steps_at(folding, node.location_id); *step; step++) {
        const struct path_function *function = &folding->paths->functions.items[*step - 1];
        prefix.hash = path_hash_extend(prefix.hash, function->name_hash);
        if (!folding->open_counts[function->identity]++)
            prefix.set_id = extend_set(folding, prefix.set_id, *step);
    }
    vector_push(&folding->prefixes, prefix);
    // Without its top bit, a hash is never taken for SQL_NULL.
    if (folding->stack_numbers[id])
        folding->paths->stacks.items[folding->stack_numbers[id] - 1] =
            (struct stack_path){id, prefix.set_id, (int64_t)(prefix.hash >> 1)};
}

static void leave_node(void *context, uint32_t id, struct call_node node)
{
    (void)id;
    struct folding *folding = context;
    for (const uint32_t *step = steps_at(folding, node.location_id); *step; step++)
        folding->open_counts[folding->paths->functions.items[*step - 1].identity]--;
    folding->prefixes.count--;
}

static void number_sampled_stacks(struct folding *folding)
{
    vector_each (entry, &folding->profile->stack_costs.entries)
        folding->stack_numbers[entry->key.stack_id] = 1;
    vector_each (id, &folding->profile->wait_stack_ids)
        folding->stack_numbers[*id] = 1;
    uint32_t count = 0;
    for (size_t id = 1; id <= folding->profile->tree.nodes.count; id++)
        if (folding->stack_numbers[id])
            folding->stack_numbers[id] = ++count;
    vector_reserve(&folding->paths->stacks, count);
    folding->paths->stacks.count = count;
}

static void folding_deinit(struct folding *folding)
{
    free(folding->stack_numbers);
    hash_map_deinit(&folding->function_ids);
    free(folding->first_steps);
    vector_deinit(&folding->steps);
    buffer_deinit(&folding->name);
    buffer_deinit(&folding->stored_name);
    vector_deinit(&folding->prefixes);
    free(folding->open_counts);
    free(folding->set_slots);
}

void paths_init(struct paths *paths, const struct profile *profile, const struct cost_keys *keys)
{
    *paths = (struct paths){0};
    const struct call_tree *tree = &profile->tree;
    struct folding folding = {
        .paths = paths,
        .profile = profile,
        .keys = keys,
        .stack_numbers = xcalloc(tree->nodes.count + 1, sizeof(uint32_t)),
        .first_steps = xcalloc_resident(profile->locations.count + 1, sizeof(uint32_t)),
        .open_counts = xcalloc_resident(keys->all.count + 1, sizeof(uint32_t)),
    };
    vector_push(&folding.steps, 0);
    vector_push(&folding.prefixes, (struct prefix){0});
    number_sampled_stacks(&folding);
    call_nodes_walk(tree->nodes.items, tree->nodes.count, enter_node, leave_node, &folding);
    folding_deinit(&folding);
}

void paths_deinit(struct paths *paths)
{
    vector_deinit(&paths->functions);
    vector_deinit(&paths->sets);
    vector_deinit(&paths->stacks);
}

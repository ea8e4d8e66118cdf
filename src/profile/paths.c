#include "profile/paths.h"

#include "base/text.h"
#include "profile/endings.h"

#include <xxhash.h>

// What is known of the path to a node of the call tree.
struct prefix {
    uint64_t hash;
    uint32_t set_id;
};

struct path_walk {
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

static void add_steps(struct path_walk *walk, uint32_t location_id)
{
    struct paths *paths = walk->paths;
    size_t count;
    const struct frame *frames = frames_at(&walk->profile->frames, location_id, &count);
    for (size_t depth = count; depth-- > 0;) {
        const struct frame *frame = &frames[depth];
        uint32_t identity = cost_keys_function(walk->keys, location_id, depth);
        uint32_t id = hash_map_number(&walk->function_ids, identity, frame->file_id);
        vector_push(&walk->steps, id);
        if (id <= paths->functions.count)
            continue;
        const struct cost_key *key = &walk->keys->all.items[identity - 1];
        const char *name = profile_frame_name(walk->profile, location_id, frame, &walk->name);
        vector_push(&paths->functions,
                    (struct path_function){key->dso_id, frame->file_id, identity,
                                           frames_describe(&walk->profile->frames, frame).name,
                                           path_hash_name(name, &walk->stored_name)});
    }
    vector_push(&walk->steps, 0);
}

static const uint32_t *steps_at(struct path_walk *walk, uint32_t location_id)
{
    uint32_t *first = &walk->first_steps[location_id];
    if (UNLIKELY(!*first)) {
        *first = (uint32_t)walk->steps.count;
        add_steps(walk, location_id);
    }
    return &walk->steps.items[*first];
}

// The slot of this set, or the free one where it belongs.
static uint32_t *find_set(const struct path_walk *walk, struct call_node set)
{
    for (size_t index = hash_pair(set.parent_id, set.location_id);; index++) {
        uint32_t *slot = &walk->set_slots[index & (walk->slot_count - 1)];
        if (!*slot || memcmp(&walk->paths->sets.items[*slot - 1], &set, sizeof set) == 0)
            return slot;
    }
}

static void grow_slots(struct path_walk *walk)
{
    free(walk->set_slots);
    walk->slot_count = MAX_OF(walk->slot_count * 2, (size_t)256);
    walk->set_slots = xcalloc_resident(walk->slot_count, sizeof *walk->set_slots);
    for (uint32_t id = 1; id <= walk->paths->sets.count; id++)
        *find_set(walk, walk->paths->sets.items[id - 1]) = id;
}

static uint32_t extend_set(struct path_walk *walk, uint32_t set_id, uint32_t function_id)
{
    if (UNLIKELY(walk->paths->sets.count * 2 >= walk->slot_count))
        grow_slots(walk);
    struct call_node set = {set_id, function_id};
    uint32_t *slot = find_set(walk, set);
    if (!*slot) {
        vector_push(&walk->paths->sets, set);
        *slot = (uint32_t)walk->paths->sets.count;
    }
    return *slot;
}

static void enter_node(void *context, uint32_t id, struct call_node node)
{
    struct path_walk *walk = context;
    struct prefix prefix = walk->prefixes.items[walk->prefixes.count - 1];
    enum stack_ending ending =
        node.parent_id ? ENDING_ROOT : walk->profile->tree.endings.items[id - 1];
    if (ending_is_cut(ending))
        prefix.hash = path_hash_name(ending_reason(ending), &walk->stored_name);
    for (const uint32_t *step = steps_at(walk, node.location_id); *step; step++) {
        const struct path_function *function = &walk->paths->functions.items[*step - 1];
        prefix.hash = path_hash_extend(prefix.hash, function->name_hash);
        if (!walk->open_counts[function->identity]++)
            prefix.set_id = extend_set(walk, prefix.set_id, *step);
    }
    vector_push(&walk->prefixes, prefix);
    // Without its top bit, a hash is never taken for SQL_NULL.
    if (walk->stack_numbers[id])
        walk->paths->stacks.items[walk->stack_numbers[id] - 1] =
            (struct stack_path){id, prefix.set_id, (int64_t)(prefix.hash >> 1)};
}

static void leave_node(void *context, uint32_t id, struct call_node node)
{
    (void)id;
    struct path_walk *walk = context;
    for (const uint32_t *step = steps_at(walk, node.location_id); *step; step++)
        walk->open_counts[walk->paths->functions.items[*step - 1].identity]--;
    walk->prefixes.count--;
}

static void number_sampled_stacks(struct path_walk *walk)
{
    vector_each (entry, &walk->profile->stack_costs.entries)
        walk->stack_numbers[entry->key.stack_id] = 1;
    vector_each (id, &walk->profile->wait_stack_ids)
        walk->stack_numbers[*id] = 1;
    uint32_t count = 0;
    for (size_t id = 1; id <= walk->profile->tree.nodes.count; id++)
        if (walk->stack_numbers[id])
            walk->stack_numbers[id] = ++count;
    vector_reserve(&walk->paths->stacks, count);
    walk->paths->stacks.count = count;
}

static void walk_deinit(struct path_walk *walk)
{
    free(walk->stack_numbers);
    hash_map_deinit(&walk->function_ids);
    free(walk->first_steps);
    vector_deinit(&walk->steps);
    buffer_deinit(&walk->name);
    buffer_deinit(&walk->stored_name);
    vector_deinit(&walk->prefixes);
    free(walk->open_counts);
    free(walk->set_slots);
}

void paths_init(struct paths *paths, const struct profile *profile, const struct cost_keys *keys)
{
    *paths = (struct paths){0};
    const struct call_tree *tree = &profile->tree;
    struct path_walk walk = {
        .paths = paths,
        .profile = profile,
        .keys = keys,
        .stack_numbers = xcalloc(tree->nodes.count + 1, sizeof(uint32_t)),
        .first_steps = xcalloc_resident(profile->locations.count + 1, sizeof(uint32_t)),
        .open_counts = xcalloc_resident(keys->all.count + 1, sizeof(uint32_t)),
    };
    vector_push(&walk.steps, 0);
    vector_push(&walk.prefixes, (struct prefix){0});
    number_sampled_stacks(&walk);
    call_nodes_walk(tree->nodes.items, tree->nodes.count, enter_node, leave_node, &walk);
    walk_deinit(&walk);
}

void paths_deinit(struct paths *paths)
{
    vector_deinit(&paths->functions);
    vector_deinit(&paths->sets);
    vector_deinit(&paths->stacks);
}

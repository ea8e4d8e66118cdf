// A row for each stack and function would outweigh the rest of a profile many times. So the
// stacks' distinct sets of functions are put into blocks of 63. A row of function_bitmaps says for
// one block and function which sets hold the function, and a row of stack_paths gives a stack's
// block and bit.
//
// The sets fill the blocks in the depth-first order of their tree. Neighbours then share most of
// their functions, so a block has few rows. Unlike ranges of that order, blocks are joined by
// equality, so one lookup tells whether a stack holds a function.
#include "profile/rollups/stack_index.h"

#include "profile/paths.h"

enum {
    BLOCK_SIZE = 63 // the bits of a positive BIGINT
};

struct set_place {
    uint32_t block_id;
    uint8_t bit;
    bool is_sampled;
};

struct indexing {
    struct load *load;
    struct set_place *places; // by set id
    VECTOR(uint32_t) open;    // the functions of the present set
    uint32_t block_id;
    uint8_t bit_count;        // the sets that are in the block so far
    uint64_t *bitmaps;        // by function id; 0 for one that is not in `members`
    VECTOR(uint32_t) members; // the block's functions
};

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

// Both databases load fastest in the order of the primary key.
static void write_block(struct indexing *indexing)
{
    vector_sort(&indexing->members, compare_ids);
    vector_each (id, &indexing->members) {
        load_add(indexing->load,
                 &(struct function_bitmaps_row){.block_id = indexing->block_id,
                                                .path_function_id = *id,
                                                .bits = (int64_t)indexing->bitmaps[*id]});
        indexing->bitmaps[*id] = 0;
    }
    indexing->block_id++;
    indexing->members.count = 0;
    indexing->bit_count = 0;
}

static void enter_set(void *context, uint32_t set_id, struct call_node set)
{
    struct indexing *indexing = context;
    vector_push(&indexing->open, set.location_id);
    if (!indexing->places[set_id].is_sampled)
        return;
    indexing->places[set_id] = (struct set_place){indexing->block_id, indexing->bit_count, true};
    uint64_t bit = (uint64_t)1 << indexing->bit_count;
    vector_each (id, &indexing->open) {
        if (!indexing->bitmaps[*id])
            vector_push(&indexing->members, *id);
        indexing->bitmaps[*id] |= bit;
    }
    if (++indexing->bit_count == BLOCK_SIZE)
        write_block(indexing);
}

static void leave_set(void *context, uint32_t set_id, struct call_node set)
{
    (void)set_id, (void)set;
    ((struct indexing *)context)->open.count--;
}

void stack_index_write(const struct profile *profile, const struct cost_keys *keys,
                       struct load *load)
{
    SCOPED(paths_deinit) struct paths paths;
    paths_init(&paths, profile, keys);
    vector_each (function, &paths.functions)
        load_add(load, &(struct path_functions_row){.dso_id = function->dso_id,
                                                    .name = function->name,
                                                    .file_id = function->file_id});
    struct indexing indexing = {
        .load = load,
        .places = xcalloc(paths.sets.count + 1, sizeof(struct set_place)),
        .block_id = 1,
        .bitmaps = xcalloc(paths.functions.count + 1, sizeof(uint64_t)),
    };
    vector_each (stack, &paths.stacks)
        indexing.places[stack->set_id].is_sampled = true;
    call_nodes_walk(paths.sets.items, paths.sets.count, enter_set, leave_set, &indexing);
    write_block(&indexing);
    vector_each (stack, &paths.stacks)
        load_add(load,
                 &(struct stack_paths_row){.stack_id = stack->stack_id,
                                           .path_hash = stack->hash,
                                           .block_id = indexing.places[stack->set_id].block_id,
                                           .bit_number = indexing.places[stack->set_id].bit});
    free(indexing.places);
    vector_deinit(&indexing.open);
    free(indexing.bitmaps);
    vector_deinit(&indexing.members);
}

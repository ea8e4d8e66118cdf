// Turns a profile into rows. Its row of `profiles` goes to load_commit instead.
#pragma once

#include "profile/profile.h"
#include "store/load/load.h"
#include "store/schema.h"

#define TREE_TABLES (TABLE_BIT(TABLE_STACKS) | TABLE_BIT(TABLE_STACK_ENDINGS))

// The tables whose rows a profile holds or can work out.
static inline table_set profile_tables(void)
{
    return table_set_with(TRAIT_NAMED) | TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(TABLE_PROCESSES) |
           TABLE_BIT(TABLE_THREADS) | TREE_TABLES | TABLE_BIT(TABLE_STACK_ROLLUPS) |
           TABLE_BIT(TABLE_THREAD_ROLLUPS);
}

// Adds the profile's rows of those `tables` that are among them. Its costs must have been
// totalled.
void profile_write(const struct profile *profile, table_set tables, struct load *load);

// Writes the TREE_TABLES of a tree that is still growing, so that the database can take its nodes
// in while samples are being converted. It is ready when zeroed.
struct tree_writer {
    bool omits_nodes;  // only stack_endings is wanted
    size_t node_count; // those written so far
    uint8_t ending_count, ending_ids[ENDING_COUNT];
    enum stack_ending endings[ENDING_COUNT]; // by id minus one
};

// Stops at the first node whose ending is undecided.
void tree_writer_add_new_nodes(struct tree_writer *writer, const struct call_tree *tree,
                               struct load *load);
void tree_writer_finish(struct tree_writer *writer, const struct profile *profile,
                        struct load *load);

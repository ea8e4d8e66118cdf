// Turns a profile into rows. Its row of `profiles` goes to load_commit instead.
#pragma once

#include "profile/profile.h"
#include "store/load/load.h"
#include "store/schema.h"

// The tables whose rows a profile holds or can work out.
static inline table_set profile_tables(void)
{
    return table_set_with(TRAIT_NAMED) | TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(TABLE_PROCESSES) |
           TABLE_BIT(TABLE_THREADS) | TABLE_BIT(TABLE_STACK_ENDINGS) | TABLE_BIT(TABLE_STACKS) |
           TABLE_BIT(TABLE_STACK_ROLLUPS) | TABLE_BIT(TABLE_THREAD_ROLLUPS);
}

// Adds the profile's rows of those `tables` that are among them. Its costs must have been
// totalled.
void profile_write(const struct profile *profile, table_set tables, struct load *load);

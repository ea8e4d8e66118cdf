// A bitmap index of which functions each sampled stack holds. The view stack_functions reads it.
#pragma once

#include "profile/rollups/cost_keys.h"
#include "profile/write.h"

#define STACK_INDEX_TABLES                                                                         \
    (TABLE_BIT(TABLE_STACK_PATHS) | TABLE_BIT(TABLE_PATH_FUNCTIONS) |                              \
     TABLE_BIT(TABLE_FUNCTION_BITMAPS))

// Adds the rows of all those tables, since none makes sense alone.
void stack_index_write(const struct profile *profile, const struct cost_keys *keys,
                       struct load *load);

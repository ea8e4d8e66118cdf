// Adds up the rows of `branches` by event, branch instruction, target and type.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "store/load/load.h"

// Zero-initialised is empty.
struct branch_costs {
    struct hash_map kinds; // numbers the pairs of type and event
    struct hash_map row_numbers;
    VECTOR(struct branch_rollups_row) rows;
};

// The branch's type must be a constant string or NULL.
void branch_costs_add(struct branch_costs *costs, uint32_t event_id,
                      const struct branches_row *branch);
void branch_costs_write(const struct branch_costs *costs, struct load *load);
void branch_costs_deinit(struct branch_costs *costs);

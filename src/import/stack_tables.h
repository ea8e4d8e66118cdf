// Writes the call tree, the costs of its stacks, and why they end.
#pragma once

#include "base/diagnostics.h"
#include "profile/call_tree.h"
#include "profile/cost_table.h"
#include "store/load/load.h"

void stack_tables_write(const struct call_tree *tree, const struct cost_table *stack_costs,
                        struct load *load, struct diagnostics *diagnostics);

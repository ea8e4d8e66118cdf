// Rolls the costs of stacks up by binary, function, line, call and inlined call.
#pragma once

#include "import/frames.h"
#include "profile/call_tree.h"
#include "profile/cost_table.h"

// `stack_costs` must be grouped by event. Takes time in proportion to the nodes that each event
// touches, not to the depth of their stacks.
void rollups_write(const struct call_tree *tree, const struct cost_table *stack_costs,
                   const struct locations *locations, const struct frames *frames,
                   struct load *load);

// Rolls the costs of stacks up by binary, function, line, call and inlined call.
#pragma once

#include "profile/write.h"

// Adds the rows of those rollups that are among `tables`, and those of the stack index. The rollups
// take time in proportion to the nodes that each event touches, not to the depth of their stacks.
void rollups_write(const struct profile *profile, table_set tables, struct load *load);

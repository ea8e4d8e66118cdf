// Frame rules for Go's functions, from the pclntab. Unlike Go's CFI, that survives stripping, and
// says which functions switch stacks and which start a goroutine or thread.
#pragma once

#include "elf/go_table.h"
#include "unwind/frame_rule.h"

// False if `address` is in no Go function.
bool go_rule_read(const struct go_table *table, const struct architecture *arch, uint64_t address,
                  struct frame_rule *rule);

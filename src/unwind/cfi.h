// Reduces libdw's answer for one address to a frame rule.
#pragma once

#include "unwind/frame_rule.h"

// `cfi` may be NULL. The operations of the rule last as long as `cfi`.
void cfi_read_rule(Dwarf_CFI *cfi, const struct architecture *arch, uint64_t address,
                   struct frame_rule *rule);

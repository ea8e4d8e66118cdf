// Names the place where each stack waits, or wakes another thread.
//
// The innermost frames of all such stacks are the same scheduler and C library functions. So a
// stack is named after the frame by which the program's own code entered them.
#pragma once

#include "profile/profile.h"
#include "store/load/load.h"

// Adds a stack to the profile's `wait_stack_ids`, unless it is 0.
void wait_sites_note(struct profile *profile, int64_t stack_id);
// Notes the stacks of a row of wait_rollups or wakeup_rollups. Rows of other tables have none.
void wait_sites_note_row(struct profile *profile, enum table table, const void *row);

// Adds a row of wait_stacks for each stack that was noted.
void wait_sites_write(const struct profile *profile, struct load *load);

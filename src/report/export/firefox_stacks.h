// The tables of a Firefox profile that its threads share: stacks, frames, functions and binaries.
#pragma once

#include "report/frame_tree.h"

// Appends the members "libs" and "shared". Node n of the tree is stack n - 1.
void firefox_append_stacks(struct buffer *json, const struct frame_tree *tree);

// Appends the member "categories", by which frames are coloured.
void firefox_append_categories(struct buffer *json);

// What the picture's search needs to give the same shares as the page, although the picture lacks
// the narrow boxes: which names each stack has. web/picture_search.js reads it.
#pragma once

#include "report/frame_tree.h"

// Appends gzipped JSON in base64. Returns for each frame the index of its label there, in an array
// that the caller frees.
uint32_t *search_index_append(struct buffer *out, const struct frame_tree *tree);

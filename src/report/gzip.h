// Compresses a report's content in memory.
#pragma once

#include "base/buffer.h"

#include <stdio.h>

void gzip_append(struct buffer *out, const struct buffer *content);
// The caller checks `out` for errors.
void gzip_write(const struct buffer *content, FILE *out);

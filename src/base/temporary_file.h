// Private files without a name, which vanish however the process ends.
#pragma once

#include "base/cursor.h"

// The folder that TMPDIR names, or else /var/tmp.
const char *temporary_folder(void);

// On failure `descriptor` is negative.
MUST_CHECK struct error *temporary_file_open(int *descriptor);
MUST_CHECK struct error *temporary_file_write(int descriptor, uint64_t offset, struct span bytes);
MUST_CHECK struct error *temporary_file_read(int descriptor, uint64_t offset, void *into,
                                             size_t size);

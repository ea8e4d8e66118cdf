// What the kernel that runs here tells of itself. Any thread may ask.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "elf/build_id.h"

// Of the core if `module` is NULL. None if it cannot be read.
struct build_id running_kernel_build_id(const char *module);

// The text of /proc/kallsyms, which is slow to read, so its users share one copy. Each success is
// matched by a release.
MUST_CHECK struct error *running_kallsyms_acquire(struct span *text);
void running_kallsyms_release(void);

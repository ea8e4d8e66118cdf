// xxHash for long inputs. On x86 its dispatcher uses the processor's widest vectors, and gives the
// same hashes.
#pragma once

#include <xxhash.h>

#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

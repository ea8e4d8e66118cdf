// Allocation that never returns NULL. Databases survive the process ending at any moment, so
// running out of memory goes to one handler instead of through every caller.
#pragma once

#include "base/error.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Calls `function(&variable)` when the variable leaves its scope. Use it with deinit functions:
// clang's analyzer does not know the attribute, and reports plain malloc blocks as leaked.
#define SCOPED(function) __attribute__((cleanup(function)))

// The handler must end the process. Without one, exhaustion aborts.
void memory_set_exhaustion_handler(void (*handler)(void));
__attribute__((noreturn)) void memory_exhausted(void);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
// For a table that is read before it is written, and all over, such as a hash table. Each page of
// a calloc block would fault twice, and the second fault interrupts every other thread.
__attribute__((returns_nonnull)) void *xcalloc_resident(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *block, size_t count, size_t size);
// For libiberty's D demangler, which would otherwise link that library's xmalloc against ours.
__attribute__((returns_nonnull)) void *xrealloc(void *block, size_t size);
char *xstrdup(const char *text); // NULL stays NULL
char *xstrndup(const char *text, size_t length);
PRINTF_LIKE(1) char *xasprintf(const char *format, ...);

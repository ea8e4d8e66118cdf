#include "base/memory.h"

#include "base/buffer.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20
};

static void (*exhaustion_handler)(void);

void memory_set_exhaustion_handler(void (*handler)(void))
{
    exhaustion_handler = handler;
}

void memory_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *xcalloc_resident(size_t count, size_t size)
{
    void *block = xreallocarray(NULL, count, size);
    explicit_bzero(block, count * size); // compilers turn malloc and memset back into calloc
    return block;
}

void *xreallocarray(void *block, size_t count, size_t size)
{
    block = checked(reallocarray(block, count ? count : 1, size));
    if (count * size >= HUGE_PAGE_SIZE) {
        // Large tables are read all over, so huge pages spare both page faults and TLB misses.
        size_t skipped = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - skipped, count * size + skipped, MADV_HUGEPAGE);
    }
    return block;
}

void *xrealloc(void *block, size_t size)
{
    return xreallocarray(block, size, 1);
}

char *xstrdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

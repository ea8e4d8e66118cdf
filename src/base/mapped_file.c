#include "base/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

// Describes one mapping to the SIGBUS handler. Guards are reused and never freed, so that the
// handler can walk them without a lock.
struct mapping_guard {
    struct mapping_guard *next, *next_unused;
    _Atomic uintptr_t start, size;
    atomic_bool shrank;
};

static struct mapping_guard *_Atomic all_guards;
static struct mapping_guard *unused_guards;
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static uintptr_t page_size;

static void on_bus_error(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t address = (uintptr_t)info->si_addr;
    for (struct mapping_guard *guard = all_guards; guard; guard = guard->next) {
        if (address - guard->start >= guard->size)
            continue;
        char *page = (char *)info->si_addr - address % page_size;
        size_t rest = guard->start + guard->size - (uintptr_t)page;
        guard->shrank = true;
        if (mmap(page, rest, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
            return;
    }
    // The fault is in no mapping of ours. The access is repeated, and goes to the earlier handler.
    sigaction(signal_number, &earlier_action, NULL);
}

static struct mapping_guard *guard_mapping(struct span content)
{
    pthread_mutex_lock(&guards_lock);
    if (!page_size) {
        page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, &earlier_action);
    }
    struct mapping_guard *guard = unused_guards;
    if (guard) {
        unused_guards = guard->next_unused;
    } else {
        guard = xcalloc(1, sizeof *guard);
        guard->next = all_guards;
        all_guards = guard;
    }
    guard->shrank = false;
    guard->start = (uintptr_t)content.bytes;
    guard->size = content.size;
    pthread_mutex_unlock(&guards_lock);
    return guard;
}

static struct error *not_regular(const char *path)
{
    struct error *error = error_new("%s: not a regular file", path);
    errno = EINVAL;
    return error;
}

struct error *open_regular_file(const char *path, int *descriptor, struct stat *status)
{
    // The type is checked first, since merely opening a device can have effects.
    if (stat(path, status) != 0)
        return error_from_errno("%s", path);
    if (!S_ISREG(status->st_mode))
        return not_regular(path);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (*descriptor < 0)
        return error_from_errno("%s", path);
    if (fstat(*descriptor, status) == 0 && S_ISREG(status->st_mode))
        return NULL;
    close(*descriptor);
    return not_regular(path);
}

struct error *mapped_file_adopt(struct mapped_file *file, int descriptor, const char *name)
{
    *file = (struct mapped_file){0};
    if (fstat(descriptor, &file->status) != 0)
        return error_from_errno("%s", name);
    size_t size = (size_t)file->status.st_size;
    if (!size)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    // A binary skipped for want of memory would pass for one without symbols.
    if (bytes == MAP_FAILED && errno == ENOMEM)
        memory_exhausted();
    if (bytes == MAP_FAILED)
        return error_from_errno("%s", name);
    file->content = (struct span){bytes, size};
    file->guard = guard_mapping(file->content);
    return NULL;
}

struct error *mapped_file_open(struct mapped_file *file, const char *path)
{
    *file = (struct mapped_file){0};
    int descriptor = -1;
    TRY(open_regular_file(path, &descriptor, &file->status));
    struct error *error = mapped_file_adopt(file, descriptor, path);
    close(descriptor);
    return error;
}

bool mapped_file_shrank(const struct mapped_file *file)
{
    return file->guard && file->guard->shrank;
}

void mapped_file_release(const struct mapped_file *file, size_t offset, size_t size)
{
    if (!file->guard)
        return;
    size_t first = (offset + page_size - 1) / page_size * page_size;
    size_t end = MIN_OF(offset + size, file->content.size) / page_size * page_size;
    if (first < end)
        madvise((void *)(file->content.bytes + first), end - first, MADV_DONTNEED);
}

void mapped_file_close(struct mapped_file *file)
{
    if (file->guard) {
        pthread_mutex_lock(&guards_lock);
        file->guard->size = 0;
        file->guard->next_unused = unused_guards;
        unused_guards = file->guard;
        pthread_mutex_unlock(&guards_lock);
        munmap((void *)file->content.bytes, file->content.size);
    }
    *file = (struct mapped_file){0};
}

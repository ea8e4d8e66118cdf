// An LD_PRELOAD library that makes a program fail at a chosen point.
//
// FAULT is what happens, and FAULT_AT the number of the call at which it does:
//   kill, interrupt  the signal comes before a call that changes a file or sends to a server
//   pause            the same with SIGSTOP, so that a test can act at that point
//   full             from then on, writes and syncs of files fail with ENOSPC
//   drop             the connection is cut in the middle of a send
//   hiccup           the connection is cut after this one send, so that its answer is lost
//   memory           from then on, allocations fail
// With FAULT_CALL, only calls of that name are counted.
// FAULT_LOG names a file that gets a line "CALL INODE" for each counted call but allocations, and
// "count N" at the exit.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static const char *fault = "", *counted_call;
static long fault_at;
static atomic_long call_count;
static int log_file = -1;

__attribute__((constructor)) static void start(void)
{
    const char *name = getenv("FAULT"), *at = getenv("FAULT_AT"), *log = getenv("FAULT_LOG");
    counted_call = getenv("FAULT_CALL");
    fault_at = at ? strtol(at, NULL, 10) : 0;
    if (log)
        log_file = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    fault = name ? name : "";
}

__attribute__((destructor)) static void end(void)
{
    long count = call_count;
    fault_at = 0;
    if (log_file >= 0)
        dprintf(log_file, "count %ld\n", count);
}

static bool is(const char *name)
{
    return strcmp(fault, name) == 0;
}

// Whether the fault has come.
static bool count_call(const char *name, int descriptor)
{
    if (is("memory") || (counted_call && strcmp(name, counted_call) != 0))
        return false;
    struct stat status;
    if (log_file >= 0)
        dprintf(log_file, "%s %lu\n", name, fstat(descriptor, &status) == 0 ? status.st_ino : 0);
    long number = ++call_count;
    int signal = is("kill") ? SIGKILL : is("interrupt") ? SIGINT : is("pause") ? SIGSTOP : 0;
    if (signal && number == fault_at)
        raise(signal);
    return fault_at && number >= fault_at;
}

static bool disk_is_full(const char *name, int descriptor)
{
    if (!count_call(name, descriptor) || !is("full"))
        return false;
    errno = ENOSPC;
    return true;
}

static bool memory_is_gone(void)
{
    if (!is("memory") || ++call_count < fault_at || !fault_at)
        return false;
    errno = ENOMEM;
    return true;
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    return disk_is_full("write", file) ? -1 : REAL(pwrite)(file, bytes, size, offset);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    return disk_is_full("write", file) ? -1 : REAL(pwrite64)(file, bytes, size, offset);
}

int fsync(int file)
{
    return disk_is_full("sync", file) ? -1 : REAL(fsync)(file);
}

int fdatasync(int file)
{
    return disk_is_full("sync", file) ? -1 : REAL(fdatasync)(file);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return disk_is_full("link", -1) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int unlink(const char *path)
{
    count_call("unlink", -1);
    return REAL(unlink)(path);
}

int rename(const char *from, const char *to)
{
    count_call("rename", -1);
    return REAL(rename)(from, to);
}

int flock(int file, int operation)
{
    count_call("flock", file);
    return REAL(flock)(file, operation);
}

ssize_t send(int socket, const void *bytes, size_t size, int flags)
{
    bool is_copy_data = size > 1000 && *(const char *)bytes == 'd';
    bool is_commit = size == 12 && memcmp(bytes, "Q\0\0\0\13COMMIT", size) == 0;
    bool has_come = count_call(is_copy_data ? "copy" : is_commit ? "commit" : "send", socket);
    if (has_come && is("hiccup") && call_count == fault_at) {
        ssize_t sent = REAL(send)(socket, bytes, size, flags);
        shutdown(socket, SHUT_RDWR);
        return sent;
    }
    if (has_come && is("drop")) {
        REAL(send)(socket, bytes, size / 2, flags);
        shutdown(socket, SHUT_RDWR);
    }
    return REAL(send)(socket, bytes, size, flags);
}

void *malloc(size_t size)
{
    static __typeof__(malloc) *real;
    real = real ? real : REAL(malloc);
    return memory_is_gone() ? NULL : real(size);
}

void *calloc(size_t count, size_t size)
{
    static __typeof__(calloc) *real;
    real = real ? real : REAL(calloc);
    return memory_is_gone() ? NULL : real(count, size);
}

void *realloc(void *block, size_t size)
{
    static __typeof__(realloc) *real;
    real = real ? real : REAL(realloc);
    return memory_is_gone() ? NULL : real(block, size);
}

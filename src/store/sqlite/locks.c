// A process loses all its POSIX locks on a file when it closes any descriptor of that file. perf2db
// and its libraries open files that users and recordings name, which may be the database or its
// -shm file. So SQLite is made to take open file description locks, which only their own descriptor
// can release. They conflict with other programs' POSIX locks as usual.
#include "store/sqlite/sqlite.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

static int lock_by_description(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    int result;
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) {
        struct flock *lock = va_arg(arguments, struct flock *);
        lock->l_pid = 0;
        command = command == F_SETLK    ? F_OFD_SETLK
                  : command == F_SETLKW ? F_OFD_SETLKW
                                        : F_OFD_GETLK;
        result = fcntl(descriptor, command, lock);
    } else { // SQLite's other commands all take an int
        result = fcntl(descriptor, command, va_arg(arguments, int));
    }
    va_end(arguments);
    return result;
}

// Connections whose files have the same device and inode share one lock in SQLite, and release it
// through any of their descriptors. With a device number each they lock as separate processes do.
static int stat_as_own_device(int descriptor, struct stat *status)
{
    int result = fstat(descriptor, status);
    status->st_dev = ~(dev_t)descriptor;
    return result;
}

void sqlite_use_description_locks(void)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    if (!vfs)
        memory_exhausted();
    vfs->xSetSystemCall(vfs, "fcntl", (sqlite3_syscall_ptr)lock_by_description);
    vfs->xSetSystemCall(vfs, "fstat", (sqlite3_syscall_ptr)stat_as_own_device);
}

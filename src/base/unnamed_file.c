#include "base/unnamed_file.h"

#include "base/memory.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

// Linking the descriptor itself takes a privilege.
struct proc_path {
    char text[32];
};

static struct proc_path proc_path_of(int descriptor)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

int unnamed_file_create(const char *path, mode_t permissions)
{
    char *copy = xstrdup(path);
    int descriptor = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions);
    free(copy);
    if (descriptor < 0 || access(proc_path_of(descriptor).text, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

bool unnamed_file_link(int descriptor, const char *path)
{
    return linkat(AT_FDCWD, proc_path_of(descriptor).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

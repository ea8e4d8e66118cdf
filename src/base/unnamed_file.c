#include "base/unnamed_file.h"

#include "base/text.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

// A file is linked by its path in /proc, since linking a descriptor takes a privilege.
struct proc_path {
    char text[32];
};

static struct proc_path proc_path_of(int descriptor)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static int create_hidden(const char *path, char **hidden_path)
{
    *hidden_path = xasprintf("%.*s.perf2db-XXXXXX", (int)(path_last_part(path) - path), path);
    return mkostemp(*hidden_path, O_CLOEXEC);
}

int unnamed_file_create(const char *path, mode_t permissions, char **hidden_path)
{
    char *copy = xstrdup(path);
    int descriptor = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions);
    free(copy);
    if (descriptor >= 0 && access(proc_path_of(descriptor).text, F_OK) == 0)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    return hidden_path ? create_hidden(path, hidden_path) : -1;
}

bool unnamed_file_link(int descriptor, const char *path)
{
    return linkat(AT_FDCWD, proc_path_of(descriptor).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool unnamed_file_link_hidden(int descriptor, const char *path, char **hidden_path)
{
    int placeholder = create_hidden(path, hidden_path);
    return placeholder >= 0 && close(placeholder) == 0 && unlink(*hidden_path) == 0 &&
           unnamed_file_link(descriptor, *hidden_path);
}

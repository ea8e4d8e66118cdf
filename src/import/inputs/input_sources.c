// What the files behind the inputs say about the database that is to be written.
#include "import/inputs/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

static bool status_of(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static mode_t permissions_of(const char *path)
{
    const mode_t owner = S_IRUSR | S_IWUSR;
    struct stat status;
    if (!status_of(path, &status))
        return DEFFILEMODE; // it will not be imported
    if (S_ISDIR(status.st_mode)) {
        char *header = xasprintf("%s/data", path);
        mode_t permissions = permissions_of(header) & status.st_mode;
        free(header);
        return owner | permissions;
    }
    if (!S_ISREG(status.st_mode))
        return owner;
    // The new file's group may be another than the input's.
    bool is_for_all = (status.st_mode & S_IROTH) && (status.st_mode & S_IRGRP);
    bool is_for_our_group = (status.st_mode & S_IRGRP) && status.st_gid == getegid();
    return is_for_all ? DEFFILEMODE : is_for_our_group ? owner | S_IRGRP : owner;
}

mode_t inputs_permissions(const struct inputs *inputs)
{
    mode_t permissions = DEFFILEMODE;
    vector_each (path, &inputs->sources)
        permissions &= permissions_of(*path);
    return permissions;
}

bool inputs_have_pipe(const struct inputs *inputs)
{
    struct stat status;
    vector_each (source, &inputs->sources)
        if (status_of(*source, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            return true;
    return false;
}

bool inputs_have_file(const struct inputs *inputs, const char *path)
{
    struct stat wanted, status;
    if (stat(path, &wanted) != 0)
        return false;
    vector_each (source, &inputs->sources)
        if (status_of(*source, &status) && status.st_dev == wanted.st_dev &&
            status.st_ino == wanted.st_ino)
            return true;
    return false;
}

#include "base/temporary_file.h"

#include "base/unnamed_file.h"

#include <errno.h>
#include <unistd.h>

// The default is not /tmp, which is often kept in memory.
const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static struct error *file_error(void)
{
    return error_from_errno("cannot keep waiting rows or records in %s (TMPDIR chooses the folder)",
                            temporary_folder());
}

struct error *temporary_file_open(int *descriptor)
{
    char *path = xasprintf("%s/file", temporary_folder()), *hidden_path = NULL;
    *descriptor = unnamed_file_create(path, 0600, &hidden_path);
    struct error *error = *descriptor < 0 ? file_error() : NULL;
    if (!error && hidden_path)
        unlink(hidden_path);
    free(hidden_path);
    free(path);
    return error;
}

struct error *temporary_file_write(int descriptor, uint64_t offset, struct span bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written =
            pwrite(descriptor, bytes.bytes + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0)
            return file_error();
        done += (size_t)written;
    }
    return NULL;
}

struct error *temporary_file_read(int descriptor, uint64_t offset, void *into, size_t size)
{
    errno = EIO; // for a short read
    return pread(descriptor, into, size, (off_t)offset) == (ssize_t)size ? NULL : file_error();
}

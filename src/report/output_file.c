#include "report/output_file.h"

#include "base/text.h"
#include "base/unnamed_file.h"
#include "store/store.h"

#include <sys/stat.h>
#include <unistd.h>

static bool belongs_to_database(const char *path)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal"};
    bool belongs = false;
    for (size_t i = 0; i < COUNT_OF(endings) && !belongs; i++) {
        if (!text_ends_with(path, endings[i]))
            continue;
        char *stem = xstrndup(path, strlen(path) - strlen(endings[i]));
        belongs = store_is_sqlite_file(stem);
        free(stem);
    }
    return belongs;
}

static bool is_standard_output(const struct stat *status)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == status->st_dev &&
           output.st_ino == status->st_ino;
}

// The permissions that show a file of `group` to nobody who cannot read the file `model`.
static mode_t allowed_by(const char *model, gid_t group)
{
    struct stat status;
    if (!model || stat(model, &status) != 0)
        return DEFFILEMODE;
    mode_t mode = status.st_mode | S_IRUSR | S_IWUSR;
    return status.st_gid == group || mode & S_IROTH ? mode : mode & ~(mode_t)S_IRWXG;
}

static struct error *open_temporary(struct output_file *file, struct readers readers)
{
    int descriptor =
        unnamed_file_create(file->final_path, S_IRUSR | S_IWUSR, &file->temporary_path);
    if (descriptor < 0)
        return error_from_errno("%s", file->name);
    mode_t mask = umask(0);
    umask(mask);
    struct stat status;
    // Where modes cannot be set, the file stays private.
    if (fstat(descriptor, &status) == 0)
        fchmod(descriptor, DEFFILEMODE & ~mask & readers.most &
                               allowed_by(readers.model, status.st_gid) &
                               allowed_by(file->final_path, status.st_gid));
    file->stream = fdopen(descriptor, "w");
    if (!file->stream)
        memory_exhausted();
    return NULL;
}

static void free_paths(struct output_file *file)
{
    free(file->final_path);
    free(file->temporary_path);
}

struct error *output_file_open(struct output_file *file, const char *path, struct readers readers)
{
    *file = (struct output_file){.stream = stdout, .name = path};
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_standard_output(&status))
        return NULL;
    if (exists && !S_ISREG(status.st_mode)) {
        file->stream = fopen(path, "w");
        return file->stream ? NULL : error_from_errno("%s", path);
    }
    if (exists && access(path, W_OK) != 0)
        return error_from_errno("%s", path);
    file->final_path = exists ? realpath(path, NULL) : xstrdup(path);
    if (!file->final_path)
        return error_from_errno("%s", path);
    struct error *error = belongs_to_database(file->final_path)
                              ? error_new("%s: will not write over a database", path)
                              : open_temporary(file, readers);
    if (error)
        free_paths(file);
    return error;
}

struct error *output_flush(FILE *stream, const char *name)
{
    // The errno of an earlier write is long gone. The output is spoilt anyway, so a byte is added
    // to meet the same failure again.
    if ((ferror(stream) && fputc('\n', stream) == EOF) || fflush(stream) != 0)
        return error_from_errno("%s", name);
    return ferror(stream) ? error_new("%s: a part could not be written", name) : NULL;
}

struct error *output_file_close(struct output_file *file, struct error *failure)
{
    if (file->stream == stdout) // main checks that stream as the program ends
        return failure;
    failure = error_first(failure, output_flush(file->stream, file->name));
    if (!failure && file->final_path && !file->temporary_path &&
        !unnamed_file_link_hidden(fileno(file->stream), file->final_path, &file->temporary_path))
        failure = error_from_errno("%s", file->name);
    if (fclose(file->stream) != 0 && !failure)
        failure = error_from_errno("%s", file->name);
    if (file->temporary_path && !failure && rename(file->temporary_path, file->final_path) != 0)
        failure = error_from_errno("%s", file->name);
    if (file->temporary_path && failure)
        unlink(file->temporary_path);
    free_paths(file);
    return failure;
}

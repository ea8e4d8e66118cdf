#include "import/inputs.h"

#include "base/text.h"
#include "perfdata/recording.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

static bool status_of(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

// One that is named like a recording is taken even if it is none, so that its fault is reported.
static bool is_wanted_in_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    bool is_named_so =
        text_ends_with(path, ".data") || fnmatch("*.data.[0-9]*", path_last_part(path), 0) == 0;
    return (is_named_so && S_ISREG(status.st_mode)) || recording_is_at(path);
}

static size_t add_folder(struct inputs *inputs, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        struct error *error = error_from_errno("%s", folder);
        vector_push(&inputs->all, (struct input){xstrdup(folder), error});
        return 0;
    }
    size_t before = inputs->all.count, skipped = 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
        if (name[0] != '.' && is_wanted_in_folder(path)) {
            vector_push(&inputs->all, (struct input){.path = path});
        } else {
            skipped += name[0] != '.';
            free(path);
        }
        free(entries[i]);
    }
    free(entries);
    if (inputs->all.count > before)
        return skipped;
    struct error *error = error_new("%s: this folder holds no perf recording", folder);
    vector_push(&inputs->all, (struct input){xstrdup(folder), error});
    return 0;
}

size_t inputs_add(struct inputs *inputs, const char *given_path)
{
    struct stat status;
    bool is_folder = status_of(given_path, &status) && S_ISDIR(status.st_mode);
    size_t length = strlen(given_path);
    while (is_folder && length > 1 && given_path[length - 1] == '/')
        length--;
    char *path = xstrndup(given_path, length);
    if (!is_folder || recording_is_at(path)) {
        vector_push(&inputs->all, (struct input){.path = path});
        return 0;
    }
    size_t skipped = add_folder(inputs, path);
    free(path);
    return skipped;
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
    vector_each (input, &inputs->all)
        if (!input->error)
            permissions &= permissions_of(input->path);
    return permissions;
}

bool inputs_have_pipe(const struct inputs *inputs)
{
    struct stat status;
    vector_each (input, &inputs->all)
        if (status_of(input->path, &status) &&
            (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            return true;
    return false;
}

bool inputs_have_file(const struct inputs *inputs, const char *path)
{
    struct stat wanted, status;
    if (stat(path, &wanted) != 0)
        return false;
    vector_each (input, &inputs->all)
        if (status_of(input->path, &status) && status.st_dev == wanted.st_dev &&
            status.st_ino == wanted.st_ino)
            return true;
    return false;
}

void inputs_deinit(struct inputs *inputs)
{
    vector_each (input, &inputs->all) {
        free(input->path);
        error_free(input->error);
    }
    vector_deinit(&inputs->all);
}

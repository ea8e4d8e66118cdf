#include "base/private_folder.h"

#include "base/memory.h"
#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

struct private_folder {
    char *path;
    pthread_mutex_t lock; // for the rest
    pid_t remover;        // 0 until the folder is first needed
    int lifeline;         // the remover starts when this pipe closes
    size_t added_count;
};

void make_parent_folders(const char *path, mode_t permissions)
{
    char *copy = xstrdup(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(copy, permissions) != 0 && errno == ENAMETOOLONG)
            break;
    }
    free(copy);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct private_folder *private_folder_new(void)
{
    uint64_t name = 0;
    if (getentropy(&name, sizeof name) != 0)
        name = (uint64_t)getpid(); // mkdir refuses a name that is taken
    struct private_folder *folder = xmalloc(sizeof *folder);
    *folder = (struct private_folder){
        .path = xasprintf("%s/perf2db-%016" PRIx64, temporary_folder(), name),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    return folder;
}

const char *private_folder_path(const struct private_folder *folder)
{
    return folder->path;
}

// Runs in the child process. It gets a session of its own, so that Ctrl-C does not end it too.
__attribute__((noreturn)) static void remove_at_end(const char *path, int lifeline)
{
    setsid();
    signal(SIGTERM, SIG_IGN);
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char unused;
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &unused, 1));
    remove_tree(path);
    _exit(0);
}

static bool create(struct private_folder *folder)
{
    if (mkdir(folder->path, 0700) != 0)
        return false;
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0)
        remove_at_end(folder->path, ends[0]);
    int cause = errno;
    close(ends[0]);
    if (child < 0) {
        close(ends[1]);
        rmdir(folder->path);
        errno = cause;
        return false;
    }
    folder->remover = child;
    folder->lifeline = ends[1];
    return true;
}

struct error *private_folder_add(struct private_folder *folder, char **path)
{
    pthread_mutex_lock(&folder->lock);
    *path = xasprintf("%s/%zu", folder->path, ++folder->added_count);
    struct error *error = NULL;
    if ((!folder->remover && !create(folder)) || mkdir(*path, 0700) != 0)
        error = error_from_errno("cannot make a folder in %s (TMPDIR chooses the place)",
                                 temporary_folder());
    pthread_mutex_unlock(&folder->lock);
    return error;
}

void private_folder_free(struct private_folder *folder)
{
    if (!folder)
        return;
    if (folder->remover) {
        close(folder->lifeline);
        TEMP_FAILURE_RETRY(waitpid(folder->remover, NULL, 0));
    }
    free(folder->path);
    free(folder);
}

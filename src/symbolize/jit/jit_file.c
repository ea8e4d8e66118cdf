#include "symbolize/jit/jit_file.h"

#include "base/clock.h"
#include "base/text.h"
#include "search/host.h"

#include <errno.h>
#include <unistd.h>

// File times come from a coarse clock, and some file systems keep them in steps of two seconds.
static const int64_t time_slack_ns = 2000000000;

struct jit_search {
    struct jit_file *file;
    const struct dso_origin *origin;
    const struct dso_identity *identity;
};

static bool is_owned_by(const char *path, uid_t owner)
{
    struct stat status;
    return path && stat(path, &status) == 0 && status.st_uid == owner;
}

// Anyone can write to /tmp, so a map must belong to a user who had a part in the recording.
static bool is_trusted_owner(const struct jit_search *search, uid_t owner)
{
    const char *sudo_user = getenv("SUDO_UID");
    int64_t id;
    if (owner == 0 || owner == geteuid() || is_owned_by(search->origin->recording_path, owner) ||
        (sudo_user && text_to_integer(sudo_user, owner, owner, &id)))
        return true;
    if (!process_still_runs(search->origin, search->identity->pid))
        return false;
    char *process = xasprintf("/proc/%d", search->identity->pid);
    bool is_owner = is_owned_by(process, owner);
    free(process);
    return is_owner;
}

// The wall time before which the process cannot have run, or 0. It is taken from the recorded
// clock, which counts from the boot, since copying a recording changes the time of its file.
static int64_t earliest_start_ns(const struct jit_search *search)
{
    enum {
        CLOCK_DRIFT_DIVISOR = 1000
    };
    uint64_t start_ns = search->identity->process_start_ns;
    int64_t uptime_ns = clock_ns(CLOCK_BOOTTIME), ended_at_ns = search->origin->ended_at_ns;
    if (!origin_is_this_boot(search->origin) || start_ns > (uint64_t)uptime_ns)
        return 0;
    int64_t earliest = clock_ns(CLOCK_REALTIME) - uptime_ns - time_slack_ns +
                       (int64_t)(start_ns - start_ns / CLOCK_DRIFT_DIVISOR);
    return ended_at_ns && earliest > ended_at_ns ? 0 : earliest; // the wall clock was set since
}

static bool is_pid_reused(const struct jit_search *search)
{
    int32_t pid = search->identity->pid;
    return pid > 0 && getpgid(pid) >= 0 && !process_still_runs(search->origin, pid);
}

static const char *perf_map_mismatch(const struct jit_search *search)
{
    const struct stat *status = &search->file->mapping.status;
    int64_t written_ns = timespec_ns(status->st_mtim), ended_at_ns = search->origin->ended_at_ns;
    if (!is_trusted_owner(search, status->st_uid))
        return "belongs to another user";
    if (written_ns < earliest_start_ns(search))
        return "is older than the recorded process";
    // A later time alone is no sign: a JVM writes its map when it ends, or when jcmd asks. Whether
    // the process had ended by then is checked once the whole recording is read.
    if (ended_at_ns && written_ns - time_slack_ns > ended_at_ns && is_pid_reused(search))
        return "was written by a later process with that pid";
    return NULL;
}

// Why the open file is not the recorded process's, or NULL.
static const char *mismatch(const struct jit_search *search, bool is_named_by_user)
{
    struct jit_file *file = search->file;
    if (search->identity->kind == DSO_PERF_MAP)
        return is_named_by_user ? NULL : perf_map_mismatch(search);
    int64_t ended_at_ns = search->origin->ended_at_ns;
    // While the recording runs, even the header may still be in the runtime's buffer.
    if (!jit_dump_init(&file->dump, file->mapping.content) &&
        (ended_at_ns || file->mapping.content.size))
        return file->mapping.content.size ? "is not a jitdump of a known version"
                                          : "is empty: the runtime has not flushed it";
    if (ended_at_ns && file->dump.created_at_ns - time_slack_ns > ended_at_ns)
        return "was begun after the recording ended, by another process";
    uint64_t inode = search->identity->inode;
    if (!is_named_by_user && inode && inode != file->mapping.status.st_ino)
        return "is not the file that the process mapped";
    return NULL;
}

// The first problem is kept.
static void note_problem(struct jit_file *file, char *problem)
{
    if (file->problem)
        free(problem);
    else
        file->problem = problem;
}

// Takes over `path`, which may be NULL. Does nothing once a file is found.
static void try_path(const struct jit_search *search, char *path, bool is_named_by_user)
{
    struct jit_file *file = search->file;
    struct stat status;
    if (file->path || !path || (stat(path, &status) != 0 && errno != EACCES)) {
        free(path);
        return;
    }
    struct error *error = open_regular_file(path, &file->descriptor, &status);
    if (!error) {
        error = mapped_file_adopt(&file->mapping, file->descriptor, path);
        const char *why = error ? NULL : mismatch(search, is_named_by_user);
        if (!error && !why) {
            file->path = path;
            file->written_at_ns = is_named_by_user ? 0 : timespec_ns(status.st_mtim);
            file->may_grow = search->identity->kind == DSO_JITDUMP && !search->origin->ended_at_ns;
            if (!file->may_grow)
                close(file->descriptor);
            return;
        }
        error = error ? error : error_new("%s %s", path, why);
        mapped_file_close(&file->mapping);
        file->dump = (struct jit_dump){0};
        close(file->descriptor);
    }
    note_problem(file, xstrdup(error->message));
    error_free(error);
    free(path);
}

// In a container, a runtime names its perf map after the pid that it sees.
static char *path_in_process(const struct jit_search *search, const char *recorded_path)
{
    int32_t pid = search->identity->pid;
    if (search->identity->kind != DSO_PERF_MAP)
        return xstrdup(recorded_path);
    return xasprintf("/tmp/perf-%d.map", process_inner_pid(search->origin, pid));
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other_path, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void explain_absence(const struct jit_search *search, const char *path)
{
    struct jit_file *file = search->file;
    bool is_map = search->identity->kind == DSO_PERF_MAP;
    bool is_foreign = origin_is_another_machine(search->origin);
    bool may_be_unwritten = is_map && !file->problem && !is_foreign;
    note_problem(file, is_foreign ? xasprintf("%s is on the machine that made the recording", path)
                                  : xasprintf("%s was not found", path));
    const char *unwritten = "have the runtime list its code (node --perf-prof, python -X perf, "
                            "DOTNET_PerfMapEnabled=2, java -XX:+UnlockDiagnosticVMOptions "
                            "-XX:+DumpPerfMapAtExit); if it did so in a container, ";
    file->remedy =
        xasprintf("%spass --debug-dir with a folder that holds the recorded process's %s",
                  may_be_unwritten ? unwritten : "", path_last_part(path));
}

void jit_file_open(struct jit_file *file, const struct search_options *options,
                   const struct dso_origin *origin, const struct dso_identity *identity)
{
    *file = (struct jit_file){0};
    struct jit_search search = {file, origin, identity};
    const char *deleted = " (deleted)";
    size_t cut = text_ends_with(identity->path, deleted) ? strlen(deleted) : 0;
    char *path = xstrndup(identity->path, strlen(identity->path) - cut);
    char *inner_path = path_in_process(&search, path);

    for (size_t i = 0; i < options->debug_dir_count; i++)
        try_path(&search, xasprintf("%s/%s", options->debug_dirs[i], path_last_part(path)), true);
    try_path(&search, symfs_path(options, path), true);
    if (!origin_is_another_machine(origin)) {
        char *seen_by_process = process_path(origin, identity->pid, inner_path);
        if (seen_by_process && is_same_file(seen_by_process, path))
            try_path(&search, xstrdup(path), false);
        try_path(&search, seen_by_process, false);
        // With another pid inside, a map under the outer one is from some other process.
        if (strcmp(inner_path, path) == 0)
            try_path(&search, xstrdup(path), false);
    }
    if (file->path) {
        free(file->problem);
        file->problem = NULL;
    } else {
        explain_absence(&search, path);
    }
    free(inner_path);
    free(path);
}

void jit_file_open_perf_map(struct jit_file *file, const struct search_options *search,
                            const struct dso_origin *origin, struct dso_identity identity)
{
    char *path = xasprintf("/tmp/perf-%d.map", identity.pid);
    identity.kind = DSO_PERF_MAP;
    identity.path = path;
    jit_file_open(file, search, origin, &identity);
    free(path);
}

bool jit_file_follow(struct jit_file *file)
{
    struct stat status;
    if (!file->may_grow || fstat(file->descriptor, &status) != 0 ||
        status.st_size <= file->mapping.status.st_size)
        return false;
    struct mapped_file longer;
    struct error *error = mapped_file_adopt(&longer, file->descriptor, file->path);
    if (error) {
        error_free(error);
        return false;
    }
    mapped_file_close(&file->mapping);
    file->mapping = longer;
    jit_dump_init(&file->dump, longer.content);
    return true;
}

void jit_file_close(struct jit_file *file)
{
    if (file->may_grow)
        close(file->descriptor);
    mapped_file_close(&file->mapping);
    free(file->path);
    free(file->problem);
    free(file->remedy);
    *file = (struct jit_file){0};
}

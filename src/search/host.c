#include "search/host.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    NS_PER_SECOND = 1000000000,
    START_TIME_FIELD = 22, // of /proc/PID/stat
};

static bool contradicts(const char *recorded, const char *here)
{
    return recorded && recorded[0] && strcmp(recorded, here) != 0;
}

bool origin_is_another_machine(const struct dso_origin *origin)
{
    struct utsname here;
    return uname(&here) != 0 || contradicts(origin->hostname, here.nodename) ||
           contradicts(origin->arch, here.machine) ||
           contradicts(origin->kernel_release, here.release);
}

bool origin_is_this_machine(const struct dso_origin *origin)
{
    return origin->hostname && origin->hostname[0] && origin->kernel_release &&
           origin->kernel_release[0] && !origin_is_another_machine(origin);
}

static bool ended_before(const struct dso_origin *origin, int64_t ns_since_boot)
{
    int64_t booted_at_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return origin->ended_at_ns && origin->ended_at_ns < booted_at_ns + ns_since_boot;
}

bool origin_is_this_boot(const struct dso_origin *origin)
{
    return origin_is_this_machine(origin) && !ended_before(origin, 0);
}

// The first line of /proc/PID/FILE that has `prefix`, or NULL. The caller frees it.
static char *process_line(int32_t pid, const char *file, const char *prefix)
{
    char *path = xasprintf("/proc/%d/%s", pid, file), *line = NULL;
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return NULL;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && getline(&line, &capacity, stream) > 0)
        is_found = text_starts_with(line, prefix);
    fclose(stream);
    if (is_found)
        return line;
    free(line);
    return NULL;
}

bool process_still_runs(const struct dso_origin *origin, int32_t pid)
{
    if (pid <= 0 || origin_is_another_machine(origin))
        return false;
    char *line = process_line(pid, "stat", "");
    // The second field is the name, which may hold blanks and parentheses.
    const char *field = line ? strrchr(line, ')') : NULL;
    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    bool runs = field && !ended_before(origin, strtoll(field, NULL, 10) *
                                                   (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
    free(line);
    return runs;
}

bool process_maps_vdso_at(int32_t pid, uint64_t address)
{
    char start[24];
    snprintf(start, sizeof start, "%" PRIx64 "-", address);
    char *line = process_line(pid, "maps", start);
    bool is_mapped = line && strstr(line, "[vdso]");
    free(line);
    return is_mapped;
}

int32_t process_inner_pid(const struct dso_origin *origin, int32_t pid)
{
    char *line = process_still_runs(origin, pid) ? process_line(pid, "status", "NStgid:") : NULL;
    const char *innermost = line ? strrchr(line, '\t') : NULL;
    if (innermost)
        pid = (int32_t)strtol(innermost, NULL, 10);
    free(line);
    return pid;
}

char *process_path(const struct dso_origin *origin, int32_t pid, const char *path)
{
    return process_still_runs(origin, pid) ? xasprintf("/proc/%d/root%s", pid, path) : NULL;
}

char *symfs_path(const struct search_options *search, const char *path)
{
    if (!search->symfs)
        return NULL;
    size_t length = strlen(search->symfs);
    while (length && search->symfs[length - 1] == '/')
        length--;
    return xasprintf("%.*s%s%s", (int)length, search->symfs, path[0] && path[0] != '/' ? "/" : "",
                     path);
}

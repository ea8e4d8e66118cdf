#include "import/replaced_files.h"

#include "base/clock.h"
#include "base/text.h"
#include "import/wall_clock.h"
#include "search/evidence.h"
#include "search/host.h"

#include <sys/sysmacros.h>

static const int64_t second = 1000000000;

// The latest wall time that `time_ns` can stand for; 0 if the clocks cannot be tied together.
static int64_t latest_wall_time(struct conversion *conversion, uint64_t time_ns)
{
    const struct recording_info *info = conversion->info;
    struct replaced_files *state = &conversion->replaced_files;
    if (!state->has_sought_offset) {
        state->has_sought_offset = true;
        state->wall_offset_ns = info->wall_offset_ns;
        state->has_offset =
            info->has_wall_clock || wall_clock_offset(conversion, &state->wall_offset_ns);
    }
    if (!state->has_offset)
        return 0;
    // The clocks drift apart by less than a thousandth.
    int64_t wall_ns = (int64_t)(time_ns + (uint64_t)state->wall_offset_ns),
            now_ns = clock_ns(CLOCK_REALTIME);
    return wall_ns <= 0 || wall_ns > now_ns ? 0 : wall_ns + second / 20 + (now_ns - wall_ns) / 1000;
}

// Tying the clocks together takes time, so it is done only for a file that changed late enough.
static bool may_be_after(const struct conversion *conversion, int64_t wall_ns, uint64_t time_ns)
{
    int64_t uptime_ns = clock_ns(CLOCK_BOOTTIME);
    int64_t margin_ns = 60 * second + uptime_ns / 1000;
    return conversion->info->has_wall_clock ||
           wall_ns - (clock_ns(CLOCK_REALTIME) - uptime_ns) + margin_ns > (int64_t)time_ns;
}

// Whether the recording's modification time is when perf finished it. That holds for the original
// file, and for a copy that was given the original's time, but not for any other copy.
static bool has_perfs_own_time(const struct conversion *conversion, int64_t mapped_ns)
{
    const char *path = conversion->origin.recording_path;
    int64_t born_ns = path ? file_birth_ns(path) : 0;
    return path && (born_ns <= mapped_ns || born_ns > conversion->origin.ended_at_ns);
}

// A file that was moved into place keeps its times, but its folder gets a new one.
static int64_t folder_changed_ns(const char *path)
{
    char *folder = xstrndup(path, (size_t)(path_last_part(path) - path));
    struct stat status;
    bool is_known = stat(folder, &status) == 0;
    free(folder);
    return is_known ? timespec_ns(status.st_mtim) : 0;
}

static bool is_successor(const struct dso_identity *identity, const struct stat *status)
{
    uint32_t generation;
    return identity->device == ((uint64_t)major(status->st_dev) << 32 | minor(status->st_dev)) &&
           (status->st_ino != identity->inode ||
            (identity->inode_generation && file_generation(identity->path, &generation) &&
             generation != (uint32_t)identity->inode_generation));
}

static void check_file(struct conversion *conversion, struct dso_identity *identity,
                       uint64_t time_ns)
{
    struct stat status;
    // A mapping with a build id and no inode got that id from the kernel. `perf inject` writes its
    // files long after the time of their mappings.
    if (identity->kind != DSO_FILE || (identity->build_id.size && !identity->inode) ||
        dso_is_injected_code(identity->path) || stat(identity->path, &status) != 0)
        return;
    bool is_other_file = is_successor(identity, &status);
    // Another file system has a file at this path, as a host has for a container's. Nothing was
    // replaced then.
    if (identity->inode && !is_other_file && status.st_ino != identity->inode)
        return;
    int64_t written_ns = file_changed_ns(&status);
    int64_t replaced_ns = is_other_file ? folder_changed_ns(identity->path) : written_ns;
    int64_t mapped_ns =
        may_be_after(conversion, replaced_ns, time_ns) ? latest_wall_time(conversion, time_ns) : 0;
    if (!mapped_ns || replaced_ns <= mapped_ns)
        return;
    if (identity->build_id.size &&
        (MAX_OF(written_ns, file_birth_ns(identity->path)) > conversion->origin.ended_at_ns ||
         !has_perfs_own_time(conversion, mapped_ns)))
        return;
    identity->build_id = (struct build_id){0};
    identity->replaced_at_ns = replaced_ns;
}

void replaced_files_check(struct conversion *conversion, uint64_t time_ns)
{
    struct dso_table *dsos = &conversion->machine.dsos;
    size_t *checked = &conversion->replaced_files.checked_count;
    bool can_tell = time_ns && origin_is_this_machine(&conversion->origin);
    for (; *checked < dsos->all.count; ++*checked)
        if (can_tell)
            check_file(conversion, &dsos->all.items[*checked]->identity, time_ns);
}

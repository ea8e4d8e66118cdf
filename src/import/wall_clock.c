// A recording does not say in which boot it was made. Its host name, its kernel and a time within
// the uptime would fit an earlier boot just as well. So two things are required: nothing in it may
// contradict the present boot, and it must agree with this boot in something that differs from one
// boot to the next, such as the kernel's random address.
#include "import/wall_clock.h"

#include "base/clock.h"
#include "base/text.h"
#include "search/evidence.h"
#include "search/host.h"
#include "search/perf_clock.h"
#include "symbolize/kernel/running_kernel.h"

#include <fcntl.h>
#include <stdio.h>

static const int64_t second = 1000000000;
// How far the times of a file may be from those of its first and last records.
static const int64_t slack_ns = 2 * second;

enum {
    MAX_CANDIDATES = 64 // processes and files that are tried
};

// When the recording was made, if that was during this boot.
struct period {
    int64_t first_ns, last_ns;
};

static bool is_near(int64_t time_ns, struct period period)
{
    return (time_ns >= period.first_ns - slack_ns && time_ns <= period.first_ns + slack_ns) ||
           (time_ns >= period.last_ns - slack_ns && time_ns <= period.last_ns + slack_ns);
}

static int64_t statx_ns(struct statx_timestamp time)
{
    return timespec_ns((struct timespec){time.tv_sec, time.tv_nsec});
}

// All zeros for what is not known.
static struct statx status_of(const char *path)
{
    struct statx status;
    bool is_known = path && statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &status) == 0;
    return is_known ? status : (struct statx){0};
}

// `touch` leaves the time of birth alone.
static bool was_written_in(struct statx file, struct period period)
{
    return is_near(statx_ns(file.stx_btime), period) || is_near(statx_ns(file.stx_mtime), period);
}

// A copy has new times, but the file that perf wrote may still be there, under the name that its
// command gives.
static bool original_was_written_in(const struct conversion *conversion, struct statx copy,
                                    struct period period)
{
    const char *path = conversion->origin.recording_path, *command = conversion->info->command_line;
    const char *option = command ? strstr(command, " -o ") : NULL;
    const char *name = option ? option + strlen(" -o ") : "perf.data";
    bool was_written = false;
    // It is sought from the working folder and from the copy's, where perf may have renamed it.
    for (int i = 0; path && i < 4 && !was_written; i++) {
        char *candidate = xasprintf("%.*s%.*s%s", i % 2 ? (int)(path_last_part(path) - path) : 0,
                                    path, (int)strcspn(name, " "), name, i / 2 ? ".old" : "");
        struct statx original = status_of(candidate);
        was_written = original.stx_size == copy.stx_size && was_written_in(original, period);
        free(candidate);
    }
    return was_written;
}

// Where the running kernel has a symbol near its start; 0 if that is hidden.
static uint64_t running_kernel_address(const char *symbol)
{
    FILE *table = fopen("/proc/kallsyms", "re");
    uint64_t address = 0;
    char line[256], digits[17], name[64];
    for (int count = 0; table && !address && count < 2000 && fgets(line, sizeof line, table);
         count++)
        if (sscanf(line, "%16s %*c %63s", digits, name) == 2 && text_equal(name, symbol))
            address = strtoull(digits, NULL, 16);
    if (table)
        fclose(table);
    return address;
}

// Without KASLR the kernel is at the same address in every boot.
static bool is_random_kernel_address(const char *arch, uint64_t address)
{
    return (text_equal(arch, "x86_64") && address >= 0xffffffff81200000) ||
           (text_equal(arch, "aarch64") && address >> 32 & 0x3f);
}

// Without ASLR a vdso is at 0x7ffff7...... or 0xfffff7......, and in 32 bits it has few places.
static bool is_random_vdso_address(uint64_t address)
{
    return address > UINT32_MAX && (address >> 24 & 0x7fffff) != 0x7ffff7;
}

static bool has_live_process(const struct machine *machine)
{
    size_t count = 0;
    vector_each (each, &machine->mappings) {
        const struct mapping *mapping = *each;
        if (mapping->dso && mapping->dso->identity.kind == DSO_VDSO && mapping->owner &&
            !mapping->owner->end_ns && is_random_vdso_address(mapping->start) &&
            count++ < MAX_CANDIDATES && process_maps_vdso_at(mapping->owner->pid, mapping->start))
            return true;
    }
    return false;
}

// The inode's generation tells a file from the one that had its number before.
static bool has_file_born_since(const struct machine *machine, int64_t booted_at_ns)
{
    for (size_t i = 0; i < MIN_OF(machine->dsos.all.count, (size_t)MAX_CANDIDATES); i++) {
        const struct dso_identity *identity = &machine->dsos.all.items[i]->identity;
        struct statx file = status_of(identity->inode_generation ? identity->path : NULL);
        uint32_t generation;
        if (statx_ns(file.stx_btime) > booted_at_ns && file.stx_ino == identity->inode &&
            file_generation(identity->path, &generation) &&
            generation == (uint32_t)identity->inode_generation)
            return true;
    }
    return false;
}

static bool may_be_from_here(const struct recording_info *info)
{
    return !info->has_wall_clock &&
           origin_is_this_machine(&(struct dso_origin){.hostname = info->hostname,
                                                       .arch = info->arch,
                                                       .kernel_release = info->kernel_release});
}

void wall_clock_prepare(const struct recording_info *info)
{
    if (may_be_from_here(info))
        perf_clock_prepare();
}

// No time server corrects perf's clock, so over hours it drifts. The uptime shows by how much.
static int64_t without_drift(uint64_t age_ns, uint64_t now_ns)
{
    double rate = (double)clock_ns(CLOCK_MONOTONIC) / (double)now_ns;
    bool is_drift = (int64_t)age_ns > 3600 * second && rate > 0.999 && rate < 1.001;
    return is_drift ? (int64_t)((double)age_ns * rate) : (int64_t)age_ns;
}

bool wall_clock_offset(const struct conversion *conversion, int64_t *offset_ns)
{
    const struct recording_info *info = conversion->info;
    uint64_t first_ns = conversion->span.first_ns, last_ns = conversion->last_record_ns;
    struct perf_clock_reading now;
    if (!first_ns || info->clock || !may_be_from_here(info) || !perf_clock_read(&now) ||
        last_ns > now.time_ns || info->highest_event_id >= now.event_id)
        return false;
    int64_t wall_ns = clock_ns(CLOCK_REALTIME), uptime_ns = clock_ns(CLOCK_BOOTTIME);
    struct period period = {.last_ns = wall_ns - without_drift(now.time_ns - last_ns, now.time_ns)};
    period.first_ns = period.last_ns - (int64_t)(last_ns - first_ns);
    *offset_ns = period.last_ns - (int64_t)last_ns;

    struct dso_identity kernel = conversion->machine.kernel ? conversion->machine.kernel->identity
                                                            : (struct dso_identity){0};
    struct build_id build_id = running_kernel_build_id(NULL);
    uint64_t address =
        kernel.reference_address ? running_kernel_address(kernel.reference_symbol) : 0;
    struct statx file = status_of(conversion->origin.recording_path);
    if ((kernel.build_id.size && build_id.size && !build_id_matches(&kernel.build_id, &build_id)) ||
        (address && address != kernel.reference_address) ||
        (file.stx_mask && statx_ns(file.stx_ctime) < period.last_ns - slack_ns))
        return false;

    // A file or pipe that was written at just that moment confirms both the boot and the time.
    if (is_near(info->modified_ns ? info->modified_ns : wall_ns, period) ||
        was_written_in(file, period) || original_was_written_in(conversion, file, period))
        return true;
    // The remaining signs prove the boot, but not the time. The clock stands still during suspend,
    // so they do not help if the machine has slept.
    bool has_slept = uptime_ns - clock_ns(CLOCK_MONOTONIC) > second / 10;
    return !has_slept && ((now.time_zero && info->tsc.zero == now.time_zero) ||
                          is_random_kernel_address(info->arch, address) ||
                          has_live_process(&conversion->machine) ||
                          has_file_born_since(&conversion->machine, wall_ns - uptime_ns));
}

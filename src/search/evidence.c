#include "search/evidence.h"

#include "base/clock.h"
#include "base/text.h"
#include "elf/arch.h"
#include "search/host.h"
#include "search/placement.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

bool is_for_another_architecture(const struct dso_origin *origin, const struct elf_file *file)
{
    static const uint16_t machines[][2] = {
        [ARCH_X86_64] = {EM_X86_64, EM_386},   [ARCH_I386] = {EM_386, EM_X86_64},
        [ARCH_AARCH64] = {EM_AARCH64, EM_ARM}, [ARCH_ARM] = {EM_ARM, EM_AARCH64},
        [ARCH_RISCV64] = {EM_RISCV, EM_RISCV}, [ARCH_PPC64] = {EM_PPC64, EM_PPC},
        [ARCH_S390X] = {EM_S390, EM_S390},
    };
    enum cpu_arch arch = cpu_arch_from_name(origin->arch);
    return arch != ARCH_UNKNOWN && arch < COUNT_OF(machines) &&
           file->machine != machines[arch][0] && file->machine != machines[arch][1];
}

// A copy that kept its old mtime still has a new ctime. But so has a file that perf has hard-linked
// into its cache, so ctime counts only for a file with one link.
int64_t file_changed_ns(const struct stat *status)
{
    return MAX_OF(timespec_ns(status->st_mtim),
                  status->st_nlink == 1 ? timespec_ns(status->st_ctim) : 0);
}

int64_t file_birth_ns(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return timespec_ns((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

bool changed_since_recording(const struct dso_origin *origin, const char *path)
{
    struct stat status;
    return origin->ended_at_ns && stat(path, &status) == 0 &&
           file_changed_ns(&status) > origin->ended_at_ns;
}

bool file_generation(const char *path, uint32_t *value)
{
    int descriptor = -1;
    struct stat status;
    struct error *error = open_regular_file(path, &descriptor, &status);
    error_free(error);
    if (error)
        return false;
    union {
        long declared; // by the request; file systems store an int
        uint32_t value;
    } generation = {0};
    bool is_known = ioctl(descriptor, FS_IOC_GETVERSION, &generation) == 0;
    close(descriptor);
    *value = generation.value;
    return is_known;
}

static bool is_another_inode(const struct dso_query *query, const struct elf_file *file)
{
    const struct dso_identity *identity = query->identity;
    const struct stat *status = &file->mapping.status;
    struct statfs file_system = {0};
    statfs(file->path, &file_system);
    // On these, stat gives another device than a mapping has, and overlayfs may keep the number
    // of a layer in the inode's top bits.
    bool is_overlay = file_system.f_type == OVERLAYFS_SUPER_MAGIC;
    bool has_own_devices = is_overlay || file_system.f_type == BTRFS_SUPER_MAGIC;
    if ((status->st_ino ^ identity->inode) & (is_overlay ? UINT64_MAX >> 16 : UINT64_MAX))
        return true;
    // Devices may be numbered anew at each boot.
    bool may_be_renumbered =
        origin_is_this_machine(query->origin) && !origin_is_this_boot(query->origin);
    uint64_t device = (uint64_t)major(status->st_dev) << 32 | minor(status->st_dev);
    if (identity->device && identity->device != device && !has_own_devices && !may_be_renumbered)
        return true;
    uint32_t generation;
    return identity->inode_generation && file_generation(file->path, &generation) &&
           generation != (uint32_t)identity->inode_generation;
}

static bool fits_mapping(const struct elf_file *file, struct dso_identity identity)
{
    struct elf_segment moved;
    identity.map_offset -= MIN_OF(identity.map_offset, file->image_offset);
    if (!(identity.inode ? mapping_is_possible : mapping_fits_exactly)(file, &identity))
        return false;
    return file->image_offset || !place_moved_code(file, &identity, &moved);
}

struct doubt evidence_against(const struct dso_query *query, const struct elf_file *file)
{
    const struct dso_identity *identity = query->identity;
    if (origin_is_another_machine(query->origin))
        return (struct doubt){"the recording comes from another machine or kernel", false};
    if (identity->inode && is_another_inode(query, file))
        return (struct doubt){
            "it is another file than the one that ran (its inode or device differs)",
            origin_is_this_machine(query->origin)};
    if (!identity->inode && text_ends_with(identity->path, " (deleted)"))
        return (struct doubt){"the file that ran was deleted", true};
    if (!identity->inode && !origin_is_this_machine(query->origin))
        return (struct doubt){"the recording does not say which machine it comes from", false};
    if (changed_since_recording(query->origin, file->path))
        return (struct doubt){"it was changed after the recording", true};
    if (identity->replaced_at_ns && !text_starts_with(file->path, "/proc/"))
        return (struct doubt){"it was changed after it had been mapped", true};
    if (identity->map_size && !fits_mapping(file, *identity))
        return (struct doubt){"its code has another size or place than the recorded mapping", true};
    return (struct doubt){0};
}

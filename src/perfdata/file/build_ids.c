#include "perfdata/file/build_ids.h"

#include "base/text.h"

enum {
    ENTRY_SIZE_BEFORE_PATH = 36
};

static const char kernel_path[] = "[kernel.kallsyms]";

struct listed_path {
    struct build_id listed, mapped; // from the table, and from a mapping that has its own
    uint64_t inode, generation;
    // As the kernel reports it, and as /proc does: on overlayfs and btrfs the two differ.
    uint64_t device, synthesized_device;
    bool is_ambiguous, is_given;
};

// 0 for the host; a guest is known by the pid of its virtual machine. The pid -1 is the host's,
// whatever the mode: `perf inject -b` gives guest modes by mistake to the callers of kernel code.
static uint32_t machine_of(enum cpu_mode mode, int32_t pid)
{
    return cpu_mode_is_guest(mode) && pid != UNKNOWN_ID ? (uint32_t)pid | 1U << 31 : 0;
}

static uint32_t machine_of_mapping(const struct record *mmap)
{
    int32_t machine_pid = record_machine_pid(mmap);
    return machine_of(mmap->mode, machine_pid ? machine_pid : mmap->pid);
}

static bool is_kernel_mode(enum cpu_mode mode)
{
    return mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL;
}

static bool names_the_kernel(const char *path)
{
    return text_starts_with(path, "[kernel.kallsyms") ||
           text_starts_with(path, "[guest.kernel.kallsyms");
}

static bool is_kernel_image(const char *path)
{
    const char *name = path_last_part(path);
    bool is_module = text_ends_with(name, ".ko") || strstr(name, ".ko.");
    return !is_module && (path[0] == '/' || strstr(name, "vmlinu"));
}

static struct listed_path *entry_for(struct build_id_table *table, const char *path,
                                     uint32_t machine)
{
    uint32_t number = hash_map_number(&table->numbers, intern_text(&table->paths, path), machine);
    if (number > table->entries.count)
        vector_push(&table->entries, (struct listed_path){0});
    return &table->entries.items[number - 1];
}

static void agree_on_id(struct listed_path *entry, struct build_id *known, struct build_id id)
{
    entry->is_ambiguous |= known->size && !build_id_matches(known, &id);
    *known = id;
}

static void agree_on_number(struct listed_path *entry, uint64_t *known, uint64_t number)
{
    entry->is_ambiguous |= *known && number && *known != number;
    *known = number ? number : *known;
}

bool build_id_table_add(struct build_id_table *table, const struct raw_record *entry)
{
    static const uint8_t no_id[BUILD_ID_MAX_SIZE];
    struct cursor body = raw_record_body(entry);
    int32_t pid = (int32_t)cursor_u32(&body);
    const uint8_t *bytes = cursor_take(&body, BUILD_ID_MAX_SIZE + 4);
    const char *path = cursor_string(&body);
    if (body.overran)
        return false;
    struct build_id id = build_id_from_bytes(
        bytes, entry->misc & MISC_BUILD_ID_HAS_SIZE ? bytes[BUILD_ID_MAX_SIZE] : BUILD_ID_MAX_SIZE);
    if (memcmp(id.bytes, no_id, sizeof no_id) == 0)
        return true;
    enum cpu_mode mode = raw_record_mode(entry);
    if (is_kernel_mode(mode) && (names_the_kernel(path) || is_kernel_image(path)))
        path = kernel_path;
    struct listed_path *listed = entry_for(table, path, machine_of(mode, pid));
    agree_on_id(listed, &listed->listed, id);
    return true;
}

bool build_id_table_add_section(struct build_id_table *table, struct cursor section)
{
    while (section.left >= RECORD_HEADER_SIZE) {
        struct raw_record entry = raw_record_at(section.next, section.swapped);
        // Early perf 6.12 pads each path with as many zeros again as precede it.
        if (!cursor_take(&section, entry.size ? entry.size : ENTRY_SIZE_BEFORE_PATH))
            return false;
        if (entry.size && (entry.size < RECORD_HEADER_SIZE || !build_id_table_add(table, &entry)))
            return false;
    }
    return true;
}

static bool is_doubtful(const struct listed_path *entry)
{
    return entry->is_ambiguous ||
           (entry->mapped.size && !build_id_matches(&entry->mapped, &entry->listed));
}

void build_id_table_note_mapping(struct build_id_table *table, const struct record *mmap)
{
    const struct mmap_record *map = &mmap->mmap;
    if (!map->inode && !map->build_id.size)
        return;
    struct listed_path *entry = entry_for(table, map->path, machine_of_mapping(mmap));
    if (map->build_id.size)
        agree_on_id(entry, &entry->mapped, map->build_id);
    agree_on_number(entry, &entry->inode, map->inode);
    agree_on_number(entry, mmap->time ? &entry->device : &entry->synthesized_device, map->device);
    if (mmap->time)
        agree_on_number(entry, &entry->generation, map->inode_generation);
    table->has_given_too_soon |= entry->is_given && is_doubtful(entry);
}

static struct listed_path *find(const struct build_id_table *table, const char *path,
                                const struct record *mmap)
{
    uint32_t number =
        hash_map_get(&table->numbers, interner_find(&table->paths, path), machine_of_mapping(mmap));
    return number && table->entries.items[number - 1].listed.size
               ? &table->entries.items[number - 1]
               : NULL;
}

static const char *listed_name(const struct build_id_table *table, const struct record *mmap)
{
    const char *path = mmap->mmap.path;
    if (is_kernel_mode(mmap->mode) && names_the_kernel(path))
        return kernel_path;
    // A 32-bit task maps another image under the same name.
    if (strcmp(path, "[vdso]") == 0 && mmap->mmap.start <= UINT32_MAX) {
        if (find(table, "[vdso32]", mmap))
            return "[vdso32]";
        if (find(table, "[vdsox32]", mmap))
            return "[vdsox32]";
    }
    return path;
}

void build_id_table_complete(struct build_id_table *table, struct record *mmap)
{
    const char *name = listed_name(table, mmap);
    struct listed_path *entry = find(table, name, mmap);
    if (mmap->mmap.build_id.size || !entry)
        return;
    if (is_doubtful(entry)) {
        if (!table->withheld_count++)
            table->first_withheld = interner_keep(&table->paths, name);
        return;
    }
    entry->is_given = true;
    mmap->mmap.build_id = entry->listed;
}

void build_id_table_deinit(struct build_id_table *table)
{
    interner_deinit(&table->paths);
    hash_map_deinit(&table->numbers);
    vector_deinit(&table->entries);
}

#include "symbolize/dwarf/reader.h"

#include "search/debug_search.h"

#include <unistd.h>

enum {
    MAX_REFERENCE_HOPS = 16,
    UNITS_PER_RELEASE = 16,
};

static bool begin_dwarf(struct libdw_handle *handle, Elf *elf)
{
    *handle = (struct libdw_handle){elf, elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL};
    if (handle->dwarf)
        dwarf_new_oom_handler(handle->dwarf, memory_exhausted);
    return handle->dwarf;
}

static void end_dwarf(struct libdw_handle *handle)
{
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    *handle = (struct libdw_handle){0};
}

// libdw looks for split files beside a binary only if it has opened that itself.
static bool begin_from_path(struct libdw_handle *handle, const struct elf_file *file)
{
    int descriptor = -1;
    struct stat status;
    struct error *error = open_regular_file(file->path, &descriptor, &status);
    error_free(error);
    if (error)
        return false;
    if (status.st_ino == file->mapping.status.st_ino &&
        status.st_dev == file->mapping.status.st_dev &&
        begin_dwarf(handle, elf_begin(descriptor, ELF_C_READ_MMAP, NULL)))
        elf_cntl(handle->elf, ELF_C_FDDONE);
    else
        end_dwarf(handle);
    close(descriptor);
    return handle->dwarf;
}

static bool libdw_can_read_file(const struct debug_image *image)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (image->parts[i].compression == COMPRESSION_ZSTD)
            return false;
    return image->file->type != ET_REL && !supplement_path(image->file);
}

void reader_note_unit(struct reader *reader, const void *unit)
{
    struct debug_info *info = reader->info;
    if (unit != reader->last_unit && ++info->unit_visits % UNITS_PER_RELEASE == 0) {
        cached_image_release(&info->cached);
        cached_image_release(&info->cached_supplement);
    }
    reader->last_unit = unit;
}

// To find a unit, libdw reads the headers of all before it, and the kernel maps the pages around
// each. Done in one go, that would make most of a cached image resident.
static bool begin_image(struct reader *reader, struct libdw_handle *handle,
                        const struct debug_image *image)
{
    if (!begin_dwarf(handle, elf_image_begin(image->image)))
        return false;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(handle->dwarf, unit, &unit, NULL, NULL, NULL, NULL);)
        reader_note_unit(reader, unit);
    return true;
}

bool reader_open(struct reader *reader)
{
    const struct debug_info *info = reader->info;
    if (reader->main.elf)
        return reader->main.dwarf;
    if (info->has_skeletons && libdw_can_read_file(&info->image) &&
        begin_from_path(&reader->main, info->image.file))
        return true;
    if (!begin_image(reader, &reader->main, &info->image))
        return false;
    if (!info->supplement)
        return true;
    if (begin_image(reader, &reader->supplement, &info->supplement_image))
        dwarf_setalt(reader->main.dwarf, reader->supplement.dwarf);
    return reader->supplement.dwarf;
}

void reader_close(struct reader *reader)
{
    end_dwarf(&reader->main);
    end_dwarf(&reader->supplement);
    hash_map_deinit(&reader->path_ids);
    hash_map_deinit(&reader->name_numbers);
    hash_map_deinit(&reader->family_numbers);
    vector_deinit(&reader->names);
    vector_deinit(&reader->families);
    vector_deinit(&reader->child_dies);
}

static const char *split_file_name(Dwarf_Die *skeleton)
{
    const char *name = die_text(skeleton, DW_AT_dwo_name);
    return name ? name : die_text(skeleton, DW_AT_GNU_dwo_name);
}

char *split_file_path(Dwarf_Die *skeleton)
{
    const char *name = split_file_name(skeleton), *folder = die_text(skeleton, DW_AT_comp_dir);
    return name && name[0] != '/' && folder ? xasprintf("%s/%s", folder, name) : xstrdup(name);
}

// libdw opens whatever it finds at these paths, and would wait for ever on a FIFO.
static bool is_safe_to_seek_split_file(const struct elf_file *file, Dwarf_Die *skeleton)
{
    char *written = split_file_path(skeleton);
    if (!written)
        return false;
    char *folder = real_folder_of(file->path), *real = realpath(file->path, NULL);
    char *paths[] = {written, xasprintf("%s/%s", folder, written),
                     xasprintf("%s/%s", folder, split_file_name(skeleton)),
                     xasprintf("%s.dwp", real ? real : file->path)};
    bool is_safe = true;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        is_safe &= stat(paths[i], &status) != 0 || S_ISREG(status.st_mode);
        free(paths[i]);
    }
    free(real);
    free(folder);
    return is_safe;
}

enum unit_problem reader_unit_die(struct reader *reader, const struct unit *unit, Dwarf_Die *die)
{
    reader_note_unit(reader, unit);
    if (!dwarf_offdie(reader->main.dwarf, unit->die_offset, die))
        return UNIT_DAMAGED;
    if (!unit->is_skeleton)
        return UNIT_SOUND;
    Dwarf_Die split = {0};
    if (!is_safe_to_seek_split_file(reader->info->image.file, die) ||
        dwarf_cu_info(die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 || !split.cu)
        return UNIT_LACKS_SPLIT_FILE;
    *die = split;
    return UNIT_SOUND;
}

bool reader_scope_die(struct reader *reader, const struct unit *unit,
                      const struct code_scope *scope, Dwarf_Die *die)
{
    Dwarf *dwarf = reader->main.dwarf;
    if (unit->is_skeleton && unit->problem != UNIT_LACKS_SPLIT_FILE) {
        Dwarf_Die skeleton, split = {0};
        if (!dwarf_offdie(dwarf, unit->die_offset, &skeleton) ||
            dwarf_cu_info(skeleton.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 ||
            !split.cu)
            return false;
        dwarf = dwarf_cu_getdwarf(split.cu);
    }
    return dwarf_offdie(dwarf, scope->die_offset, die);
}

// DIEs do not know their parents, so the children of each DIE on the way down are listed once.
static struct slice children_of(struct reader *reader, Dwarf_Die *parent)
{
    uint32_t number = hash_map_number(&reader->family_numbers, (uintptr_t)parent->addr, 0);
    if (number > reader->families.count) {
        size_t first = reader->child_dies.count;
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
            vector_push(&reader->child_dies, child.addr);
        vector_push(&reader->families, (struct slice){first, reader->child_dies.count - first});
    }
    return reader->families.items[number - 1];
}

bool reader_parent(struct reader *reader, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (;;) {
        struct slice family = children_of(reader, parent);
        void **children = reader->child_dies.items;
        size_t after = partition_point(i, family.first, family.first + family.count,
                                       (uintptr_t)children[i] <= (uintptr_t)die->addr);
        if (after == family.first)
            return false;
        if (children[after - 1] == die->addr)
            return true;
        if (!dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), children[after - 1], parent))
            return false;
    }
}

uint64_t die_key(const struct reader *reader, Dwarf_Die *die)
{
    return dwarf_dieoffset(die) << 1 | (dwarf_cu_getdwarf(die->cu) == reader->supplement.dwarf);
}

// libdw looks for the target of DWARF 5's reference to a supplement in the file that refers to it.
static bool follow_into_supplement(Dwarf_Attribute *reference, Dwarf_Die *target)
{
    Dwarf *supplement = dwarf_getalt(dwarf_cu_getdwarf(reference->cu));
    Dwarf_Word offset;
    reference->form = reference->form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    return supplement && dwarf_formudata(reference, &offset) == 0 &&
           dwarf_offdie(supplement, offset, target);
}

bool die_follow(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute reference;
    Dwarf_Die target;
    if (!dwarf_attr(die, attribute, &reference))
        return false;
    if (reference.form == DW_FORM_ref_sup4 || reference.form == DW_FORM_ref_sup8
            ? !follow_into_supplement(&reference, &target)
            : !dwarf_formref_die(&reference, &target))
        return false;
    *die = target;
    return true;
}

// Like dwarf_attr_integrate, but through die_follow.
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *value)
{
    Dwarf_Die holder = *die;
    for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
        if (dwarf_attr(&holder, attribute, value))
            return value;
        if (!die_follow(&holder, DW_AT_abstract_origin) &&
            !die_follow(&holder, DW_AT_specification))
            break;
    }
    return NULL;
}

void die_move_to_origin(Dwarf_Die *die)
{
    for (int hops = 0; hops < MAX_REFERENCE_HOPS && die_follow(die, DW_AT_abstract_origin);)
        hops++;
}

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    const char *text = dwarf_formstring(die_attribute(die, attribute, &value));
    return text && text[0] ? text : NULL;
}

const char *die_linkage_name(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_linkage_name);
    return name ? name : die_text(die, DW_AT_MIPS_linkage_name);
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(die_attribute(die, attribute, &value), &number) == 0 ? number : 0;
}

bool die_add_ranges(const struct debug_info *info, Dwarf_Die *die, struct range_index *index,
                    size_t value)
{
    size_t count = index->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (debug_image_is_live(&info->image, start))
            range_index_add(index, start, end, value);
    return index->ranges.count > count;
}

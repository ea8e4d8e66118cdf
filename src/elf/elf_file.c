#include "elf/elf_file.h"

#include "base/text.h"
#include "elf/decompress.h"
#include "elf/zip.h"

#include <endian.h>
#include <gelf.h>
#include <pthread.h>

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct Elf *elf_image_begin(struct span image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    if (image.size < SELFMAG || memcmp(image.bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    return elf_memory((char *)image.bytes, image.size);
}

const char *string_table_at(struct span table, uint64_t offset)
{
    if (offset >= table.size)
        return NULL;
    const uint8_t *text = table.bytes + offset;
    bool ends = !table.bytes[table.size - 1] || memchr(text, 0, table.size - offset);
    return ends ? (const char *)text : NULL;
}

static struct span part_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->image.size || size > file->image.size - offset)
        return (struct span){0};
    return (struct span){file->image.bytes + offset, size};
}

static void read_build_id(struct elf_file *file, struct span notes, uint64_t alignment)
{
    uint64_t mask = alignment == 8 ? 7 : 3;
    struct cursor cursor = cursor_over(notes, file->is_swapped);
    while (cursor.left && !file->build_id.size) {
        uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, name_size);
        cursor_take(&cursor, (cursor.left - notes.size) & mask);
        const uint8_t *id = cursor_take(&cursor, size);
        if (!cursor.overran && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0)
            file->build_id = build_id_from_bytes(id, size);
        cursor_take(&cursor, (cursor.left - notes.size) & mask);
    }
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count = 0, names_index = 0;
    GElf_Shdr header;
    struct span names = {0};
    if (elf_getshdrnum(elf, &count) != 0)
        return;
    if (elf_getshdrstrndx(elf, &names_index) == 0 &&
        gelf_getshdr(elf_getscn(elf, names_index), &header))
        names = part_of(file, header.sh_offset, header.sh_size);
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        const char *name = string_table_at(names, header.sh_name);
        struct elf_section section = {.name = name ? name : "",
                                      .type = header.sh_type,
                                      .link = header.sh_link,
                                      .info = header.sh_info,
                                      .flags = header.sh_flags,
                                      .offset = header.sh_offset,
                                      .size = header.sh_size,
                                      .alignment = header.sh_addralign,
                                      .address = header.sh_addr};
        if (section.type != SHT_NOBITS && section.type != SHT_NULL) {
            section.content = part_of(file, section.offset, section.size);
            file->is_cut_short |= section.content.size != section.size;
        }
        if (section.type == SHT_NOTE)
            read_build_id(file, section.content, section.alignment);
        vector_push(&file->sections, section);
    }
}

static void read_segments(struct elf_file *file, Elf *elf)
{
    size_t count = 0;
    GElf_Phdr header;
    if (elf_getphdrnum(elf, &count) != 0)
        return;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        if (header.p_type == PT_NOTE)
            read_build_id(file, part_of(file, header.p_offset, header.p_filesz), header.p_align);
        if (header.p_type == PT_LOAD)
            vector_push(&file->segments, (struct elf_segment){
                                             .offset = header.p_offset,
                                             .address = header.p_vaddr,
                                             .file_size = header.p_filesz,
                                             .memory_size = header.p_memsz,
                                             .alignment = header.p_align,
                                             .is_executable = header.p_flags & PF_X,
                                         });
    }
}

static struct error *read_headers(struct elf_file *file)
{
    Elf *elf = elf_image_begin(file->image);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header)) {
        elf_end(elf);
        return error_new("%s: not an ELF file", file->path);
    }
    file->type = header.e_type;
    file->machine = header.e_machine;
    file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    file->is_swapped = (header.e_ident[EI_DATA] == ELFDATA2LSB) != (BYTE_ORDER == LITTLE_ENDIAN);
    read_sections(file, elf);
    read_segments(file, elf);
    file->is_cut_short |= header.e_shoff && file->sections.count < header.e_shnum;
    elf_end(elf);
    return NULL;
}

static struct error *load_image(struct elf_file *file)
{
    if (compression_of(file->image) != COMPRESSION_NONE) {
        size_t size = 0;
        void *bytes = NULL;
        TRY(error_wrap(decompress_file(file->image, &bytes, &size), "%s", file->path));
        free(file->owned_bytes);
        file->owned_bytes = bytes;
        file->image = (struct span){bytes, size};
    }
    return read_headers(file);
}

static struct error *close_on_error(struct elf_file **file, struct error *error)
{
    if (error) {
        elf_file_close(*file);
        *file = NULL;
    }
    return error;
}

static struct error *map_file(struct elf_file **file, const char *path)
{
    *file = xcalloc(1, sizeof **file);
    (*file)->path = xstrdup(path);
    struct error *error = mapped_file_open(&(*file)->mapping, path);
    (*file)->image = (*file)->mapping.content;
    return error;
}

struct error *elf_file_open(struct elf_file **file, const char *path)
{
    struct error *error = map_file(file, path);
    return close_on_error(file, error ? error : load_image(*file));
}

static void narrow_to_member(struct elf_file *file, const char *name, uint64_t offset)
{
    struct span whole = file->image;
    if (whole.size < 2 || memcmp(whole.bytes, "PK", 2) != 0)
        return;
    struct span member = zip_stored_member(whole, name, offset);
    // One that was mapped starts a page, so its headers are aligned as libelf needs them.
    if (member.size && (uintptr_t)member.bytes % sizeof(uint64_t) == 0) {
        file->image = member;
        file->image_offset = (uint64_t)(member.bytes - whole.bytes);
    }
}

struct error *elf_file_open_member(struct elf_file **file, const char *path, const char *name,
                                   uint64_t offset)
{
    struct error *error = map_file(file, path);
    narrow_to_member(*file, name, offset);
    return close_on_error(file, error ? error : load_image(*file));
}

struct error *elf_file_from_memory(struct elf_file **file, const char *name, void *bytes,
                                   size_t size)
{
    *file = xmalloc(sizeof **file);
    **file = (struct elf_file){.path = xstrdup(name), .image = {bytes, size}, .owned_bytes = bytes};
    return close_on_error(file, load_image(*file));
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    vector_deinit(&file->sections);
    vector_deinit(&file->segments);
    mapped_file_close(&file->mapping);
    free(file->owned_bytes);
    free(file->path);
    free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    vector_each (section, &file->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name)
{
    vector_each (section, &file->sections) {
        if (!section->content.size || !(text_starts_with(section->name, ".debug_") ||
                                        text_starts_with(section->name, ".zdebug_")))
            continue;
        const char *rest = strchr(section->name, '_') + 1;
        if (text_starts_with(rest, name) &&
            (!rest[strlen(name)] || strcmp(rest + strlen(name), ".dwo") == 0))
            return section;
    }
    return NULL;
}

const struct elf_section *elf_file_code_section(const struct elf_file *file, uint64_t address)
{
    vector_each (section, &file->sections)
        if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size)
            return section;
    return NULL;
}

struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    vector_each (section, &file->sections) {
        uint64_t offset = address - section->address;
        if ((section->flags & SHF_ALLOC) && offset < section->content.size)
            return (struct span){section->content.bytes + offset, section->content.size - offset};
    }
    return (struct span){0};
}

bool elf_file_has_code(const struct elf_file *file)
{
    vector_each (section, &file->sections)
        if ((section->flags & SHF_EXECINSTR) && section->type == SHT_NOBITS && section->size)
            return false;
    return file->segments.count || elf_file_section(file, ".text");
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_debug_section(file, "info");
}

bool elf_file_has_symtab(const struct elf_file *file)
{
    vector_each (section, &file->sections)
        if (section->type == SHT_SYMTAB && section->content.size)
            return true;
    return false;
}

void elf_file_write_number(const struct elf_file *file, uint8_t *place, size_t size, uint64_t value)
{
    bool is_little_endian = file->is_swapped != (BYTE_ORDER == LITTLE_ENDIAN);
    for (size_t i = 0; i < size; i++)
        place[is_little_endian ? i : size - 1 - i] = (uint8_t)(value >> (8 * i));
}

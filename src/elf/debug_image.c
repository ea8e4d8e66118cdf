#include "elf/debug_image.h"

#include "base/buffer.h"
#include "base/text.h"
#include "elf/relocation.h"

#include <sys/mman.h>

enum {
    COMPRESSED_WITH_ZSTD = 2,  // ELFCOMPRESS_ZSTD, which older headers lack
    POPULATE_FOR_WRITING = 23, // MADV_POPULATE_WRITE, likewise
    SECTION_GAP = 16,          // zeros after each section, which end a string that was cut short
    HUGE_PAGE_SIZE = 2 << 20,
    MAX_COMPRESSION_RATIO = 4096,
};

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = "info",         [DEBUG_LINE] = "line",
    [DEBUG_STR] = "str",           [DEBUG_RNGLISTS] = "rnglists",
    [DEBUG_RANGES] = "ranges",     [DEBUG_ABBREV] = "abbrev",
    [DEBUG_LINE_STR] = "line_str", [DEBUG_STR_OFFSETS] = "str_offsets",
    [DEBUG_ADDR] = "addr",         [DEBUG_ARANGES] = "aranges",
    [DEBUG_FRAME] = "frame",
};

static bool is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || text_starts_with(section->name, ".zdebug_");
}

// Reads what precedes the compressed bytes, and gives the size that they decompress to.
static uint64_t read_compression_header(const struct elf_file *file, struct image_part *part)
{
    struct cursor cursor = cursor_over(part->section->content, file->is_swapped);
    uint64_t size = 0;
    uint32_t type = ELFCOMPRESS_ZLIB;
    if (part->section->flags & SHF_COMPRESSED) {
        type = cursor_u32(&cursor);
        cursor_take(&cursor, file->is_64_bit ? sizeof(uint32_t) : 0);
        size = elf_file_read_word(file, &cursor);
        elf_file_read_word(file, &cursor); // alignment
    } else {
        cursor_take(&cursor, strlen("ZLIB"));
        for (size_t i = 0; i < sizeof size; i++)
            size = size << 8 | cursor_u8(&cursor);
    }
    part->compression = type == COMPRESSED_WITH_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_ZLIB;
    part->stored = (struct span){cursor.next, cursor.left};
    if (type != ELFCOMPRESS_ZLIB && type != COMPRESSED_WITH_ZSTD)
        part->problem = "is compressed in an unknown way";
    else if (size / MAX_COMPRESSION_RATIO > cursor.left)
        part->problem = "claims to be compressed beyond the limit of 4096 to 1";
    return part->problem ? 0 : size;
}

// Whether libdw can be given the file itself. With compressed sections it would inflate them all,
// and libelf would write to the read-only mapping. It also overruns a string table without a NUL.
static bool is_usable_in_place(const struct debug_image *image)
{
    vector_each (section, &image->file->sections)
        if (is_compressed(section))
            return false;
    struct span tables[] = {image->parts[DEBUG_STR].stored, image->parts[DEBUG_LINE_STR].stored};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].size && tables[i].bytes[tables[i].size - 1])
            return false;
    return image->file->type != ET_REL && image->parts[DEBUG_INFO].section;
}

struct header_writer {
    const struct elf_file *file;
    uint8_t *next;
};

static void put(struct header_writer *writer, size_t size, uint64_t value)
{
    elf_file_write_number(writer->file, writer->next, size, value);
    writer->next += size;
}

static void put_word(struct header_writer *writer, uint64_t value)
{
    put(writer, writer->file->is_64_bit ? 8 : 4, value);
}

static void put_section_header(struct header_writer *writer, size_t name, uint32_t type,
                               size_t offset, size_t size)
{
    put(writer, 4, name);
    put(writer, 4, type);
    put_word(writer, 0); // flags
    put_word(writer, 0); // address
    put_word(writer, offset);
    put_word(writer, size);
    put(writer, 8, 0);   // link and info
    put_word(writer, 1); // alignment
    put_word(writer, 0); // entry size
}

static void put_file_header(struct header_writer *writer, size_t section_count)
{
    const struct elf_file *file = writer->file;
    size_t size = file->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    memcpy(writer->next, file->image.bytes, EI_NIDENT);
    writer->next += EI_NIDENT;
    put(writer, 2, ET_DYN);
    put(writer, 2, file->machine);
    put(writer, 4, EV_CURRENT);
    put_word(writer, 0);    // entry
    put_word(writer, 0);    // program headers
    put_word(writer, size); // section headers
    put(writer, 4, 0);      // flags
    put(writer, 2, size);
    put(writer, 4, 0); // size and count of program headers
    put(writer, 2, file->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    put(writer, 2, section_count);
    put(writer, 2, section_count - 1); // the names
}

static void write_headers(struct debug_image *image)
{
    uint8_t *start = (uint8_t *)image->image.bytes;
    struct header_writer writer = {image->file, start};
    SCOPED(buffer_deinit) struct buffer names = {0};
    buffer_append_char(&names, '\0');
    put_file_header(&writer, DEBUG_SECTION_COUNT + 2);
    put_section_header(&writer, 0, SHT_NULL, 0, 0);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct span content = image->parts[i].content;
        // libdw refuses a file that has only strings, so such a one gets a few zeros of lines.
        if (i == DEBUG_LINE && !content.size && !image->parts[DEBUG_INFO].section)
            content = (struct span){start + DEBUG_IMAGE_HEADERS_SIZE - SECTION_GAP, SECTION_GAP};
        put_section_header(&writer, content.size ? names.size : 0, SHT_PROGBITS,
                           (size_t)(content.bytes - start), content.size);
        buffer_printf(&names, ".debug_%s%c", section_names[i], '\0');
    }
    put_section_header(&writer, 0, SHT_STRTAB, DEBUG_IMAGE_HEADERS_SIZE / 2, names.size);
    memcpy(start + DEBUG_IMAGE_HEADERS_SIZE / 2, names.bytes, names.size);
}

static size_t room_for(size_t size)
{
    return (size + 2 * SECTION_GAP) / SECTION_GAP * SECTION_GAP;
}

static void allocate_image(struct debug_image *image)
{
    size_t size = DEBUG_IMAGE_HEADERS_SIZE;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        size += room_for(image->parts[i].content.size);
    uint8_t *start = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        memory_exhausted();
    image->allocation = (struct span){start, size + HUGE_PAGE_SIZE};
    // Faulting small pages in would take half as long again as inflating into them.
    start += -(uintptr_t)start % HUGE_PAGE_SIZE;
    madvise(start, size, MADV_HUGEPAGE);
    image->image = (struct span){start, size};
    start += DEBUG_IMAGE_HEADERS_SIZE;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        image->parts[i].content.bytes = start;
        start += room_for(image->parts[i].content.size);
    }
}

void debug_image_plan(struct debug_image *image, const struct elf_file *file,
                      enum debug_purpose purpose, bool must_copy)
{
    *image = (struct debug_image){.file = file, .image = file->image};
    vector_each (section, &file->sections)
        if (section->flags & SHF_EXECINSTR)
            range_index_add(&image->code, section->address, section->address + section->size, 0);
    range_index_finish(&image->code);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct image_part *part = &image->parts[i];
        if ((i == DEBUG_FRAME) == (purpose == FOR_UNWINDING))
            part->section = elf_file_debug_section(file, section_names[i]);
        if (!part->section)
            continue;
        part->content = part->stored = part->section->content;
        if (is_compressed(part->section))
            part->content.size = read_compression_header(file, part);
    }
    if (must_copy || !is_usable_in_place(image)) {
        allocate_image(image);
        write_headers(image);
    }
}

void debug_image_adopt(struct debug_image *image, const uint8_t *filled)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        image->parts[i].content.bytes =
            filled + (image->parts[i].content.bytes - image->image.bytes);
    image->image.bytes = filled;
    munmap((void *)image->allocation.bytes, image->allocation.size);
    image->allocation = (struct span){0};
}

void debug_image_fill(struct debug_image *image, enum debug_section section)
{
    struct image_part *part = &image->parts[section];
    if (!image->allocation.size || !part->content.size)
        return;
    uint8_t *content = (uint8_t *)part->content.bytes;
    if (part->compression == COMPRESSION_NONE)
        memcpy(content, part->stored.bytes, part->stored.size);
    else if (!decompress_exactly(part->compression, part->stored, content, part->content.size))
        part->problem = "is damaged";
    if (!image->file->owned_bytes)
        mapped_file_release(&image->file->mapping,
                            image->file->image_offset + part->section->offset, part->section->size);
    if (image->file->type == ET_REL && !part->problem)
        relocate_debug_section(image->file, part->section, content, part->content.size);
}

void debug_image_prefault(const struct debug_image *image, enum debug_section section)
{
    struct span content = image->parts[section].content;
    // A page at a time, since each call keeps the other threads from mapping memory.
    for (size_t at = HUGE_PAGE_SIZE - (uintptr_t)content.bytes % HUGE_PAGE_SIZE;
         image->allocation.size && at + HUGE_PAGE_SIZE <= content.size; at += HUGE_PAGE_SIZE)
        madvise((void *)(content.bytes + at), HUGE_PAGE_SIZE, POPULATE_FOR_WRITING);
}

struct error *debug_image_check(const struct debug_image *image)
{
    for (const struct image_part *part = image->parts; part < image->parts + DEBUG_SECTION_COUNT;
         part++)
        if (part->problem)
            return error_new("%s: %s %s", image->file->path, part->section->name, part->problem);
    return NULL;
}

void debug_image_deinit(struct debug_image *image)
{
    if (image->allocation.size)
        munmap((void *)image->allocation.bytes, image->allocation.size);
    range_index_deinit(&image->code);
    *image = (struct debug_image){0};
}

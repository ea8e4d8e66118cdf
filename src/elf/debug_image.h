// The DWARF sections of a file as an ELF image in memory that libdw can read at once: inflated,
// relocated, and without those that are not needed. Several libdw handles can share it.
#pragma once

#include "base/range_index.h"
#include "elf/decompress.h"
#include "elf/elf_file.h"

enum {
    DEBUG_IMAGE_HEADERS_SIZE = 4096, // the ELF header, the section headers and their names
};

enum debug_section {
    DEBUG_INFO, // the largest comes first
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_RNGLISTS,
    DEBUG_RANGES,
    DEBUG_ABBREV,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_ARANGES,
    DEBUG_FRAME,
    DEBUG_SECTION_COUNT,
};

enum debug_purpose {
    FOR_LINES,
    FOR_UNWINDING,
};

struct image_part {
    const struct elf_section *section; // NULL if it is absent or not needed
    enum compression compression;
    struct span stored;
    struct span content; // ready once it has been filled
    const char *problem; // why its content is lost
};

// Zero-initialised is empty.
struct debug_image {
    const struct elf_file *file;
    struct span image;
    struct span allocation;  // empty if the file itself serves, or an adopted copy
    struct range_index code; // the sections of machine code
    struct image_part parts[DEBUG_SECTION_COUNT];
};

// Lays the image out. With `must_copy` libdw sees nothing else of the file, whatever its form.
void debug_image_plan(struct debug_image *image, const struct elf_file *file,
                      enum debug_purpose purpose, bool must_copy);
// Takes a filled copy of an image that has an allocation in its place. The copy must outlive it.
void debug_image_adopt(struct debug_image *image, const uint8_t *filled);
// Must be called for each section before the image is read. Sections may be filled at once.
void debug_image_fill(struct debug_image *image, enum debug_section section);
// Optional. On another thread, it spares the filling of a large section its page faults.
void debug_image_prefault(const struct debug_image *image, enum debug_section section);
// Whether every section could be filled.
MUST_CHECK struct error *debug_image_check(const struct debug_image *image);
void debug_image_deinit(struct debug_image *image);

// Linkers leave in the DWARF of the code that they drop, at addresses such as 0 that hold none.
static inline bool debug_image_is_live(const struct debug_image *image, uint64_t address)
{
    return range_index_find(&image->code, address);
}

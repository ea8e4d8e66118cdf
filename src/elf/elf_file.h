// An ELF file of any class, byte order and architecture, with its headers read and checked once.
// It does not change afterwards, so any thread may read it.
#pragma once

#include "base/mapped_file.h"
#include "base/vector.h"
#include "elf/build_id.h"

#include <elf.h>

struct elf_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, offset, size, alignment;
    // In a relocatable file, whoever opened it places the allocated sections by setting this. The
    // symbols and the DWARF that are read afterwards follow.
    uint64_t address;
    struct span content; // as stored; empty for NOBITS, and for what lies outside the file
};

// A PT_LOAD.
struct elf_segment {
    uint64_t offset, address, file_size, memory_size, alignment;
    bool is_executable;
};

struct elf_file {
    char *path;
    struct span image;
    struct mapped_file mapping; // has the file's status; zero for an image from memory
    uint64_t image_offset;      // where the image starts in a zip file
    void *owned_bytes;
    uint16_t type, machine; // ET_*, EM_*
    bool is_64_bit, is_swapped;
    bool is_cut_short; // its headers describe more than there is
    struct build_id build_id;
    VECTOR(struct elf_section) sections; // by ELF index, so the first is empty
    VECTOR(struct elf_segment) segments;
};

// Opens only regular files. One that xz, zstd or gzip compressed, like a kernel module, is
// decompressed.
MUST_CHECK struct error *elf_file_open(struct elf_file **file, const char *path);
// The same, but of a zip file it opens the member with this name or, if `name` is NULL, the one
// around `offset`.
MUST_CHECK struct error *elf_file_open_member(struct elf_file **file, const char *path,
                                              const char *name, uint64_t offset);
// Takes over `bytes`, which come from malloc, even on failure. `name` becomes the path.
MUST_CHECK struct error *elf_file_from_memory(struct elf_file **file, const char *name, void *bytes,
                                              size_t size);
void elf_file_close(struct elf_file *file); // takes NULL too

// A libelf handle of the caller's own over an image, to be ended with elf_end. NULL if it is no
// ELF.
struct Elf *elf_image_begin(struct span image);

// The first of that name, or NULL.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
// Such as "info" for .debug_info, also as .zdebug_info or .debug_info.dwo. NULL if absent or empty.
const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *name);

// The section of machine code around `address`, or NULL.
const struct elf_section *elf_file_code_section(const struct elf_file *file, uint64_t address);
// The file's bytes from `address` to the end of the section there; empty if there are none.
struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address);
// The string at `offset` of a string table; NULL if it does not end inside the table.
const char *string_table_at(struct span table, uint64_t offset);

// False for a separate debug file, whose code was left out.
bool elf_file_has_code(const struct elf_file *file);
bool elf_file_has_dwarf(const struct elf_file *file);
bool elf_file_has_symtab(const struct elf_file *file);

// A number as wide as the file's addresses.
static inline uint64_t elf_file_read_word(const struct elf_file *file, struct cursor *cursor)
{
    return file->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

// Stores the low `size` bytes of `value` in the file's byte order.
void elf_file_write_number(const struct elf_file *file, uint8_t *place, size_t size,
                           uint64_t value);

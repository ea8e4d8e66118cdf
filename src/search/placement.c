#include "search/placement.h"

#include "elf/zip.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
};

bool segment_address(const struct elf_segment *segment, uint64_t file_offset, uint64_t *address)
{
    if (file_offset - segment->offset >= segment->file_size)
        return false;
    *address = file_offset - segment->offset + segment->address;
    return true;
}

bool address_of_offset(const struct elf_file *runtime, uint64_t file_offset, uint64_t *address)
{
    vector_each (segment, &runtime->segments)
        if (segment_address(segment, file_offset, address))
            return true;
    // The objects of `perf inject --jit` have no program headers, or too short a one.
    vector_each (section, &runtime->sections) {
        if ((section->flags & SHF_ALLOC) && file_offset - section->offset < section->content.size) {
            *address = file_offset - section->offset + section->address;
            return true;
        }
    }
    return false;
}

// A recording does not tell its page size.
static uint64_t largest_page(const struct elf_file *file)
{
    return file->machine == EM_X86_64 || file->machine == EM_386 ? SMALLEST_PAGE : LARGEST_PAGE;
}

static uint64_t size_in_pages(uint64_t start, uint64_t end, uint64_t page)
{
    return ((end + page - 1) & ~(page - 1)) - (start & ~(page - 1));
}

// Loaders first map the whole extent of the file with the first segment's permissions.
static uint64_t whole_extent(const struct elf_file *file, uint64_t page)
{
    const struct elf_segment *first = file->segments.items;
    const struct elf_segment *last = first + file->segments.count - 1;
    return size_in_pages(first->address, last->address + last->memory_size, page);
}

static bool has_mapped_size(const struct elf_file *file, const struct elf_segment *segment,
                            const struct dso_identity *identity, uint64_t page)
{
    if (!segment->is_executable || identity->map_offset % page)
        return false;
    uint64_t end = segment->address + segment->memory_size;
    if (identity->map_size == size_in_pages(segment->address, end, page))
        return true;
    return segment == file->segments.items && identity->map_size == whole_extent(file, page);
}

bool mapping_fits_exactly(const struct elf_file *runtime, const struct dso_identity *identity)
{
    for (uint64_t page = SMALLEST_PAGE; page <= largest_page(runtime); page *= 4)
        vector_each (segment, &runtime->segments)
            if (has_mapped_size(runtime, segment, identity, page) &&
                identity->map_offset == (segment->offset & ~(page - 1)))
                return true;
    return false;
}

bool mapping_is_possible(const struct elf_file *runtime, const struct dso_identity *identity)
{
    if (!runtime->segments.count)
        return identity->map_offset < runtime->image.size;
    uint64_t page = largest_page(runtime), end = identity->map_offset + identity->map_size;
    if (end > MAX_OF(whole_extent(runtime, page), size_in_pages(0, runtime->image.size, page)))
        return false;
    vector_each (segment, &runtime->segments)
        if (segment->is_executable && segment->offset < end &&
            identity->map_offset < size_in_pages(0, segment->offset + segment->file_size, page))
            return true;
    return false;
}

// A program that is not position-independent runs at its ELF addresses, whatever its offsets are.
static bool place_by_address(const struct elf_file *file, const struct dso_identity *identity,
                             struct elf_segment *placed)
{
    uint64_t start = identity->map_address;
    vector_each (segment, &file->segments) {
        if (file->type == ET_EXEC && start && segment->is_executable &&
            segment->address < start + identity->map_size &&
            start < segment->address + segment->memory_size) {
            *placed = *segment;
            placed->offset = identity->map_offset + segment->address - start;
            placed->file_size = segment->memory_size;
            return true;
        }
    }
    return false;
}

static bool place_by_size(const struct elf_file *file, const struct dso_identity *identity,
                          struct elf_segment *placed)
{
    bool is_placed = false;
    for (uint64_t page = SMALLEST_PAGE; page <= largest_page(file); page *= 4) {
        vector_each (segment, &file->segments) {
            // The first segment starts the file, unless that lies in an archive.
            bool is_first = segment == file->segments.items;
            if (!has_mapped_size(file, segment, identity, page) ||
                (is_first && identity->map_offset && !path_is_zip_file(identity->path)))
                continue;
            uint64_t offset = identity->map_offset + segment->address % page;
            if (is_placed && (placed->offset != offset || placed->address != segment->address))
                return false;
            *placed = *segment;
            placed->offset = offset;
            placed->file_size = segment->memory_size;
            is_placed = true;
        }
    }
    return is_placed;
}

bool place_by_mapping(const struct elf_file *debug, const struct dso_identity *identity,
                      struct elf_segment *placed)
{
    return place_by_address(debug, identity, placed) || place_by_size(debug, identity, placed);
}

// mprotect splits a mapping, so the recorded one may be any part of a segment.
static bool is_part_of_code(const struct elf_file *runtime, const struct dso_identity *identity)
{
    uint64_t page = largest_page(runtime);
    vector_each (segment, &runtime->segments)
        if (segment->is_executable && identity->map_offset >= (segment->offset & ~(page - 1)) &&
            identity->map_offset + identity->map_size <=
                size_in_pages(0, segment->offset + segment->file_size, page))
            return true;
    return false;
}

bool place_moved_code(const struct elf_file *runtime, const struct dso_identity *identity,
                      struct elf_segment *placed)
{
    uint64_t address;
    if (place_by_address(runtime, identity, placed))
        return !address_of_offset(runtime, placed->offset, &address) || address != placed->address;
    bool is_in_place = !identity->map_offset ||
                       (is_part_of_code(runtime, identity) && !path_is_zip_file(identity->path));
    return !is_in_place && place_by_size(runtime, identity, placed);
}

bool mapping_suits(const struct elf_file *runtime, const struct dso_identity *identity)
{
    struct elf_segment placed;
    bool says_nothing = !identity->map_offset || identity->map_offset % SMALLEST_PAGE ||
                        !runtime->segments.count || runtime->image_offset;
    return says_nothing || mapping_fits_exactly(runtime, identity) ||
           place_moved_code(runtime, identity, &placed);
}

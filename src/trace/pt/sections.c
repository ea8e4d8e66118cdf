#include "trace/pt/sections.h"

#include "base/temporary_file.h"

#include <intel-pt.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SMALLEST_SECTION = 4096,
    MOST_SECTIONS = 256, // each keeps a file open
    // libipt forgets what it has learnt of a section once that falls out of its cache.
    CACHE_LIMIT = 1 << 30,
};

static int copy_to_file(struct span bytes)
{
    int descriptor = memfd_create("traced code", MFD_CLOEXEC);
    struct error *error = descriptor < 0 ? NULL : temporary_file_write(descriptor, 0, bytes);
    if (!error)
        return descriptor;
    error_free(error);
    close(descriptor);
    return -1;
}

void code_sections_add(struct code_sections *sections, struct pt_image *image,
                       struct code_region region)
{
    if (region.bytes.size < SMALLEST_SECTION)
        return;
    if (!sections->cache) {
        if (!(sections->cache = pt_iscache_alloc(NULL)))
            memory_exhausted();
        pt_iscache_set_limit(sections->cache, CACHE_LIMIT);
    }
    uint32_t number = hash_map_number(&sections->numbers, (uintptr_t)region.bytes.bytes,
                                      (uint32_t)region.bytes.size);
    if (number > sections->descriptors.count)
        vector_push(&sections->descriptors,
                    number <= MOST_SECTIONS ? copy_to_file(region.bytes) : -1);
    int descriptor = sections->descriptors.items[number - 1];
    if (descriptor < 0)
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int id = pt_iscache_add_file(sections->cache, path, 0, region.bytes.size, region.address);
    if (id > 0)
        pt_image_add_cached(image, sections->cache, id, NULL);
}

void code_sections_deinit(struct code_sections *sections)
{
    pt_iscache_free(sections->cache);
    vector_each (descriptor, &sections->descriptors)
        if (*descriptor >= 0)
            close(*descriptor);
    vector_deinit(&sections->descriptors);
    hash_map_deinit(&sections->numbers);
    *sections = (struct code_sections){0};
}

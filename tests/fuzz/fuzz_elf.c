// Takes the input for a binary or a debug file, and names addresses all over its code. Also takes
// it for a zip file.
#include "elf/debug_image.h"
#include "elf/zip.h"
#include "search/placement.h"
#include "symbolize/elf_resolver.h"
#include "symbolize/work_pool.h"

enum {
    PROBES_PER_SECTION = 24,
    MAX_PROBES = 200,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_frames(const struct workspace *workspace)
{
    vector_each (frame, &workspace->frames) {
        const char *texts[] = {frame->name, frame->linkage_name, frame->file};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (texts[i] && strlen(texts[i]) > INT32_MAX)
                abort();
        if (frame->line && !frame->file)
            abort();
    }
}

static void probe_code(struct elf_resolver *resolver, const struct elf_file *file)
{
    SCOPED(workspace_deinit) struct workspace workspace = {0};
    size_t probes = 0;
    vector_each (section, &file->sections) {
        for (uint64_t i = 0;
             (section->flags & SHF_EXECINSTR) && i < PROBES_PER_SECTION && probes < MAX_PROBES;
             i++, probes++) {
            uint64_t step = section->size * i / PROBES_PER_SECTION, address;
            if (!address_of_offset(file, section->offset + step, &address))
                address = section->address + step;
            workspace.frames.count = 0;
            elf_resolver_resolve(resolver, &workspace, address);
            check_frames(&workspace);
        }
    }
}

static void examine(const struct elf_file *file)
{
    struct search_options search = {0};
    struct dso_identity identity = {.path = "input", .map_offset = 0x1000, .map_size = 0x1000};
    struct dso_query query = {finder_new(&search), &search, &(struct dso_origin){0}, &identity};
    struct elf_segment placed;
    mapping_fits_exactly(file, &identity);
    mapping_is_possible(file, &identity);
    place_by_mapping(file, &identity, &placed);
    identity.map_address = 0x1000;
    place_moved_code(file, &identity, &placed);

    SCOPED(debug_image_deinit) struct debug_image frames;
    debug_image_plan(&frames, file, FOR_UNWINDING, true);
    debug_image_fill(&frames, DEBUG_FRAME);

    static struct work_pool *pool;
    pool = pool ? pool : work_pool_new(1);
    struct elf_resolver *resolver = elf_resolver_new(&query, file, NULL, pool);
    probe_code(resolver, file);
    elf_resolver_report(resolver);
    elf_resolver_free(resolver);
    finder_free(query.finder);
}

static void check_member(struct span archive, const char *name, uint64_t offset)
{
    struct span member = zip_stored_member(archive, name, offset);
    if (member.size &&
        (member.bytes < archive.bytes || member.bytes + member.size > archive.bytes + archive.size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_member((struct span){data, size}, "library", 0);
    check_member((struct span){data, size}, NULL, size / 2);
    struct elf_file *file = NULL;
    if (size)
        error_free(elf_file_from_memory(&file, "input", memcpy(xmalloc(size), data, size), size));
    if (file)
        examine(file);
    elf_file_close(file);
    return 0;
}

#include "import/traces/pt/kernel_code.h"

void kernel_code_init(struct kernel_code *code, const struct dso_origin *origin)
{
    *code = (struct kernel_code){.origin = origin};
}

static void open_kcore(struct kernel_code *code)
{
    code->has_sought = true;
    if (!code->origin->kcore_dir)
        return;
    char *path = xasprintf("%s/kcore", code->origin->kcore_dir);
    struct error *error = elf_file_open(&code->kcore, path);
    if (error)
        code->kcore = NULL;
    else
        code->patched = xcalloc(code->kcore->segments.count + 1, sizeof *code->patched);
    error_free(error);
    free(path);
}

// NULL if no segment that is whole in the file holds the address.
static const struct elf_segment *segment_at(struct kernel_code *code, uint64_t address)
{
    if (!code->has_sought)
        open_kcore(code);
    if (!code->kcore)
        return NULL;
    size_t size = code->kcore->image.size;
    vector_each (segment, &code->kcore->segments)
        if (address - segment->address < segment->file_size && segment->offset <= size &&
            segment->file_size <= size - segment->offset)
            return segment;
    return NULL;
}

bool kernel_code_find(struct kernel_code *code, uint64_t address, struct code_region *region)
{
    const struct elf_segment *segment = segment_at(code, address);
    if (!segment)
        return false;
    const uint8_t *bytes = code->patched[segment - code->kcore->segments.items];
    if (!bytes)
        bytes = code->kcore->image.bytes + segment->offset;
    uint64_t start = (address - segment->address) / LARGEST_CODE_REGION * LARGEST_CODE_REGION;
    *region = (struct code_region){
        segment->address + start,
        {bytes + start, (size_t)MIN_OF(segment->file_size - start, LARGEST_CODE_REGION)}};
    return true;
}

bool kernel_code_poke(struct kernel_code *code, const struct text_poke_record *poke)
{
    const struct elf_segment *segment = segment_at(code, poke->address);
    if (!segment || !poke->bytes.size)
        return false;
    uint8_t **copy = &code->patched[segment - code->kcore->segments.items];
    size_t size = (size_t)segment->file_size, offset = (size_t)(poke->address - segment->address);
    if (!*copy)
        *copy = memcpy(xmalloc(size), code->kcore->image.bytes + segment->offset, size);
    memcpy(*copy + offset, poke->bytes.bytes, MIN_OF(poke->bytes.size, size - offset));
    return true;
}

void kernel_code_deinit(struct kernel_code *code)
{
    for (size_t i = 0; code->kcore && i < code->kcore->segments.count; i++)
        free(code->patched[i]);
    free(code->patched);
    elf_file_close(code->kcore);
}

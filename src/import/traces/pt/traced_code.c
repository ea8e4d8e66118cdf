#include "import/traces/pt/traced_code.h"

#include "base/text.h"
#include "import/stacks/user_code.h"
#include "machine/mappings.h"

#include <elf.h>

enum {
    PAGE_BYTES = 4096,
    SHORTEST_LONG_BRANCH = 6, // a conditional branch with a 32-bit distance
};

static const struct mapping *mapping_at(const struct traced_code *code, uint64_t address)
{
    return machine_find_code(code->map->machine, code->process, MODE_USER, address);
}

// Empty if the file that ran was not found.
static struct span file_at(struct traced_code *code, struct location location)
{
    struct binary *binary =
        location.dso_id ? user_code_at(code->map->locations, &location).binary : NULL;
    return binary ? binary_runtime_image(binary) : (struct span){0};
}

// A later mapping can cover part of an earlier one, so the region is grown page by page, as long as
// the same mapping is visible.
static bool find_user_code(struct traced_code *code, uint64_t address, struct code_region *region)
{
    const struct mapping *mapping = mapping_at(code, address);
    struct location location = code_map_place(code->map, code->process, MODE_USER, address);
    struct span file = mapping ? file_at(code, location) : (struct span){0};
    if (location.offset >= file.size)
        return false;
    uint64_t into_mapping = address - mapping->start;
    uint64_t room_before = MIN_OF(into_mapping % LARGEST_CODE_REGION, location.offset);
    uint64_t room_after = MIN_OF(MIN_OF(mapping->size - into_mapping, file.size - location.offset),
                                 LARGEST_CODE_REGION - room_before);
    uint64_t before = address % PAGE_BYTES, after = PAGE_BYTES - before;
    while (before < room_before && mapping_at(code, address - before - 1) == mapping)
        before += PAGE_BYTES;
    while (after < room_after && mapping_at(code, address + after) == mapping)
        after += PAGE_BYTES;
    before = MIN_OF(before, room_before);
    *region = (struct code_region){
        address - before,
        {file.bytes + location.offset - before, (size_t)(before + MIN_OF(after, room_after))}};
    return true;
}

static bool find_code(void *context, uint64_t address, struct code_region *region)
{
    struct traced_code *code = context;
    if (traced_mode(address) == MODE_KERNEL)
        return kernel_code_find(&code->kernel, address, region);
    if (!code->process)
        return false;
    // Each new block asks, and most lie in the same region as the one before.
    struct code_region *last = &code->last_region;
    if (code->last_generation != code->process->generation ||
        address - last->address >= last->bytes.size) {
        if (!find_user_code(code, address, last))
            return false;
        code->last_generation = code->process->generation;
    }
    *region = *last;
    return true;
}

struct code_source traced_code_source(struct traced_code *code)
{
    return (struct code_source){code, find_code};
}

void traced_code_init(struct traced_code *code, struct code_map *map)
{
    memset(code, 0, sizeof *code);
    code->map = map;
    kernel_code_init(&code->kernel, map->locations->origin);
    code->reader = instruction_reader_new(traced_code_source(code));
}

static uint32_t place_of(struct traced_code *code, struct location location)
{
    uint32_t space = location.dso_id ? location.dso_id + MODE_COUNT : location.mode;
    uint32_t id = hash_map_number(&code->place_ids, location.offset, space);
    if (id > code->places.count)
        vector_push(&code->places, (struct place){.location = location});
    return id;
}

uint32_t traced_code_place(struct traced_code *code, uint64_t address)
{
    return place_of(code, code_map_place(code->map, code->process, traced_mode(address), address));
}

uint32_t traced_code_location_id(struct traced_code *code, uint32_t id)
{
    struct place *place = &code->places.items[id - 1];
    if (!place->location_id)
        place->location_id = locations_intern(code->map->locations, place->location);
    return place->location_id;
}

static const char *symbol_of(const struct lookup *lookup)
{
    const struct resolution *result = &lookup->result;
    if (!result->frame_count)
        return NULL;
    const struct source_frame *outermost = &result->frames[result->frame_count - 1];
    return outermost->linkage_name ? outermost->linkage_name : outermost->name;
}

// A function begins where the byte before belongs to another. Its cold part is the same function.
static struct place_facts look_up_facts(struct traced_code *code, struct location location)
{
    struct locations *locations = code->map->locations;
    struct dso_symbols *symbols = locations_dso_symbols(locations, location.dso_id);
    struct lookup lookups[] = {{.symbols = symbols, .file_offset = location.offset},
                               {.symbols = symbols, .file_offset = location.offset - 1}};
    symbolizer_resolve(locations->symbolizer, lookups, location.offset ? 2 : 1);
    struct place_facts facts = {.binary = location.dso_id};
    const char *symbol = symbol_of(&lookups[0]);
    if (!symbol)
        return facts;
    const char *cold_mark = strstr(symbol, ".cold");
    char *key = xasprintf("%u %.*s", location.dso_id,
                          (int)(cold_mark ? (size_t)(cold_mark - symbol) : strlen(symbol)), symbol);
    facts.function = intern_text(&code->functions, key);
    free(key);
    facts.is_entry = !cold_mark && !text_equal(symbol, symbol_of(&lookups[1]));
    facts.role = function_role_of(symbol);
    return facts;
}

struct place_facts traced_code_facts(struct traced_code *code, uint32_t id)
{
    struct place *place = &code->places.items[id - 1];
    if (UNLIKELY(!place->has_facts)) {
        place->facts = look_up_facts(code, place->location);
        place->has_facts = true;
    }
    return place->facts;
}

static uint32_t add_block(struct traced_code *code, uint64_t address,
                          const struct decoded_instruction *instructions, uint16_t count)
{
    struct decoded_instruction last = instructions[count - 1];
    struct code_block block = {
        .first_instruction = (uint32_t)code->instructions.count,
        .count = count,
        .branch = last.branch,
        .can_leave_function = last.branch == BRANCH_CONDITIONAL ? last.size >= SHORTEST_LONG_BRANCH
                                                                : last.branch != BRANCH_NONE,
    };
    for (size_t i = 0; i < count; i++) {

        block.last_place = traced_code_place(code, address + block.size);
        vector_push(&code->instructions, (struct block_instruction){block.last_place, block.size});
        block.size += instructions[i].size;
    }
    block.first_place = code->instructions.items[block.first_instruction].place;
    vector_push(&code->blocks, block);
    return (uint32_t)code->blocks.count;
}

uint32_t traced_code_find_block(struct traced_code *code, uint64_t address, unsigned bits,
                                uint16_t count)
{
    uint32_t place = traced_code_place(code, address);
    uint32_t id = hash_map_get(&code->block_ids, place, count);
    if (id)
        return id;
    struct decoded_instruction *instructions = xcalloc(count, sizeof *instructions);
    if (instruction_reader_read(code->reader, address, bits, instructions, count))
        id = *hash_map_at(&code->block_ids, place, count) =
            add_block(code, address, instructions, count);
    free(instructions);
    return id;
}

bool traced_code_poke(struct traced_code *code, const struct text_poke_record *poke)
{
    if (!kernel_code_poke(&code->kernel, poke))
        return false;
    hash_map_deinit(&code->block_ids);
    code->block_ids = (struct hash_map){0};
    memset(code->cache, 0, sizeof code->cache);
    return true;
}

enum missing_code traced_code_why_missing(struct traced_code *code, uint64_t address,
                                          const struct dso **dso)
{
    if (traced_mode(address) == MODE_KERNEL)
        return MISSING_KERNEL;
    const struct mapping *mapping = mapping_at(code, address);
    if (!mapping)
        return MISSING_MAPPING;
    *dso = mapping->dso;
    return mapping->is_anonymous ? MISSING_JIT : MISSING_FILE;
}

bool traced_code_follows_system_call(struct traced_code *code, uint64_t address)
{
    static const uint8_t system_call[] = {0x0f, 0x05};
    struct code_region region;
    uint64_t start = address - sizeof system_call;
    return traced_mode(address) == MODE_USER && find_code(code, start, &region) &&
           address - region.address <= region.bytes.size &&
           !memcmp(region.bytes.bytes + (start - region.address), system_call, sizeof system_call);
}

bool traced_code_is_program_entry(struct traced_code *code, uint64_t address)
{
    struct location location = code_map_place(code->map, code->process, MODE_USER, address);
    struct span file = file_at(code, location);
    if (file.size < sizeof(Elf64_Ehdr))
        return false;
    struct cursor header = cursor_over(file, false);
    cursor_take(&header, offsetof(Elf64_Ehdr, e_entry));
    uint64_t entry = file.bytes[EI_CLASS] == ELFCLASS64 ? cursor_u64(&header) : cursor_u32(&header);
    uint64_t elf_address;
    return binary_address(user_code_at(code->map->locations, &location).binary, location.offset,
                          &elf_address) &&
           elf_address == entry;
}

void traced_code_deinit(struct traced_code *code)
{
    kernel_code_deinit(&code->kernel);
    instruction_reader_free(code->reader);
    vector_deinit(&code->places);
    vector_deinit(&code->blocks);
    vector_deinit(&code->instructions);
    hash_map_deinit(&code->place_ids);
    hash_map_deinit(&code->block_ids);
    interner_deinit(&code->functions);
}

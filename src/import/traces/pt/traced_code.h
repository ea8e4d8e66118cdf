// The code that an Intel PT trace runs through: its bytes, instructions and functions.
//
// A place is an instruction in a binary. It becomes one of the profile's locations only once a row
// refers to it, so that code which the filters drop leaves nothing behind.
#pragma once

#include "import/stacks/code_map.h"
#include "import/traces/pt/kernel_code.h"
#include "trace/calls/call_stack.h"
#include "trace/pt/instructions.h"

struct place {
    struct location location;
    uint32_t location_id; // 0 until it is needed
    bool has_facts;
    struct place_facts facts;
};

// Instructions that follow each other, of which only the last can branch.
struct code_block {
    uint32_t first_instruction; // its index in `instructions`
    uint32_t first_place, last_place;
    uint32_t size; // in bytes
    uint16_t count;
    enum branch_kind branch;
    bool can_leave_function; // false for no branch, and for a short conditional one
};

struct block_instruction {
    uint32_t place, offset;
};

struct block_cache_entry {
    uint64_t address;
    uint32_t generation, id;
    struct code_block block;
};

enum {
    BLOCK_CACHE_BITS = 14
};

enum missing_code {
    MISSING_FILE,
    MISSING_KERNEL,
    MISSING_JIT,
    MISSING_MAPPING,
    MISSING_CODE_COUNT,
};

struct traced_code {
    struct code_map *map;
    struct process *process; // whose code is asked for; the owner sets it, and it may be NULL
    struct kernel_code kernel;
    struct code_region last_region; // of user code
    uint32_t last_generation;
    struct instruction_reader *reader;

    VECTOR(struct place) places;      // place `id` is item `id - 1`
    VECTOR(struct code_block) blocks; // likewise
    VECTOR(struct block_instruction) instructions;
    struct hash_map place_ids, block_ids;
    struct interner functions;
    struct block_cache_entry cache[1 << BLOCK_CACHE_BITS];
};

// `code` must not move afterwards.
void traced_code_init(struct traced_code *code, struct code_map *map);
void traced_code_deinit(struct traced_code *code);

struct code_source traced_code_source(struct traced_code *code);

static inline enum cpu_mode traced_mode(uint64_t address)
{
    return address >> 63 ? MODE_KERNEL : MODE_USER;
}

uint32_t traced_code_place(struct traced_code *code, uint64_t address);
uint32_t traced_code_location_id(struct traced_code *code, uint32_t place);
// Waits for the binary's symbols.
struct place_facts traced_code_facts(struct traced_code *code, uint32_t place);

// Gives the block's id, or 0 if its code cannot be read.
uint32_t traced_code_find_block(struct traced_code *code, uint64_t address, unsigned bits,
                                uint16_t count);

// A number that changes whenever the mappings that cover the address change.
static inline uint32_t traced_code_generation(const struct traced_code *code, uint64_t address)
{
    return address >> 63   ? code->map->machine->kernel_generation
           : code->process ? code->process->generation
                           : 0;
}

static inline bool block_cache_entry_is(const struct block_cache_entry *entry, uint64_t address,
                                        uint32_t generation, uint16_t count)
{
    return entry->address == address && entry->generation == generation &&
           entry->block.count == count;
}

// Finds a block through a cache. NULL if its code cannot be read; else valid until the next call.
static inline const struct block_cache_entry *
traced_code_block(struct traced_code *code, uint64_t address, unsigned bits, uint16_t count)
{
    uint32_t generation = traced_code_generation(code, address);
    struct block_cache_entry *entry =
        &code->cache[address * 0x9e3779b97f4a7c15ULL >> (64 - BLOCK_CACHE_BITS)];
    if (LIKELY(block_cache_entry_is(entry, address, generation, count)))
        return entry;
    uint32_t id = traced_code_find_block(code, address, bits, count);
    if (!id)
        return NULL;
    *entry = (struct block_cache_entry){address, generation, id, code->blocks.items[id - 1]};
    return entry;
}

// False if that changes nothing that could be decoded. Else decoders must forget their code.
bool traced_code_poke(struct traced_code *code, const struct text_poke_record *poke);

// Why there are no bytes at an address. For a file, `*dso` is set to it.
enum missing_code traced_code_why_missing(struct traced_code *code, uint64_t address,
                                          const struct dso **dso);

bool traced_code_follows_system_call(struct traced_code *code, uint64_t address);
// Whether it is the entry point of a program or of the dynamic loader.
bool traced_code_is_program_entry(struct traced_code *code, uint64_t address);

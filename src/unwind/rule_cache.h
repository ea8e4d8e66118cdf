// The frame rules of one architecture's code, each read once. Zero-initialised but for `arch`, it
// is empty.
#pragma once

#include "base/interner.h"
#include "unwind/code_finder.h"
#include "unwind/code_image.h"

struct rule_cache {
    const struct architecture *arch;
    VECTOR(const struct frame_rule *) by_location; // NULL until needed
    VECTOR(uint8_t) return_kinds;                  // by location; 0 until needed
    struct hash_map by_place;      // to a rule's id, for addresses that have no location
    struct hash_map return_sites;  // by place; see return_site.h
    struct interner rules;         // few differ, so they stay in the CPU's cache
    struct hash_map image_numbers; // by binary
    VECTOR(struct code_image *) images;
};

// A run-time address, translated to a binary and an ELF virtual address in it.
struct unwind_place {
    struct code_image *image; // NULL without an ELF file
    uint32_t image_number;
    uint64_t address;            // as the ELF file has it
    bool is_in_file, is_in_vdso; // even one that was not found
};

// False if no code is mapped at `address`.
bool rule_cache_place(struct rule_cache *cache, const struct code_finder *finder, uint64_t address,
                      struct unwind_place *place);

const struct frame_rule *rule_cache_fill(struct rule_cache *cache, const struct code_finder *finder,
                                         uint32_t location, uint64_t address);

// `location` is what the finder gave for `address`.
static inline const struct frame_rule *rule_cache_get(struct rule_cache *cache,
                                                      const struct code_finder *finder,
                                                      uint32_t location, uint64_t address)
{
    if (LIKELY(location < cache->by_location.count && cache->by_location.items[location]))
        return cache->by_location.items[location];
    return rule_cache_fill(cache, finder, location, address);
}

// The same for an address that has no location.
const struct frame_rule *rule_cache_get_by_place(struct rule_cache *cache,
                                                 const struct unwind_place *place);

static inline bool rule_cache_has_cfi(struct rule_cache *cache, const struct unwind_place *place)
{
    return rule_cache_get_by_place(cache, place)->kind != RULE_MISSING;
}

// `location` is what the finder gave for the byte before `return_address`.
enum return_kind rule_cache_return_kind(struct rule_cache *cache, const struct code_finder *finder,
                                        uint32_t location, uint64_t return_address);

void rule_cache_deinit(struct rule_cache *cache);

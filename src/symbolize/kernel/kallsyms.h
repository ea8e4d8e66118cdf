// The symbols of the core kernel, or of one module, in the text of /proc/kallsyms or a System.map.
// Nearly every import reads one, so the text is only indexed, and names stay where they are.
#pragma once

#include "base/vector.h"
#include "symbolize/text_range.h"

enum {
    KALLSYMS_MAX_SIZE = 1 << 30
};

struct kallsyms_name {
    uint32_t hash;
    uint32_t line; // its offset
};

struct kallsyms {
    struct text_range text;
    VECTOR(uint32_t) lines; // their offsets, by address
    size_t hidden_count;    // of symbols whose address is 0, as kptr_restrict makes them all

    // For finding functions of one name. The bits are set for the hashes that occur twice, and a
    // few more.
    uint64_t *repeated_hashes;
    VECTOR(struct kallsyms_name) repeated; // the names whose bits are set
};

// `content`, of KALLSYMS_MAX_SIZE at most, must outlive the table. `module` is NULL for the core.
void kallsyms_init(struct kallsyms *table, struct span content, const char *module);
void kallsyms_deinit(struct kallsyms *table);

// The name of the function around `address`; empty if there is none.
struct text_range kallsyms_find(const struct kallsyms *table, uint64_t address);

// `name` comes from kallsyms_find. If other functions have it too, this one's number among them,
// from 1 and by address; else 0. Parts such as "name.cold" get 0, since nothing tells whose they
// are.
size_t kallsyms_namesake_number(const struct kallsyms *table, struct text_range name);

// Each gives 0 if there is no such symbol.
uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name);
uint64_t kallsyms_first_code_address(const struct kallsyms *table);

// The symbols of the core kernel, or of one module, in the text of /proc/kallsyms or a System.map.
// Nearly every import reads one, so the text is only indexed, and names stay where they are.
#pragma once

#include "base/vector.h"
#include "symbolize/text_range.h"

enum {
    KALLSYMS_MAX_SIZE = 1 << 30
};

struct kallsyms {
    struct text_range text;
    VECTOR(uint32_t) lines; // their offsets, by address
    size_t hidden_count;    // of symbols whose address is 0, as kptr_restrict makes them all
};

// `content`, of KALLSYMS_MAX_SIZE at most, must outlive the table. `module` is NULL for the core.
void kallsyms_init(struct kallsyms *table, struct span content, const char *module);
void kallsyms_deinit(struct kallsyms *table);

// The name of the function around `address`; empty if there is none.
struct text_range kallsyms_find(const struct kallsyms *table, uint64_t address);

// Each gives 0 if there is no such symbol.
uint64_t kallsyms_address_of(const struct kallsyms *table, const char *name);
uint64_t kallsyms_first_code_address(const struct kallsyms *table);

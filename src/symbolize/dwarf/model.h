// The types that the files of this folder share. libdw's handles are not thread-safe, so each
// workspace has its own reader over the same bytes. What was parsed is shared by all readers.
#pragma once

#include "elf/cached_image.h"
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/line_table.h"
#include "symbolize/dwarf/unit_cache.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>
#include <stdatomic.h>

// A unit, a function or an inlined call.
struct code_scope {
    uint64_t die_offset;
    uint32_t call_file, call_line;
    atomic_bool is_expanded;     // after which the rest never changes
    struct code_scope *children; // a unit's functions, or else the calls inlined right here
    struct range_index child_ranges;
};

// One out-of-line copy of a function.
struct function_copy {
    uint64_t entry;
    uint32_t previous; // the number, from 1, of another copy of the same function; or 0
};

enum unit_problem {
    UNIT_SOUND,
    UNIT_DAMAGED,
    UNIT_LACKS_SPLIT_FILE,
};

struct unit {
    uint64_t die_offset;
    bool is_skeleton;
    bool is_listed; // .debug_aranges has its ranges

    pthread_mutex_t scopes_lock; // held while a scope is expanded
    struct code_scope root;
    struct arena scopes;
    VECTOR(struct function_copy) copies;
    struct hash_map last_copy; // by the die_key of a function's origin
    enum unit_problem problem;

    pthread_mutex_t lines_lock;
    atomic_bool has_read_lines;
    bool has_damaged_lines;
    struct line_table lines;
};

struct function_names {
    const char *name, *linkage_name, *local_to; // as in source_frame
};

struct slice {
    size_t first, count;
};

struct libdw_handle {
    Elf *elf;
    Dwarf *dwarf;
};

struct reader {
    struct debug_info *info;
    struct workspace *workspace;
    struct libdw_handle main, supplement;
    const void *last_unit; // see reader_note_unit

    struct hash_map path_ids;     // a unit and file number to its path in the workspace's strings
    struct hash_map name_numbers; // a scope, or a function's origin and a unit, to its names
    VECTOR(struct function_names) names;
    struct hash_map family_numbers; // a DIE's address in memory to its part of `child_dies`
    VECTOR(struct slice) families;
    VECTOR(void *) child_dies;
};

// The C++ symbols with internal linkage, by their functions' unqualified names.
struct internal_symbols {
    pthread_mutex_t lock;
    bool is_built;
    struct interner identifiers;
    struct hash_map members; // an identifier's id and 0 to a count, or 1... to a symbol's number
};

struct debug_info {
    const struct symbol_table *symbols;
    struct debug_image image, supplement_image;
    struct cached_image cached, cached_supplement;
    struct unit_cache unit_cache;
    atomic_uint unit_visits;
    struct elf_file *supplement;
    bool has_skeletons;
    struct error *damage; // why all of it, or all from some unit on, is lost
    struct buffer problem;

    VECTOR(struct unit) units;
    struct range_index listed_ranges; // of the units, as far as .debug_aranges has them
    pthread_mutex_t ranges_lock;
    atomic_bool has_unlisted_ranges; // the other units are asked after the first miss
    struct range_index unlisted_ranges;
    atomic_bool has_unreadable_unit;
    struct internal_symbols internal_symbols;
    pthread_mutex_t definitions_lock;
    bool has_all_definitions; // they are listed when they are first needed
    struct interner all_definitions;
    bool has_sequence_counts;        // likewise
    struct hash_map sequence_counts; // by the address at which they start
    unsigned reader_count;
    struct reader readers[];
};

static inline uint32_t unit_number(const struct debug_info *info, const struct unit *unit)
{
    return (uint32_t)(unit - info->units.items) + 1;
}

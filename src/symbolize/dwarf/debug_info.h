// The DWARF of one binary: the file, line and inline stack of an address. Units, functions and
// inlined calls are parsed when they are first hit. Several threads may resolve at once.
#pragma once

#include "elf/symbol_table.h"
#include "symbolize/provider.h"

struct debug_info;

// Only plans the work. `file` has the DWARF, and `symbols` must be finished before anything is
// resolved. All three must outlive the result.
struct debug_info *debug_info_new(const struct dso_query *query, const struct elf_file *file,
                                  const struct symbol_table *symbols, unsigned workspace_count);
void debug_info_free(struct debug_info *info); // takes NULL too

// Preparing is done in steps, which can run at once and are best started in order.
size_t debug_info_step_count(void);
void debug_info_prepare(struct debug_info *info, size_t step);
// Called once after all the steps.
void debug_info_index(struct debug_info *info);

// Adds the frames at `address` to the workspace, or none. The last has no name if no function
// covers it.
void debug_info_resolve(struct debug_info *info, struct workspace *workspace, uint64_t address);

// The out-of-line function around `address`, without a line. It has no name if there is none.
struct source_frame debug_info_function_at(struct debug_info *info, struct workspace *workspace,
                                           uint64_t address);
// Adds each function whose code is said to start at `entry`, perhaps more than once.
void debug_info_functions_starting_at(struct debug_info *info, struct workspace *workspace,
                                      uint64_t entry, struct source_frames *functions);

enum definition_scope {
    OWN_UNIT,
    COMPILED_TOGETHER, // all units after LTO, and else its own
    ALL_UNITS,
};

// The plain names of the functions that are defined near the one at `address`. The result may be
// `scratch`, which must be empty. NULL if no function covers the address.
const struct interner *debug_info_definitions_near(struct debug_info *info,
                                                   struct workspace *workspace, uint64_t address,
                                                   enum definition_scope where,
                                                   struct interner *scratch);
// How many sequences of lines, in all units, start at `address`. The first call is slow.
uint32_t debug_info_count_sequences_at(struct debug_info *info, uint64_t address);

// The problem and remedy, if some of the DWARF could not be read. No thread may be resolving.
struct symbol_report debug_info_report(struct debug_info *info);
size_t debug_info_memory_size(const struct debug_info *info);

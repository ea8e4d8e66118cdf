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

// The problem and remedy, if some of the DWARF could not be read. No thread may be resolving.
struct symbol_report debug_info_report(struct debug_info *info);
size_t debug_info_memory_size(const struct debug_info *info);

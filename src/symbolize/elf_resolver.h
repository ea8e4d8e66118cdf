// Names the ELF addresses of one binary from its symbols and its DWARF: a program, a library, a
// vmlinux, or a kernel module whose sections have been placed (see elf_section.address).
#pragma once

#include "symbolize/provider.h"

struct elf_resolver;

// `runtime` is the file that ran and `debug` a separate debug file. Either may be NULL, and both
// must outlive the resolver. Call it from a provider's `load`: it inflates the DWARF on the pool.
struct elf_resolver *elf_resolver_new(const struct dso_query *query, const struct elf_file *runtime,
                                      const struct elf_file *debug, struct work_pool *pool);
void elf_resolver_free(struct elf_resolver *resolver); // takes NULL too

// Adds the frames at `address` to the workspace, which has none yet. Any thread may call it.
void elf_resolver_resolve(struct elf_resolver *resolver, struct workspace *workspace,
                          uint64_t address);

// Whether the files have DWARF, or Go's own table of lines.
bool elf_resolver_has_lines(const struct elf_resolver *resolver);
// What kept lines from being given in full, and the remedy; NULL if nothing did.
struct symbol_report elf_resolver_report(struct elf_resolver *resolver);
size_t elf_resolver_memory_size(const struct elf_resolver *resolver);

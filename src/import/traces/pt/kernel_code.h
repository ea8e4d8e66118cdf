// The kernel's machine code as it ran, from the copy that `perf record --kcore` makes.
// A vmlinux will not do: the kernel rewrites much of its code as it boots.
#pragma once

#include "elf/elf_file.h"
#include "perfdata/record.h"
#include "search/identity.h"
#include "trace/pt/code_source.h"

struct kernel_code {
    const struct dso_origin *origin;
    bool has_sought;
    struct elf_file *kcore;
    uint8_t **patched; // by segment: a copy with the changes since, or NULL
};

void kernel_code_init(struct kernel_code *code, const struct dso_origin *origin);

bool kernel_code_find(struct kernel_code *code, uint64_t address, struct code_region *region);
// False if the code at that address is not at hand.
bool kernel_code_poke(struct kernel_code *code, const struct text_poke_record *poke);
void kernel_code_deinit(struct kernel_code *code);

// Which mapping each address belongs to. A later mapping trims or splits earlier ones.
// A copy, as for a fork, costs nothing. Zero-initialised is empty.
#pragma once

#include "base/range_map.h"
#include "machine/dso_table.h"

struct process;

// One MMAP record. Trimming does not change it, so its offsets hold for whatever remains of it.
struct mapping {
    uint32_t id; // from 1, in order of appearance
    uint64_t start, size, file_offset;
    struct dso *dso;
    const struct process *owner;      // NULL for the kernel's
    uint64_t start_ns, end_ns;        // 0 where unknown
    uint64_t covered_size;            // how much of it its owner has mapped over
    const struct mapping *moved_from; // the file's code that was here before: see moved_code.h
    bool is_executable;
    bool is_shared;    // with forked children, who then see its later changes
    bool is_anonymous; // code here comes from a JIT
};

struct address_space {
    struct range_map ranges;
};

// NULL if nothing is mapped there.
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

// Both set `end_ns` in each mapping of the same owner that is now wholly covered.
void address_space_map(struct address_space *space, struct mapping *mapping);
void address_space_unmap_kernel(struct address_space *space, uint64_t start, uint64_t size,
                                uint64_t time_ns);

struct address_space address_space_copy(const struct address_space *space);
void address_space_deinit(struct address_space *space);

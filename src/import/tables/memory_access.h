// Stores what a sample says about a memory access, with perf's data_src put into words.
#pragma once

#include "machine/machine.h"
#include "store/load/load.h"

enum {
    MEMORY_FIELDS = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE |
                    PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC
};

// Adds no row where all those fields are blank, as perf's DWARF mode has them in every sample.
// `process` may be NULL.
void memory_access_write(const struct sample *sample, const struct process *process,
                         int64_t sample_id, struct load *load);

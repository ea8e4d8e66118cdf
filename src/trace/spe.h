// Reads the records of ARM's Statistical Profiling Extension: one for each sampled operation.
// The format is in the Arm Architecture Reference Manual, "Statistical Profiling Extension Sample
// Record Specification".
#pragma once

#include "trace/buffers.h"

enum spe_operation {
    SPE_OTHER,
    SPE_LOAD,
    SPE_STORE,
    SPE_BRANCH,
};

// The bits of the events packet.
enum {
    SPE_L1_ACCESS = 1 << 2,
    SPE_L1_MISS = 1 << 3,
    SPE_TLB_ACCESS = 1 << 4,
    SPE_TLB_MISS = 1 << 5,
    SPE_NOT_TAKEN = 1 << 6,
    SPE_MISPREDICTED = 1 << 7,
    SPE_LAST_LEVEL_ACCESS = 1 << 8,
    SPE_LAST_LEVEL_MISS = 1 << 9,
    SPE_REMOTE = 1 << 10,
};

// Numbers are 0 where the record has no packet for them.
struct spe_record {
    uint64_t pc, target, data_address, physical_address;
    enum cpu_mode mode;
    enum spe_operation operation;
    bool is_conditional, is_indirect, is_atomic;
    uint64_t events;
    int32_t source; // what had the data, in the processor's own numbers; negative if not told
    int32_t tid;    // from the context packet, or unknown
    uint16_t total_latency, issue_latency, translation_latency; // in cycles
    uint64_t timestamp;
};

enum spe_result {
    SPE_RECORD,
    SPE_DAMAGE, // bytes were skipped up to what looks like the end of a record
    SPE_END,
};

enum spe_result spe_read_record(struct cursor *trace, struct spe_record *record);

overlap_finder spe_find_overlap;

// The perf_event_attr.type of the event that was traced.
uint64_t spe_pmu_type(const struct aux_data *data);
// The MIDR register of a processor, which names its design. `cpu_id` is the recording's, or NULL.
uint64_t spe_midr(const struct aux_data *data, int32_t cpu, const char *cpu_id);

// The record as perf's data_src; 0 unless it is a load or a store.
uint64_t spe_data_source(const struct spe_record *record, uint64_t midr);

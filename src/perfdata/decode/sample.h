// Decodes sample records.
#pragma once

#include "perfdata/decode/events.h"

typedef VECTOR(uint64_t) word_vector;

// Holds the arrays that must be converted or byte-swapped. Zero-initialised is ready.
struct sample_decoder {
    word_vector callchain, registers;
    VECTOR(struct branch) branches;
    uint64_t id;          // of the counter that took the last sample, or 0
    struct cursor counts; // its PERF_SAMPLE_READ values, without a group's header
    uint64_t count_count;
    uint64_t aux_bytes; // of hardware trace within all samples so far
};

// False if the record is malformed. `record` is valid while `raw` is, and until the next call.
bool sample_decode(struct sample_decoder *decoder, const struct event *event,
                   const struct raw_record *raw, struct record *record);
void sample_decoder_deinit(struct sample_decoder *decoder);

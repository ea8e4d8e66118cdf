// The stacks and locations that an export's rows refer to, each once however many of its profiles
// have it. Locations are the same only if their binary, place and frames all are, so different
// builds stay apart. Zero-initialised is empty.
#pragma once

#include "profile/profile.h"
#include "report/export/parquet/format/writer.h"

struct shared_code {
    struct interner text;
    struct interner locations; // each a struct shared_location and its frames
    struct call_tree tree;
    VECTOR(bool) is_used; // by node id less one: a row refers to the stack that ends there

    const struct profile *profile;
    VECTOR(uint32_t) location_ids;  // by the profile's ids; 0 until one is asked for
    VECTOR(struct path_step) steps; // likewise
    VECTOR(uint32_t) pending;
    struct buffer key;
};

// The two functions after this take ids of that profile, and keep 0 for none.
void shared_code_begin_profile(struct shared_code *code, const struct profile *profile);
uint32_t shared_code_location(struct shared_code *code, uint32_t location_id);
uint32_t shared_code_stack(struct shared_code *code, uint32_t stack_id);

// The rows' ids are the shared ones plus `export_id`.
void shared_code_write_stacks(const struct shared_code *code, int64_t export_id,
                              struct parquet_writer *writer);
void shared_code_write_frames(const struct shared_code *code, int64_t export_id,
                              struct parquet_writer *writer);

void shared_code_deinit(struct shared_code *code);

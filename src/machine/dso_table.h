// The binaries, kernels and JIT regions of one profile. Zero-initialised is empty.
#pragma once

#include "base/interner.h"
#include "search/identity.h"

struct dso {
    uint32_t id; // from 1, in order of appearance
    const char *name;
    struct dso_identity identity;
    // In a merged profile, the recording that it comes from, and that one's machine and time.
    int64_t recording_id;
    struct dso_origin *own_origin;
};

struct dso_table {
    VECTOR(struct dso *) all; // dso `id` is item `id - 1`
    struct interner keys;
    VECTOR(struct dso *) latest_by_key;
    struct arena arena;
};

// Always a new dso. Copies the identity.
struct dso *dso_table_add(struct dso_table *table, const struct dso_identity *identity);
// The dso that the recording's evidence says is the same file, or else a new one.
struct dso *dso_table_intern(struct dso_table *table, const struct dso_identity *identity);
void dso_table_deinit(struct dso_table *table);

// Whether it is a perf map that a later process with the same pid has written to.
bool dso_is_overwritten_perf_map(const struct dso *dso);

// As dsos.kind has it. An unknown name gives DSO_OTHER.
const char *dso_kind_name(enum dso_kind kind);
enum dso_kind dso_kind_from_name(const char *name);

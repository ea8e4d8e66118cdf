// The distinct code addresses of one profile, and the symbolizer's dso_symbols that name them.
#pragma once

#include "machine/dso_table.h"
#include "perfdata/cpu_mode.h"
#include "symbolize/symbolizer.h"

struct location {
    uint64_t offset; // in the dso, or else the run-time address
    uint32_t dso_id; // 0 if nothing was mapped there
    enum cpu_mode mode;
};

// Set the first three members and zero the rest.
struct locations {
    struct symbolizer *symbolizer;
    const struct dso_origin *origin;
    const struct dso_table *dsos;

    VECTOR(struct location) all; // location `id` is item `id - 1`
    struct hash_map ids;
    VECTOR(struct dso_symbols *) dso_symbols; // by dso id; opened on first use
};

// The location's id. A new one is handed to the symbolizer's workers.
uint32_t locations_intern(struct locations *locations, struct location location);
// Always a new id.
uint32_t locations_add(struct locations *locations, struct location location);

static inline const struct location *locations_at(const struct locations *locations, uint32_t id)
{
    return &locations->all.items[id - 1];
}

// NULL for dso 0.
struct dso_symbols *locations_dso_symbols(struct locations *locations, uint32_t dso_id);

// What the symbolizer makes of each location, and says of each dso: item `id - 1` of each array.
struct resolved {
    struct lookup *lookups;
    struct symbol_report *reports;
};

// The result's text lasts as long as `locations`.
struct resolved locations_resolve(struct locations *locations, bool no_inline);
void resolved_deinit(struct resolved *resolved);

void locations_deinit(struct locations *locations);

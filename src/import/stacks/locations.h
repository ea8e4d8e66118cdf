// Gives a profile's code addresses their ids, and has the symbolizer name them.
#pragma once

#include "machine/dso_table.h"
#include "profile/profile.h"
#include "symbolize/jit_namesakes.h"

struct locations {
    struct profile *profile;
    struct symbolizer *symbolizer;
    const struct dso_origin *origin;
    const struct dso_table *dsos;
    struct hash_map ids;
    VECTOR(struct dso_symbols *) dso_symbols; // by dso id; opened on first use
};

// All four must outlive `locations`. The symbolizer starts on the locations that the profile has.
void locations_init(struct locations *locations, struct profile *profile,
                    struct symbolizer *symbolizer, const struct dso_origin *origin,
                    const struct dso_table *dsos);

// The location's id. A new one is handed to the symbolizer's workers.
uint32_t locations_intern(struct locations *locations, struct location location);

static inline const struct location *locations_at(const struct locations *locations, uint32_t id)
{
    return &locations->profile->locations.items[id - 1];
}

// NULL for dso 0.
struct dso_symbols *locations_dso_symbols(struct locations *locations, uint32_t dso_id);

// What the symbolizer makes of each location, and says of each dso: item `id - 1` of each array.
struct resolved {
    struct lookup *lookups;
    struct symbol_report *reports;
    struct jit_namesakes jit_namesakes;
};

// The result's text lasts as long as both it and `locations`.
struct resolved locations_resolve(struct locations *locations, bool no_inline);
void resolved_deinit(struct resolved *resolved);

void locations_deinit(struct locations *locations);

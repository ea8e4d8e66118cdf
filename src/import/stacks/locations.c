#include "import/stacks/locations.h"

#include "import/stacks/jit_names.h"

struct dso_symbols *locations_dso_symbols(struct locations *locations, uint32_t dso_id)
{
    while (locations->dso_symbols.count <= dso_id)
        vector_push(&locations->dso_symbols, NULL);
    struct dso_symbols **symbols = &locations->dso_symbols.items[dso_id];
    if (*symbols || !dso_id)
        return *symbols;
    const struct dso *dso = locations->dsos->all.items[dso_id - 1];
    *symbols =
        dso_symbols_open(locations->symbolizer,
                         dso->own_origin ? dso->own_origin : locations->origin, &dso->identity);
    return *symbols;
}

static void expect(struct locations *locations, struct location location)
{
    if (location.dso_id)
        dso_symbols_expect(locations_dso_symbols(locations, location.dso_id), location.offset);
}

void locations_init(struct locations *locations, struct profile *profile,
                    struct symbolizer *symbolizer, const struct dso_origin *origin,
                    const struct dso_table *dsos)
{
    *locations = (struct locations){profile, symbolizer, origin, .dsos = dsos};
    vector_each (location, &profile->locations)
        expect(locations, *location);
}

uint32_t locations_intern(struct locations *locations, struct location location)
{
    uint32_t space = location.dso_id ? location.dso_id + MODE_COUNT : location.mode;
    uint32_t *id = hash_map_at(&locations->ids, location.offset, space);
    if (!*id) {
        vector_push(&locations->profile->locations, location);
        *id = (uint32_t)locations->profile->locations.count;
        expect(locations, location);
    }
    return *id;
}

// NULL for a perf map that a later process has overwritten. That can be found out after its symbols
// were opened: see machine_perf_map.
static struct dso_symbols *naming_symbols(struct locations *locations, uint32_t dso_id)
{
    if (!dso_id || dso_id >= locations->dso_symbols.count || !locations->dso_symbols.items[dso_id])
        return NULL;
    const struct dso *dso = locations->dsos->all.items[dso_id - 1];
    return dso_is_overwritten_perf_map(dso) ? NULL : locations->dso_symbols.items[dso_id];
}

struct resolved locations_resolve(struct locations *locations, bool no_inline)
{
    size_t count = locations->profile->locations.count;
    struct resolved resolved = {.lookups = xcalloc(count, sizeof *resolved.lookups),
                                .reports =
                                    xcalloc(locations->dsos->all.count, sizeof *resolved.reports)};
    for (size_t i = 0; i < count; i++) {
        resolved.lookups[i].symbols =
            naming_symbols(locations, locations->profile->locations.items[i].dso_id);
        resolved.lookups[i].file_offset = locations->profile->locations.items[i].offset;
    }
    symbolizer_resolve(locations->symbolizer, resolved.lookups, count);
    for (size_t i = 0; no_inline && i < count; i++) {
        struct resolution *result = &resolved.lookups[i].result;
        if (result->frame_count > 1) {
            result->frames += result->frame_count - 1;
            result->frame_count = 1;
        }
    }
    vector_each (dso, &locations->dsos->all) {
        struct symbol_report *report = &resolved.reports[(*dso)->id - 1];
        struct dso_symbols *symbols = naming_symbols(locations, (*dso)->id);
        if (symbols)
            *report = dso_symbols_report(symbols);
    }
    jit_names_settle(locations, &resolved);
    return resolved;
}

void resolved_deinit(struct resolved *resolved)
{
    free(resolved->lookups);
    free(resolved->reports);
    jit_namesakes_deinit(&resolved->jit_namesakes);
}

void locations_deinit(struct locations *locations)
{
    vector_each (symbols, &locations->dso_symbols)
        dso_symbols_close(*symbols);
    vector_deinit(&locations->dso_symbols);
    hash_map_deinit(&locations->ids);
}

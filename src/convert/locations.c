#include "convert/locations.h"

struct module *locations_module(struct locations *locations, uint32_t dso_id)
{
    while (locations->modules.count <= dso_id)
        vector_push(&locations->modules, NULL);
    struct module **module = &locations->modules.items[dso_id];
    if (!*module && dso_id)
        *module = module_open(locations->symbolizer, locations->origin,
                              &locations->dsos->all.items[dso_id - 1]->identity);
    return *module;
}

uint32_t locations_add(struct locations *locations, struct location location)
{
    vector_push(&locations->all, location);
    if (location.dso_id)
        module_expect(locations_module(locations, location.dso_id), location.offset);
    return (uint32_t)locations->all.count;
}

uint32_t locations_intern(struct locations *locations, struct location location)
{
    uint32_t space = location.dso_id ? location.dso_id + MODE_COUNT : location.mode;
    uint32_t *id = hash_map_at(&locations->ids, location.offset, space);
    if (!*id)
        *id = locations_add(locations, location);
    return *id;
}

// The kind can change after the module was opened: see machine_perf_map.
static struct module *naming_module(struct locations *locations, uint32_t dso_id)
{
    if (!dso_id || dso_id >= locations->modules.count || !locations->modules.items[dso_id])
        return NULL;
    const struct dso *dso = locations->dsos->all.items[dso_id - 1];
    return dso_is_overwritten_perf_map(dso) ? NULL : locations->modules.items[dso_id];
}

struct resolved locations_resolve(struct locations *locations, bool no_inline)
{
    size_t count = locations->all.count;
    struct resolved resolved = {xcalloc(count, sizeof *resolved.lookups),
                                xcalloc(locations->dsos->all.count, sizeof *resolved.reports)};
    for (size_t i = 0; i < count; i++) {
        resolved.lookups[i].module = naming_module(locations, locations->all.items[i].dso_id);
        resolved.lookups[i].file_offset = locations->all.items[i].offset;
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
        struct module *module = naming_module(locations, (*dso)->id);
        if (module)
            *report = module_report(module);
        if (dso_is_overwritten_perf_map(*dso))
            *report = (struct symbol_report){
                .problem = "a later process with the same pid wrote to this file",
                .remedy = "have the runtime write a jitdump, and record with -k mono"};
    }
    return resolved;
}

void resolved_deinit(struct resolved *resolved)
{
    free(resolved->lookups);
    free(resolved->reports);
}

void locations_deinit(struct locations *locations)
{
    vector_each (module, &locations->modules)
        module_close(*module);
    vector_deinit(&locations->modules);
    vector_deinit(&locations->all);
    hash_map_deinit(&locations->ids);
}

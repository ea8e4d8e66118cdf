#include "report/annotate/hottest.h"

#include "base/text.h"

void hottest_add(struct hottest *hottest, const struct scoped_profile *scoped, const char *dso)
{
    const struct profile *profile = scoped->profile;
    const struct frames *frames = &profile->frames;
    struct cost *costs = xcalloc(frames->functions.count + 1, sizeof *costs);
    vector_each (entry, &scoped->costs->entries) {
        size_t count;
        uint32_t location_id = call_tree_location_id(&profile->tree, entry->key.stack_id);
        cost_add(&costs[frames_at(frames, location_id, &count)->function_id], entry->cost);
    }
    SCOPED(buffer_deinit) struct buffer key = {0};
    for (size_t i = 0; i < frames->functions.count; i++) {
        const struct function *function = &frames->functions.items[i];
        const char *binary =
            function->dso_id ? profile->dsos.items[function->dso_id - 1].name : NULL;
        if (!costs[i + 1].samples || !binary || (dso && !text_equal(dso, binary)))
            continue;
        key.size = 0;
        buffer_printf(&key, "%s%c%s", interner_text(&frames->names, function->name_id), 0, binary);
        uint32_t id = intern_bytes(&hottest->keys, key.bytes, key.size);
        if (id > hottest->periods.count)
            vector_push(&hottest->periods, 0);
        hottest->periods.items[id - 1] += costs[i + 1].period;
    }
    free(costs);
}

void hottest_choose(const struct hottest *hottest, char **function, char **dso)
{
    const char *best = NULL;
    uint64_t most = 0;
    for (uint32_t id = 1; id <= hottest->periods.count; id++) {
        const char *key = interner_text(&hottest->keys, id);
        uint64_t period = hottest->periods.items[id - 1];
        if (!best || period > most || (period == most && strcmp(key, best) < 0))
            best = key, most = period;
    }
    if (!best)
        return;
    *function = xstrdup(best);
    *dso = xstrdup(best + strlen(best) + 1);
}

void hottest_deinit(struct hottest *hottest)
{
    interner_deinit(&hottest->keys);
    vector_deinit(&hottest->periods);
}

#include "report/annotate/listing/listing.h"

struct site_order {
    const struct build *build;
    uint64_t *file_periods; // by file id
};

size_t site_depth(const struct build *build, const struct site *site)
{
    size_t depth = 0;
    for (; site->parent_id; site = &build->sites.items[site->parent_id - 1])
        depth++;
    return depth;
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct site_order *order = context;
    const struct site *sites = order->build->sites.items;
    const struct site *a = &sites[*(const uint32_t *)left - 1],
                      *b = &sites[*(const uint32_t *)right - 1];
    if (a->parent_id != b->parent_id)
        return COMPARE(a->parent_id, b->parent_id);
    int by_cost = a->parent_id
                      ? COMPARE(b->costs.total.period, a->costs.total.period)
                      : COMPARE(order->file_periods[b->file_id], order->file_periods[a->file_id]);
    if (by_cost)
        return by_cost;
    if (a->file_id != b->file_id)
        return COMPARE(a->file_id, b->file_id);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a, b);
}

uint32_t *listing_order_sites(const struct build *build)
{
    size_t count = build->sites.count;
    const struct site *sites = build->sites.items;
    struct site_order order = {build, xcalloc(build->files.count + 1, sizeof(uint64_t))};
    uint32_t *sorted = xcalloc(count, sizeof *sorted), *result = xcalloc(count, sizeof *result);
    for (uint32_t i = 0; i < count; i++) {
        sorted[i] = i + 1;
        order.file_periods[sites[i].file_id] +=
            sites[i].parent_id ? 0 : sites[i].costs.total.period;
    }
    qsort_r(sorted, count, sizeof *sorted, compare_sites, &order);
    VECTOR(uint32_t) waiting = {0};
    vector_push(&waiting, 0);
    for (size_t done = 0; waiting.count;) {
        uint32_t id = waiting.items[--waiting.count];
        if (id)
            result[done++] = id;
        size_t end = partition_point(i, 0, count, sites[sorted[i] - 1].parent_id <= id);
        for (; end && sites[sorted[end - 1] - 1].parent_id == id; end--)
            vector_push(&waiting, sorted[end - 1]);
    }
    vector_deinit(&waiting);
    free(sorted);
    free(order.file_periods);
    return result;
}

#include "base/range_index.h"

// The best answer sorts last.
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(b->value, a->value);
}

void range_index_finish(struct range_index *index)
{
    struct range *ranges = index->ranges.items;
    size_t in_order = 1;
    while (in_order < index->ranges.count &&
           compare_ranges(&ranges[in_order - 1], &ranges[in_order]) <= 0)
        in_order++;
    if (in_order < index->ranges.count)
        vector_sort(&index->ranges, compare_ranges);
    for (uint32_t i = 0; i < index->ranges.count; i++) {
        uint32_t outer = i;
        while (outer && ranges[outer - 1].end <= ranges[i].end)
            outer = ranges[outer - 1].outer;
        ranges[i].outer = outer;
    }
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *ranges = index->ranges.items;
    size_t number = vector_count_up_to(&index->ranges, start, address);
    while (number && ranges[number - 1].end <= address)
        number = ranges[number - 1].outer;
    return number ? &ranges[number - 1] : NULL;
}

void range_index_deinit(struct range_index *index)
{
    vector_deinit(&index->ranges);
}

#include "symbolize/jit/perf_map.h"

#include "symbolize/jit/jit_name.h"

enum {
    STDIO_BLOCK_SIZE = 4096
};

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct address_range *)a)->first,
                   ((const struct address_range *)b)->first);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(((const struct address_range *)a)->value,
                   ((const struct address_range *)b)->value);
}

static struct text_range name_of(const struct perf_map *map, const struct address_range *range)
{
    if (!range)
        return (struct text_range){map->text.end, map->text.end};
    return take_line(&(struct text_range){map->text.next + range->value, map->text.end});
}

struct new_line {
    struct perf_map *map;
    const struct address_range *range;
};

// A function that is compiled again over its own older code leaves the name certain.
static void note_reuse(void *context, struct address_range replaced)
{
    const struct new_line *line = context;
    struct text_range old = name_of(line->map, &replaced), new = name_of(line->map, line->range);
    char *old_symbol = xstrndup(old.next, text_range_length(old));
    char *new_symbol = xstrndup(new.next, text_range_length(new));
    if (!jit_symbols_are_one_function(old_symbol, new_symbol))
        range_map_put(&line->map->reused, replaced, NULL, NULL);
    free(old_symbol);
    free(new_symbol);
}

// Only lines that overlap others need the tree, in which the later line wins.
static void take_out_overlapping(struct perf_map *map)
{
    vector_sort(&map->disjoint, compare_starts);
    struct address_range *lines = map->disjoint.items;
    size_t count = map->disjoint.count;
    map->disjoint.count = 0;
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t last = lines[first].last;
        for (next = first + 1; next < count && lines[next].first <= last; next++)
            last = MAX_OF(last, lines[next].last);
        if (next - first == 1) {
            lines[map->disjoint.count++] = lines[first];
            continue;
        }
        qsort(&lines[first], next - first, sizeof *lines, compare_lines);
        for (size_t i = first; i < next; i++)
            range_map_put(&map->overlapping, lines[i], note_reuse,
                          &(struct new_line){map, &lines[i]});
    }
}

bool perf_map_take_range(struct text_range *line, uint64_t *start, uint64_t *size)
{
    return take_hex(line, start) && take_hex(line, size) && *start + *size >= *start &&
           !memchr(line->next, '\r', text_range_length(*line));
}

struct text_range perf_map_text(struct span content)
{
    struct text_range text = text_range_of(content);
    // A runtime that was killed, or still runs, has written whole blocks.
    if (content.size % STDIO_BLOCK_SIZE == 0)
        while (text.end > text.next && text.end[-1] != '\n')
            text.end--;
    return text;
}

void perf_map_init(struct perf_map *map, struct span content)
{
    *map = (struct perf_map){.text = perf_map_text(content)};
    struct text_range rest = map->text;
    for (size_t number = 1; rest.next < rest.end; number++) {
        struct text_range line = take_line(&rest);
        uint64_t start, size;
        if (line.next == line.end)
            continue;
        if (perf_map_take_range(&line, &start, &size)) {
            uint64_t name_offset = (uint64_t)(line.next - map->text.next);
            if (size)
                vector_push(&map->disjoint, address_range_of(start, size, name_offset));
        } else if (!map->first_bad_line) {
            map->first_bad_line = number;
        }
    }
    take_out_overlapping(map);
}

static const struct address_range *last_line_for(const struct perf_map *map, uint64_t address)
{
    size_t count = vector_count_up_to(&map->disjoint, first, address);
    if (count && address <= map->disjoint.items[count - 1].last)
        return &map->disjoint.items[count - 1];
    return range_map_find(&map->overlapping, address);
}

struct text_range perf_map_find(const struct perf_map *map, uint64_t address, bool *was_reused)
{
    *was_reused = range_map_find(&map->reused, address);
    return name_of(map, last_line_for(map, address));
}

void perf_map_deinit(struct perf_map *map)
{
    vector_deinit(&map->disjoint);
    range_map_deinit(&map->overlapping);
    range_map_deinit(&map->reused);
}

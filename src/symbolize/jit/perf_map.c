#include "symbolize/jit/perf_map.h"

enum {
    STDIO_BLOCK_SIZE = 4096
};

void perf_map_init(struct perf_map *map, struct span content)
{
    *map = (struct perf_map){.text = text_range_of(content)};
    // A runtime that was killed, or still runs, has written whole blocks: the last name may be cut.
    if (content.size % STDIO_BLOCK_SIZE == 0)
        while (map->text.end > map->text.next && map->text.end[-1] != '\n')
            map->text.end--;
    struct text_range rest = map->text;
    for (size_t number = 1; rest.next < rest.end; number++) {
        struct text_range line = take_line(&rest);
        uint64_t start, size;
        if (line.next == line.end)
            continue;
        if (take_hex(&line, &start) && take_hex(&line, &size) && start + size >= start &&
            !memchr(line.next, '\r', text_range_length(line))) {
            struct address_range range = {start, start + size,
                                          (uint64_t)(line.next - map->text.next)};
            range_map_put(&map->names, range, &map->replaced);
        } else if (!map->first_bad_line) {
            map->first_bad_line = number;
        }
    }
}

static struct text_range name_in(const struct perf_map *map, const struct range_map *ranges,
                                 uint64_t address)
{
    const struct address_range *range = range_map_find(ranges, address);
    if (!range)
        return (struct text_range){map->text.end, map->text.end};
    return take_line(&(struct text_range){map->text.next + range->value, map->text.end});
}

struct text_range perf_map_find(const struct perf_map *map, uint64_t address, bool *was_reused)
{
    struct text_range name = name_in(map, &map->names, address);
    struct text_range earlier = name_in(map, &map->replaced, address);
    size_t length = text_range_length(earlier);
    *was_reused = length && (length != text_range_length(name) ||
                             memcmp(name.next, earlier.next, length) != 0);
    return name;
}

void perf_map_deinit(struct perf_map *map)
{
    range_map_deinit(&map->names);
    range_map_deinit(&map->replaced);
}

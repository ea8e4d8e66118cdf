#include "perfdata/file/tracing_data.h"

#include "base/memory.h"

#include <stdio.h>

static const char magic[] = "\027\010Dtracing";

static void add_format(struct tracepoints *tracepoints, const char *system, struct span text,
                       uint8_t long_size)
{
    // The text begins with the lines "name: NAME" and "ID: NUMBER".
    char head[320], name[256], number[21], full_name[2 * sizeof name];
    snprintf(head, sizeof head, "%.*s", (int)MIN_OF(text.size, sizeof head), text.bytes);
    if (sscanf(head, "name: %255s ID: %20[0-9]", name, number) != 2)
        return;
    if (hash_map_number(&tracepoints->numbers, strtoull(number, NULL, 10), 0) <=
        tracepoints->all.count)
        return;
    snprintf(full_name, sizeof full_name, "%.255s:%s", system, name);
    struct arena *arena = &tracepoints->arena;
    text.bytes = (const uint8_t *)arena_strndup(arena, (const char *)text.bytes, text.size);
    struct tracepoint tracepoint = {arena_strdup(arena, full_name), {text, long_size}};
    vector_push(&tracepoints->all, arena_copy(arena, &tracepoint, sizeof tracepoint));
}

static void read_system(struct tracepoints *tracepoints, struct cursor *data, const char *system,
                        uint8_t long_size)
{
    for (uint32_t count = cursor_u32(data); count && !data->overran; count--) {
        uint64_t size = cursor_u64(data);
        const uint8_t *text = cursor_take(data, size);
        if (text && size)
            add_format(tracepoints, system, (struct span){text, (size_t)size}, long_size);
    }
}

bool tracepoints_read(struct tracepoints *tracepoints, struct span tracing_data)
{
    struct cursor data = cursor_over(tracing_data, false);
    const uint8_t *start = cursor_take(&data, sizeof magic - 1);
    if (!start || memcmp(start, magic, sizeof magic - 1) != 0)
        return false;
    cursor_string(&data); // version
    data.swapped = (cursor_u8(&data) != 0) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    uint8_t long_size = cursor_u8(&data);
    cursor_u32(&data);            // page size
    for (int i = 0; i < 2; i++) { // header_page and header_event
        cursor_string(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    read_system(tracepoints, &data, "ftrace", long_size);
    for (uint32_t count = cursor_u32(&data); count && !data.overran; count--)
        read_system(tracepoints, &data, cursor_string(&data), long_size);
    return !data.overran;
}

const struct tracepoint *tracepoint_with_id(const struct tracepoints *tracepoints, uint64_t id)
{
    uint32_t number = hash_map_get(&tracepoints->numbers, id, 0);
    return number ? tracepoints->all.items[number - 1] : NULL;
}

void tracepoints_deinit(struct tracepoints *tracepoints)
{
    hash_map_deinit(&tracepoints->numbers);
    vector_deinit(&tracepoints->all);
    arena_deinit(&tracepoints->arena);
}

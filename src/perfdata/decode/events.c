#include "perfdata/decode/events.h"

#include <inttypes.h>
#include <stddef.h>

enum {
    MAX_EVENTS = 1 << 16,
    MAX_IDS = 1 << 22,
};

static uint8_t mirrored(uint8_t byte)
{
    unsigned result = 0;
    for (unsigned bit = 0; bit < 8; bit++)
        result |= ((unsigned)byte >> bit & 1U) << (7 - bit);
    return (uint8_t)result;
}

// Swaps the members that perf2db reads.
static void swap_attr(struct perf_event_attr *attr)
{
    __u64 *wide[] = {&attr->config,           &attr->sample_period,   &attr->sample_type,
                     &attr->read_format,      &attr->bp_addr,         &attr->branch_sample_type,
                     &attr->sample_regs_user, &attr->sample_regs_intr};
    __u32 *narrow[] = {&attr->type, &attr->bp_type, &attr->sample_stack_user,
                       (__u32 *)&attr->clockid};
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        *wide[i] = __builtin_bswap64(*wide[i]);
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        *narrow[i] = __builtin_bswap32(*narrow[i]);
    attr->sample_max_stack = __builtin_bswap16(attr->sample_max_stack);
    // Compilers of the other byte order fill bit fields from the other end of each byte.
    uint8_t *flags = (uint8_t *)attr + offsetof(struct perf_event_attr, read_format) + 8;
    for (size_t i = 0; i < 8; i++)
        flags[i] = mirrored(flags[i]);
}

static struct error *read_attr(struct cursor bytes, struct perf_event_attr *attr)
{
    struct cursor head = bytes;
    cursor_u32(&head);
    uint32_t size = cursor_u32(&head);
    size = size ? size : PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > bytes.left)
        return error_new("damaged: an event's description claims %" PRIu32 " bytes", size);
    *attr = (struct perf_event_attr){0};
    cursor_read(&bytes, attr, MIN_OF(size, sizeof *attr));
    if (bytes.swapped)
        swap_attr(attr);
    attr->size = size;
    if (attr->sample_type & ~(uint64_t)KNOWN_SAMPLE_FIELDS ||
        (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & ~(uint64_t)KNOWN_READ_FIELDS))
        return error_new("its samples have fields that this version cannot read (sample_type %#llx,"
                         " read_format %#llx): it is damaged, or needs a newer perf2db",
                         attr->sample_type, attr->read_format);
    return NULL;
}

static uint8_t size_of_fields(uint64_t fields)
{
    return (uint8_t)(8 * __builtin_popcountll(fields));
}

// The size of `field` and of those in `others`, or 0 if `field` is absent. That is how far it lies
// from a trailer's end, and also from a sample's start, since the header is one word too.
static uint8_t position(uint64_t fields, uint64_t field, uint64_t others)
{
    return fields & field ? size_of_fields(fields & (field | others)) : 0;
}

static void find_positions(struct event *event)
{
    uint64_t fields = event->recorded.attr.sample_type;
    uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t after_time = PERF_SAMPLE_ID | after_id | PERF_SAMPLE_IDENTIFIER;
    bool has_identifier = fields & PERF_SAMPLE_IDENTIFIER;
    event->sample_time_at = position(fields, PERF_SAMPLE_TIME, before_time);
    event->sample_id_at =
        has_identifier
            ? 8
            : position(fields, PERF_SAMPLE_ID, before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    if (!event->recorded.attr.sample_id_all)
        return;
    event->trailer_time_at = position(fields, PERF_SAMPLE_TIME, after_time);
    event->trailer_id_at = has_identifier ? 8 : position(fields, PERF_SAMPLE_ID, after_id);
    event->trailer_size =
        size_of_fields(fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | after_time));
}

struct error *event_table_add_id(struct event_table *table, uint64_t id, uint32_t index)
{
    if (table->by_id.count >= MAX_IDS)
        return error_new("its events have more than %d counters, which is the limit", MAX_IDS);
    *hash_map_at(&table->by_id, id, 0) = index + 1;
    table->highest_id = MAX_OF(table->highest_id, id);
    return NULL;
}

struct error *event_table_add(struct event_table *table, struct cursor attr, struct cursor ids)
{
    if (table->all.count >= MAX_EVENTS)
        return error_new("it has more than %d events, which is the limit", MAX_EVENTS);
    struct event read = {.recorded.index = (uint32_t)table->all.count};
    TRY(read_attr(attr, &read.recorded.attr));
    find_positions(&read);
    struct event *event = xmalloc(sizeof *event);
    *event = read;
    vector_push(&table->all, event);

    const struct event *first = table->all.items[0];
    table->has_paired_records |=
        event->recorded.attr.type == PERF_TYPE_TRACEPOINT || event->recorded.attr.context_switch;
    table->is_timed |= event->trailer_time_at != 0;
    table->layouts_differ |= event->sample_time_at != first->sample_time_at ||
                             event->trailer_time_at != first->trailer_time_at;
    while (ids.left >= sizeof(uint64_t))
        TRY(event_table_add_id(table, cursor_u64(&ids), read.recorded.index));
    return NULL;
}

size_t trailer_end(const struct event_table *table, const struct raw_record *record)
{
    if (record->type != PERF_RECORD_KSYMBOL)
        return record->size;
    // Some kernels count the trailer once more for each earlier listener, and write it only once.
    struct cursor body = raw_record_body(record);
    cursor_take(&body, 16);
    cursor_string(&body);
    size_t trailer_size = table->all.items[0]->trailer_size;
    size_t end = (record->size - body.left + 7) / 8 * 8 + trailer_size;
    return MIN_OF(end, record->size);
}

void event_table_deinit(struct event_table *table)
{
    vector_each (event, &table->all)
        free(*event);
    vector_deinit(&table->all);
    hash_map_deinit(&table->by_id);
}

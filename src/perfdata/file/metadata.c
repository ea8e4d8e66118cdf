#include "perfdata/file/metadata.h"

#include "base/text.h"
#include "perfdata/decode/event_names.h"

#include <time.h>

enum {
    EVENT_TYPE_NAME_SIZE = 64,
    UPDATE_OF_NAME = 2,
};

void metadata_read_event_types(struct metadata *metadata, struct cursor entries)
{
    while (entries.left > sizeof(uint64_t)) {
        uint64_t config = cursor_u64(&entries);
        struct cursor field = cursor_part(&entries, MIN_OF(entries.left, EVENT_TYPE_NAME_SIZE));
        const char *name = cursor_string(&field);
        if (strchr(name, ':'))
            *hash_map_at(&metadata->tracepoint_names, config, 0) =
                intern_text(&metadata->texts, name);
    }
}

static struct error *read_attr_record(struct metadata *metadata, struct cursor body)
{
    struct cursor ids = body;
    uint32_t size = (cursor_u32(&ids), cursor_u32(&ids));
    cursor_take(&ids, (size ? size : PERF_ATTR_SIZE_VER0) - 2 * sizeof(uint32_t));
    return event_table_add(&metadata->events, body, ids);
}

static void read_event_update(struct metadata *metadata, struct cursor *body)
{
    uint64_t what = cursor_u64(body);
    struct event *event = event_with_id(&metadata->events, cursor_u64(body));
    if (what == UPDATE_OF_NAME && event)
        event->given_name = interner_keep(&metadata->texts, cursor_string(body));
}

static struct error *read_simpleperf_ids(struct metadata *metadata, struct cursor *body)
{
    for (uint64_t count = cursor_u64(body); count && !body->overran; count--) {
        uint64_t index = cursor_u64(body);
        uint64_t id = cursor_u64(body);
        if (!body->overran && index < metadata->events.all.count)
            TRY(event_table_add_id(&metadata->events, id, (uint32_t)index));
    }
    return NULL;
}

// After `perf inject --guest-data`, a second array gives each counter's virtual machine.
static void read_id_index(struct metadata *metadata, struct cursor *body)
{
    uint64_t count = cursor_u64(body);
    struct cursor counters = *body;
    cursor_take_array(body, count, 4 * sizeof(uint64_t)); // id, index, cpu, tid
    for (; count && !body->overran && body->left >= 2 * sizeof(uint64_t); count--) {
        struct event *event = event_with_id(&metadata->events, cursor_u64(&counters));
        cursor_take_array(&counters, 3, sizeof(uint64_t));
        int32_t machine_pid = (int32_t)cursor_u64(body);
        cursor_u64(body); // the virtual processor
        if (event)
            event->recorded.machine_pid = machine_pid;
    }
}

struct error *metadata_read_record(struct metadata *metadata, const struct raw_record *record,
                                   bool *is_malformed)
{
    struct cursor body = raw_record_body(record);
    *is_malformed = false;
    switch (record->type) {
    case TYPE_ATTR:
        TRY(read_attr_record(metadata, body));
        break;
    case TYPE_EVENT_TYPE:
        metadata_read_event_types(metadata, body);
        break;
    case TYPE_EVENT_UPDATE:
        read_event_update(metadata, &body);
        break;
    case TYPE_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        // An empty record ends the features. Its number, HEADER_LAST_FEATURE, varies by version.
        *is_malformed = body.left && !metadata_read_feature(metadata, feature, body);
        break;
    }
    case TYPE_ID_INDEX:
        read_id_index(metadata, &body);
        return NULL;
    case TYPE_STAT_CONFIG:
        metadata->is_from_perf_stat = true;
        return NULL;
    case TYPE_BUILD_ID:
        *is_malformed = !build_id_table_add(&metadata->build_ids, record);
        return NULL;
    case TYPE_TIME_CONV:
        metadata->info.tsc.shift = cursor_u64(&body);
        metadata->info.tsc.mult = cursor_u64(&body);
        metadata->info.tsc.zero = cursor_u64(&body);
        metadata->info.tsc.cycles = cursor_u64(&body);
        metadata->info.tsc.mask = cursor_u64(&body);
        cursor_u8(&body);
        if (!cursor_u8(&body)) // cap_user_time_short
            metadata->info.tsc.mask = 0;
        return NULL;
    case TYPE_SIMPLEPERF_EVENT_ID:
        return read_simpleperf_ids(metadata, &body);
    default:
        return NULL;
    }
    *is_malformed |= body.overran;
    metadata->is_changed = true;
    return NULL;
}

static const char *text_for(const struct metadata *metadata, const struct hash_map *texts,
                            uint64_t key)
{
    return interner_text(&metadata->texts, hash_map_get(texts, key, 0));
}

static const char *pmu_of(const struct metadata *metadata, const struct perf_event_attr *attr)
{
    uint32_t type = attr->type;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        type = attr->config >> 32 ? (uint32_t)(attr->config >> 32) : PERF_TYPE_RAW;
    return fixed_pmu_name(type) ? fixed_pmu_name(type)
                                : text_for(metadata, &metadata->pmu_names, type);
}

// An unfinished recording does not name its architecture, but on these two the set of registers
// that perf samples for unwinding is unique.
static const char *arch_of_registers(uint64_t mask)
{
    static const uint64_t arm64_vector_granule = 1ULL << 46;
    switch (mask & ~arm64_vector_granule) {
    case 0xff0fff:
        return "x86_64";
    case 0x1ffffffff:
        return "aarch64";
    default:
        return NULL;
    }
}

static void describe_event(struct metadata *metadata, struct event *event)
{
    struct recorded_event *recorded = &event->recorded;
    const struct perf_event_attr *attr = &recorded->attr;
    recorded->pmu = pmu_of(metadata, attr);
    recorded->name = event->given_name && *event->given_name ? event->given_name : NULL;
    if (attr->type == PERF_TYPE_TRACEPOINT) {
        const struct tracepoint *known = tracepoint_with_id(&metadata->tracepoints, attr->config);
        recorded->trace_format = known ? &known->format : NULL;
        if (!recorded->name)
            recorded->name =
                known ? known->name : text_for(metadata, &metadata->tracepoint_names, attr->config);
    }
    if (!recorded->name) {
        SCOPED(buffer_deinit) struct buffer name = {0};
        event_append_name(&name, attr, recorded->pmu);
        recorded->name = interner_keep(&metadata->texts, buffer_text(&name));
    }
    recorded->is_off_cpu = attr->type == PERF_TYPE_SOFTWARE &&
                           attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
                           text_starts_with(recorded->name, "offcpu-time");
    recorded->unit = event_unit(recorded);
    event->implied_period = event_implied_period(attr);
    event->is_one_branch = event_is_one_branch(recorded);
    if (!metadata->info.arch && attr->sample_type & PERF_SAMPLE_STACK_USER)
        metadata->info.arch = arch_of_registers(attr->sample_regs_user);
    if (attr->use_clockid) {
        metadata->info.clock = clock_name(attr->clockid);
        if (attr->clockid == CLOCK_REALTIME) {
            metadata->info.has_wall_clock = true;
            metadata->info.wall_offset_ns = 0;
        }
    }
}

// An unfinished recording does not list its groups, but perf disables only their leaders.
static bool is_in_group_of_previous(const struct recorded_event *event, bool has_groups)
{
    if (!has_groups)
        return !event->attr.disabled;
    return event->group_leader && event->group_leader != event;
}

// If one member of a group asks for branch counters, the branch stacks of all have them.
static void find_branch_counters(const struct event_table *table)
{
    struct event **events = table->all.items;
    bool has_groups = false;
    for (size_t i = 0; i < table->all.count; i++)
        has_groups |= events[i]->recorded.group_leader != NULL;
    for (size_t first = 0, end = 0; first < table->all.count;) {
        uint64_t types = 0;
        do
            types |= events[end++]->recorded.attr.branch_sample_type;
        while (end < table->all.count &&
               is_in_group_of_previous(&events[end]->recorded, has_groups));
        for (; first < end; first++)
            events[first]->has_branch_counters = types & BRANCH_HAS_COUNTERS;
    }
}

void metadata_describe_events(struct metadata *metadata)
{
    // Old events are described again only on a change, and new ones are always described.
    size_t first = metadata->is_changed ? 0 : metadata->described_events.count;
    metadata->described_events.count = first;
    for (size_t i = first; i < metadata->events.all.count; i++) {
        describe_event(metadata, metadata->events.all.items[i]);
        vector_push(&metadata->described_events, &metadata->events.all.items[i]->recorded);
    }
    if (first < metadata->events.all.count)
        find_branch_counters(&metadata->events);
    metadata->info.events = metadata->described_events.items;
    metadata->info.event_count = metadata->described_events.count;
    metadata->info.highest_event_id = metadata->events.highest_id;
    metadata->is_changed = false;
}

void metadata_deinit(struct metadata *metadata)
{
    event_table_deinit(&metadata->events);
    build_id_table_deinit(&metadata->build_ids);
    tracepoints_deinit(&metadata->tracepoints);
    interner_deinit(&metadata->texts);
    hash_map_deinit(&metadata->pmu_names);
    hash_map_deinit(&metadata->tracepoint_names);
    vector_deinit(&metadata->described_events);
}

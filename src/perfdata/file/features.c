// Reads the feature sections: facts about the machine, and the names and groups of events.
#include "base/buffer.h"
#include "perfdata/file/metadata.h"
#include "secrets/secrets.h"

enum {
    CLOCK_DATA_VERSION = 1
};

// A length, then text that is padded to it. NULL if it is empty or cut off.
static const char *read_text(struct metadata *metadata, struct cursor *section)
{
    struct cursor field = cursor_part(section, cursor_u32(section));
    size_t length = field.left ? strnlen((const char *)field.next, field.left) : 0;
    return length
               ? interner_text(&metadata->texts, intern_bytes(&metadata->texts, field.next, length))
               : NULL;
}

static void read_command_line(struct metadata *metadata, struct cursor *section)
{
    SCOPED(buffer_deinit) struct buffer line = {0};
    SCOPED(buffer_deinit) struct buffer arguments = {0};
    for (uint32_t count = cursor_u32(section); count && !section->overran; count--) {
        const char *word = read_text(metadata, section);
        buffer_printf(&line, "%s%s", line.size ? " " : "", word ? word : "");
        if (line.size)
            buffer_append(&arguments, word ? word : "", word ? strlen(word) + 1 : 1);
    }
    if (!line.size)
        return;
    char *masked = secrets_mask_arguments(arguments.bytes, arguments.size);
    metadata->info.command_line = interner_keep(&metadata->texts, masked);
    metadata->info.unmasked_command_line = interner_keep(&metadata->texts, buffer_text(&line));
    free(masked);
}

static void read_event_names(struct metadata *metadata, struct cursor *section)
{
    const struct event_table *events = &metadata->events;
    uint32_t count = cursor_u32(section);
    uint32_t attr_size = cursor_u32(section);
    for (uint32_t i = 0; i < count && !section->overran; i++) {
        cursor_take(section, attr_size);
        uint32_t id_count = cursor_u32(section);
        const char *name = read_text(metadata, section);
        struct cursor ids = cursor_part(section, (uint64_t)id_count * sizeof(uint64_t));
        struct event *event = id_count ? event_with_id(events, cursor_u64(&ids)) : NULL;
        if (!event && count == events->all.count)
            event = events->all.items[i];
        if (event && !section->overran)
            event->given_name = name;
    }
}

static void read_pmu_names(struct metadata *metadata, struct cursor *section)
{
    for (uint32_t count = cursor_u32(section); count && !section->overran; count--) {
        uint32_t type = cursor_u32(section);
        const char *name = read_text(metadata, section);
        if (name)
            *hash_map_at(&metadata->pmu_names, type, 0) = intern_text(&metadata->texts, name);
    }
}

static void read_groups(struct metadata *metadata, struct cursor *section)
{
    struct event **events = metadata->events.all.items;
    for (uint32_t count = cursor_u32(section); count && !section->overran; count--) {
        read_text(metadata, section);
        uint64_t leader = cursor_u32(section);
        uint64_t end = leader + cursor_u32(section);
        for (uint64_t i = leader;
             i < end && end <= metadata->events.all.count && !events[i]->recorded.group_leader; i++)
            events[i]->recorded.group_leader = &events[leader]->recorded;
    }
}

static void read_clock_data(struct recording_info *info, struct cursor *section)
{
    uint32_t version = cursor_u32(section);
    cursor_u32(section); // the clock, which the attrs name too
    uint64_t wall_ns = cursor_u64(section);
    uint64_t clock_ns = cursor_u64(section);
    if (version == CLOCK_DATA_VERSION && !section->overran) {
        info->has_wall_clock = true;
        info->wall_offset_ns = (int64_t)(wall_ns - clock_ns);
    }
}

// One line "name,type,config" for each event, in order.
static void read_simpleperf_names(struct metadata *metadata, const char *lines)
{
    vector_each (event, &metadata->events.all) {
        uint32_t name = intern_bytes(&metadata->texts, lines, strcspn(lines, ",\n"));
        (*event)->given_name = interner_text(&metadata->texts, name);
        lines = strchr(lines, '\n');
        if (!lines++)
            return;
    }
}

static void read_simpleperf_meta(struct metadata *metadata, struct cursor *section)
{
    metadata->events.is_from_simpleperf = true;
    while (section->left && *section->next) {
        const char *key = cursor_string(section);
        const char *value = cursor_string(section);
        if (strcmp(key, "event_type_info") == 0)
            read_simpleperf_names(metadata, value);
        else if (strcmp(key, "simpleperf_version") == 0)
            metadata->info.recorder_version = interner_keep(&metadata->texts, value);
        else if (strcmp(key, "kernel_version") == 0)
            metadata->info.kernel_release = interner_keep(&metadata->texts, value);
    }
}

bool metadata_read_feature(struct metadata *metadata, uint64_t feature, struct cursor section)
{
    struct recording_info *info = &metadata->info;
    const char **texts[] = {
        [FEATURE_HOSTNAME] = &info->hostname,        [FEATURE_OS_RELEASE] = &info->kernel_release,
        [FEATURE_VERSION] = &info->recorder_version, [FEATURE_ARCH] = &info->arch,
        [FEATURE_CPU_MODEL] = &info->cpu_model,      [FEATURE_CPU_ID] = &info->cpu_id,
    };
    if (feature < COUNT_OF(texts) && texts[feature])
        *texts[feature] = read_text(metadata, &section);
    switch (feature) {
    case FEATURE_TRACING_DATA:
        return tracepoints_read(&metadata->tracepoints, (struct span){section.next, section.left});
    case FEATURE_BUILD_ID:
        return build_id_table_add_section(&metadata->build_ids, section);
    case FEATURE_CPU_COUNT:
        cursor_u32(&section); // those that could be online
        info->cpu_count = cursor_u32(&section);
        break;
    case FEATURE_TOTAL_MEMORY:
        info->memory_bytes = cursor_u64(&section) * 1024;
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(metadata, &section);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(metadata, &section);
        break;
    case FEATURE_PMU_NAMES:
        read_pmu_names(metadata, &section);
        break;
    case FEATURE_GROUPS:
        read_groups(metadata, &section);
        break;
    case FEATURE_CLOCK_DATA:
        read_clock_data(info, &section);
        break;
    case FEATURE_SIMPLEPERF_FILES:
    case FEATURE_SIMPLEPERF_FILES_AS_PROTOBUF:
        if (section.left)
            info->simpleperf_files = (struct span){
                arena_copy(&metadata->texts.arena, section.next, section.left), section.left};
        info->has_protobuf_files = feature == FEATURE_SIMPLEPERF_FILES_AS_PROTOBUF;
        break;
    case FEATURE_SIMPLEPERF_META:
        read_simpleperf_meta(metadata, &section);
        break;
    default:
        break;
    }
    return !section.overran;
}

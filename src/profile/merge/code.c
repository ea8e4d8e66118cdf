// Merges binaries, locations and call trees.
#include "profile/merge/added_profile.h"

#include "elf/zip.h"
#include "machine/dso_table.h"

// Recordings of one boot have the same wall_offset_ns, apart from adjustments of the wall clock.
static const int64_t boot_slack_ns = 10000000000;

// Numbers the boots of all hosts. A time is put into a slot, and joins a boot in a slot nearby.
static uint32_t boot_of(struct merge *merge, const struct merged_recordings_row *recording)
{
    uint32_t host = intern_text(&merge->boot_hosts, recording->hostname);
    if (recording->wall_offset_ns == SQL_NULL)
        return hash_map_number(&merge->boots, (uint64_t)recording->id, UINT32_MAX);
    uint64_t slot = (uint64_t)(recording->wall_offset_ns / boot_slack_ns);
    for (uint64_t near = slot - 1; near != slot + 2; near++)
        if (hash_map_get(&merge->boots, near, host))
            return hash_map_get(&merge->boots, near, host);
    return hash_map_number(&merge->boots, slot, host);
}

// A build id stands for the same code on every host. Without one, a file is known only on its
// host, and other code only within one boot. JIT code also belongs to one process.
static void append_identity(struct merge *merge, struct buffer *key, const struct dsos_row *dso,
                            const struct merged_recordings_row *recording)
{
    enum dso_kind kind = dso_kind_from_name(dso->kind);
    bool is_jit = kind == DSO_PERF_MAP || kind == DSO_JITDUMP;
    key_append_text(key, dso->path);
    key_append_text(key, dso->name);
    key_append_text(key, dso->build_id);
    int64_t code[] = {kind, dso->anchor_address, path_is_zip_file(dso->path) ? dso->map_offset : 0};
    buffer_append(key, code, sizeof code);
    if (dso->build_id && !is_jit)
        return;
    key_append_text(key, recording->hostname);
    int64_t place[] = {kind == DSO_FILE ? 0 : boot_of(merge, recording),
                       dso->device,
                       dso->inode,
                       dso->replaced_at_ns,
                       is_jit ? dso->pid : 0,
                       dso->process_start_ns,
                       dso->process_ended_at_ns};
    buffer_append(key, place, sizeof place);
}

// Gives the dso's id in the merge. A rebuilt file often gets its old inode with a new generation,
// so the generation is part of the key. But perf records none for a file that was mapped before the
// recording began. Such a dso is taken for the file that the same process mapped in another
// recording.
static uint32_t number_dso(struct merge *merge, const struct dsos_row *dso,
                           const struct merged_recordings_row *recording)
{
    SCOPED(buffer_deinit) struct buffer key = {0};
    append_identity(merge, &key, dso, recording);
    uint32_t identity = intern_bytes(&merge->dso_keys, key.bytes, key.size);
    uint64_t generation = dso->build_id ? 0 : zero_if_null(dso->inode_generation);
    int64_t mapper[] = {dso->build_id ? 0 : dso->pid,
                        dso->build_id ? 0 : boot_of(merge, recording)};
    buffer_append(&key, mapper, sizeof mapper);
    uint32_t mapped = intern_bytes(&merge->dso_keys, key.bytes, key.size);
    uint32_t id = generation ? 0 : hash_map_get(&merge->dso_ids, 0, mapped);
    id = id ? id : hash_map_get(&merge->dso_ids, generation, identity);
    if (!id)
        id = *hash_map_at(&merge->dso_ids, generation, identity) =
            (uint32_t)merge->profile.dsos.count + 1;
    if (generation)
        *hash_map_at(&merge->dso_ids, 0, mapped) = id;
    return id;
}

// `perf2db symbolize` trusts no file that changed after the recording, so the earliest one counts.
static void update_dso(struct profile *merged, struct dsos_row *kept, const struct dsos_row *dso,
                       const struct merged_recordings_row *recording)
{
    if (recording->file_time_ns < merged->recordings.items[kept->recording_id - 1].file_time_ns) {
        kept->recording_id = recording->id;
        kept->device = dso->device;
        kept->inode = dso->inode;
        kept->inode_generation = dso->inode_generation;
        kept->replaced_at_ns = dso->replaced_at_ns;
    }
    if (!kept->symbol_source) {
        kept->symbol_source = arena_strdup(&merged->text, dso->symbol_source);
        kept->symbol_path = arena_strdup(&merged->text, dso->symbol_path);
    }
    if (!kept->problem) {
        kept->problem = arena_strdup(&merged->text, dso->problem);
        kept->remedy = arena_strdup(&merged->text, dso->remedy);
    }
}

uint32_t merge_dso(struct added_profile *added, uint32_t id)
{
    if (!id || added->dso_ids[id])
        return added->dso_ids[id];
    struct profile *merged = &added->merge->profile;
    const struct dsos_row *dso = &added->profile->dsos.items[id - 1];
    const struct merged_recordings_row *recording =
        &merged->recordings.items[added->recordings_before + MAX_OF(dso->recording_id, 1) - 1];
    uint32_t new_id = number_dso(added->merge, dso, recording);
    if (new_id > merged->dsos.count) {
        row_copy(vector_add(&merged->dsos), TABLE_DSOS, dso, &merged->text);
        merged->dsos.items[new_id - 1].recording_id = recording->id;
    }
    update_dso(merged, &merged->dsos.items[new_id - 1], dso, recording);
    return added->dso_ids[id] = new_id;
}

// The frames are part of the key. So an address that one recording could name and another could
// not, or that they named differently, keeps the costs that each name had.
static uint32_t merge_location(struct added_profile *added, uint32_t id)
{
    const struct profile *profile = added->profile;
    struct profile *merged = &added->merge->profile;
    struct location location = profile->locations.items[id - 1];
    location.dso_id = merge_dso(added, location.dso_id);
    int64_t address = profile->addresses.items[id - 1];
    size_t count;
    const struct frame *frames = frames_at(&profile->frames, id, &count);
    count = frames_count(&profile->frames, id);

    struct buffer *key = &added->key;
    uint64_t place[] = {location.dso_id, location.offset, location.mode, (uint64_t)address};
    key->size = 0;
    buffer_append(key, place, sizeof place);
    for (size_t i = 0; i < count; i++) {
        struct source_frame frame = frames_describe(&profile->frames, &frames[i]);
        uint32_t names[] = {intern_text(&merged->frames.names, frame.name),
                            intern_text(&merged->frames.files, frame.file), frame.line};
        buffer_append(key, names, sizeof names);
    }
    uint32_t new_id = intern_bytes(&added->merge->location_keys, key->bytes, key->size);
    if (new_id <= merged->locations.count)
        return new_id;

    struct source_frame *named = xcalloc(count, sizeof *named);
    for (size_t i = 0; i < count; i++)
        named[i] = frames_describe(&profile->frames, &frames[i]);
    vector_push(&merged->locations, location);
    vector_push(&merged->addresses, address);
    frames_add_location(&merged->frames, location.dso_id, named, count);
    free(named);
    return new_id;
}

void merge_code(struct added_profile *added)
{
    const struct profile *profile = added->profile;
    struct profile *merged = &added->merge->profile;
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        added->location_ids[id] = merge_location(added, id);
    for (uint32_t id = 1; id <= profile->tree.nodes.count; id++) {
        struct call_node old = profile->tree.nodes.items[id - 1];
        struct call_node node = {added->stack_ids[old.parent_id],
                                 added->location_ids[old.location_id]};
        uint8_t ending = profile->tree.endings.items[id - 1];
        added->stack_ids[id] = hash_map_number(
            &added->merge->node_ids, (uint64_t)node.parent_id << 32 | node.location_id, ending);
        if (added->stack_ids[id] > merged->tree.nodes.count) {
            vector_push(&merged->tree.nodes, node);
            vector_push(&merged->tree.endings, ending);
        }
    }
    for (size_t ending = 0; ending < ENDING_COUNT; ending++)
        if (!merged->ending_remedies[ending])
            merged->ending_remedies[ending] =
                arena_strdup(&merged->text, profile->ending_remedies[ending]);
}

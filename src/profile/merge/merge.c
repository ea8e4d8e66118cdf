#include "profile/merge/added_profile.h"

#include "base/text.h"
#include "base/version.h"
#include "perfdata/lineage.h"
#include "profile/repeats.h"
#include "profile/rollups/wait_sites.h"
#include "profile/select/select.h"
#include "profile/write.h"

#include <inttypes.h>
#include <xxhash.h>

void row_keep_common(void *kept, enum table table, const void *other)
{
    const struct table_description *description = &table_descriptions[table];
    for (size_t i = 0; i < description->column_count; i++) {
        const struct column *column = &description->columns[i];
        void *field = (char *)kept + column->offset;
        const void *others = (const char *)other + column->offset;
        bool is_id = column->kind == COLUMN_ID || column->kind == COLUMN_PROFILE ||
                     column->kind == COLUMN_REFERENCE;
        if (column->kind == COLUMN_TEXT) {
            if (!text_equal(*(const char **)field, *(const char *const *)others))
                *(const char **)field = NULL;
        } else if (!is_id && *(int64_t *)field != *(const int64_t *)others) {
            *(int64_t *)field = SQL_NULL;
        }
    }
}

// A process stands for all of that name, so its times and its parent mean nothing.
static uint32_t merge_process(struct merge *merge, struct processes_row process)
{
    process.parent_id = 0;
    process.parent_pid = process.start_ns = process.end_ns = SQL_NULL;
    process.started_by = process.ended_by = NULL;
    SCOPED(buffer_deinit) struct buffer key = {0};
    key_append_text(&key, process.name);
    uint32_t id = intern_bytes(&merge->process_keys, key.bytes, key.size);
    struct profile *merged = &merge->profile;
    if (id > merged->processes.count)
        row_copy(vector_add(&merged->processes), TABLE_PROCESSES, &process, &merged->text);
    row_keep_common(&merged->processes.items[id - 1], TABLE_PROCESSES, &process);
    return id;
}

uint32_t merge_thread(struct added_profile *added, uint32_t id)
{
    if (!id || added->thread_ids[id])
        return added->thread_ids[id];
    struct profile *merged = &added->merge->profile;
    struct threads_row thread = added->profile->threads.items[id - 1];
    thread.process_id =
        merge_process(added->merge, added->profile->processes.items[thread.process_id - 1]);
    thread.start_ns = thread.end_ns = SQL_NULL;
    SCOPED(buffer_deinit) struct buffer key = {0};
    buffer_append(&key, &thread.process_id, sizeof thread.process_id);
    key_append_text(&key, thread.comm);
    uint32_t new_id = intern_bytes(&added->merge->thread_keys, key.bytes, key.size);
    if (new_id > merged->threads.count)
        row_copy(vector_add(&merged->threads), TABLE_THREADS, &thread, &merged->text);
    row_keep_common(&merged->threads.items[new_id - 1], TABLE_THREADS, &thread);
    merged->threads.items[new_id - 1].id = new_id;
    return added->thread_ids[id] = new_id;
}

static void add_recording(struct merge *merge, const struct merged_recordings_row *recording)
{
    struct profile *merged = &merge->profile;
    struct merged_recordings_row *row = vector_add(&merged->recordings);
    row_copy(row, TABLE_MERGED_RECORDINGS, recording, &merged->text);
    row->id = (int64_t)merged->recordings.count;
    row->fingerprint =
        arena_strndup(&merged->text, row->fingerprint, strcspn(row->fingerprint, "-"));
    intern_text(&merge->recording_keys, recording_key(row->lineage).text);
}

size_t merge_count_known(const struct merge *merge, const struct profile *profile)
{
    size_t count =
        interner_find(&merge->recording_keys, recording_key(profile->header.lineage).text) != 0;
    vector_each (recording, &profile->recordings)
        count += interner_find(&merge->recording_keys, recording_key(recording->lineage).text) != 0;
    return count;
}

static void add_recordings(struct merge *merge, const struct profile *profile)
{
    vector_each (recording, &profile->recordings)
        add_recording(merge, recording);
    if (profile->recordings.count)
        return;
    const struct profiles_row *header = &profile->header;
    struct merged_recordings_row row = {.fingerprint = header->fingerprint,
                                        .name = header->name,
                                        .hostname = header->hostname,
                                        .arch = header->arch,
                                        .kernel_release = header->kernel_release,
                                        .started_at = header->started_at,
                                        .started_at_is_exact = header->started_at_is_exact,
                                        .duration_ns = header->duration_ns,
                                        .wall_offset_ns = header->wall_offset_ns,
                                        .file_time_ns = header->file_time_ns,
                                        .is_complete = header->is_complete,
                                        .sample_count = header->sample_count,
                                        .input_path = header->input_path,
                                        .lineage = header->lineage};
    vector_each (dso, &profile->dsos)
        if (text_equal(dso->kind, "kernel"))
            row.kernel_build_id = dso->build_id;
    add_recording(merge, &row);
}

static void keep_common_labels(struct merge *merge, const label_list *labels)
{
    size_t count = 0;
    vector_each (kept, &merge->labels)
        vector_each (label, labels)
            if (text_equal(kept->key, label->key) && text_equal(kept->value, label->value)) {
                merge->labels.items[count++] = *kept;
                break;
            }
    merge->labels.count = count;
}

static void add_header(struct merge *merge, const struct profiles_row *header,
                       const label_list *labels)
{
    struct profile *merged = &merge->profile;
    if (!merged->recordings.count) {
        row_copy(&merged->header, TABLE_PROFILES, header, &merged->text);
        vector_each (label, labels)
            vector_push(&merge->labels, (struct label){arena_strdup(&merged->text, label->key),
                                                       arena_strdup(&merged->text, label->value)});
    }
    int64_t imported_at = MAX_OF(merged->header.imported_at, header->imported_at);
    row_keep_common(&merged->header, TABLE_PROFILES, header);
    merged->header.imported_at = imported_at;
    keep_common_labels(merge, labels);
}

static void added_profile_deinit(struct added_profile *added)
{
    free(added->event_ids);
    free(added->thread_ids);
    free(added->dso_ids);
    free(added->location_ids);
    free(added->stack_ids);
    buffer_deinit(&added->key);
}

void merge_add(struct merge *merge, const struct profile *profile, const struct extra_rows *extra)
{
    struct profile *merged = &merge->profile;
    SCOPED(added_profile_deinit)
    struct added_profile added = {
        merge,
        profile,
        .recordings_before = (uint32_t)merged->recordings.count,
        .event_ids = xcalloc(profile->events.count + 1, sizeof(uint32_t)),
        .thread_ids = xcalloc(profile->threads.count + 1, sizeof(uint32_t)),
        .dso_ids = xcalloc(profile->dsos.count + 1, sizeof(uint32_t)),
        .location_ids = xcalloc(profile->locations.count + 1, sizeof(uint32_t)),
        .stack_ids = xcalloc(profile->tree.nodes.count + 1, sizeof(uint32_t)),
    };
    add_header(merge, &profile->header, &extra->labels);
    add_recordings(merge, profile);
    merge_events(&added);
    merge_code(&added);
    vector_each (entry, &profile->thread_stack_costs.entries)
        cost_table_add(&merge->costs,
                       (struct cost_owner){added.event_ids[entry->key.event_id],
                                           added.stack_ids[entry->key.stack_id],
                                           merge_thread(&added, entry->key.thread_id)},
                       entry->cost);
    vector_each (row, &extra->rows)
        summed_rows_add(&merge->summed, &added, *row);
    vector_each (diagnostic, &profile->diagnostics.all) {
        bool is_new = !diagnostics_have(&merged->diagnostics, diagnostic->kind);
        diagnostics_add(&merged->diagnostics, diagnostic->severity,
                        is_new ? arena_strdup(&merged->text, diagnostic->kind) : diagnostic->kind,
                        diagnostic->count, "%s", diagnostic->detail);
    }
}

struct table_reader {
    struct extra_rows *extra;
    enum table table;
};

static void read_extra_row(void *context, const void *row)
{
    const struct table_reader *reader = context;
    extra_rows_add(reader->extra, reader->table, row);
}

struct error *merge_read(struct profile *profile, struct extra_rows *extra, struct store *store,
                         int64_t profile_id)
{
    static const struct narrowing keeps_all;
    SCOPED(selected_profile_deinit) struct selected_profile selected;
    struct error *error = profile_select(&selected, store, profile_id, &keeps_all, NULL,
                                         PART_THREAD_COSTS | PART_DIAGNOSTICS | PART_RECORDINGS);
    *profile = selected.profile;
    selected.profile = (struct profile){0};
    *extra = (struct extra_rows){0};
    for (enum table table = 0; table < TABLE_COUNT && !error; table++)
        if (extra_tables() & TABLE_BIT(table))
            error = stored_profile_read(&selected.stored, table, read_extra_row,
                                        &(struct table_reader){extra, table});
    return error;
}

// The digests are sums, so that they do not depend on the order in which recordings were merged.
static void describe_identity(struct profile *merged)
{
    uint64_t low = 0, high = 0, digest = 0;
    vector_each (recording, &merged->recordings) {
        uint64_t content = XXH3_64bits(recording->lineage, strlen(recording->lineage));
        XXH128_hash_t hash =
            XXH3_128bits_withSeed(recording->fingerprint, strlen(recording->fingerprint), content);
        low += hash.low64;
        high += hash.high64;
        digest += content;
    }
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%016" PRIx64 "%016" PRIx64, high, low);
    merged->header.fingerprint = arena_strdup(&merged->text, buffer_text(&text));
    char *lineage = lineage_to_text(&(struct lineage){.digest = digest, .is_sealed = true});
    merged->header.lineage = arena_strdup(&merged->text, lineage);
    free(lineage);
}

static void finish_header(struct profile *merged)
{
    struct profiles_row *header = &merged->header;
    const struct merged_recordings_row *first = merged->recordings.items;
    bool has_one_name = true;
    uint64_t duration_ns = 0;
    header->is_complete = header->started_at_is_exact = true;
    header->file_time_ns = first->file_time_ns;
    vector_each (recording, &merged->recordings) {
        has_one_name &= text_equal(recording->name, first->name);
        first = recording->started_at < first->started_at ? recording : first;
        duration_ns += zero_if_null(recording->duration_ns);
        header->is_complete &= recording->is_complete;
        header->started_at_is_exact &= recording->started_at_is_exact;
        header->file_time_ns = MIN_OF(header->file_time_ns, recording->file_time_ns);
    }
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_append_text(&name, first->name);
    if (!has_one_name)
        buffer_printf(&name, " and %zu more", merged->recordings.count - 1);
    header->name = arena_strdup(&merged->text, buffer_text(&name));
    header->started_at = first->started_at;
    header->duration_ns = null_if_zero(duration_ns);
    header->start_ns = header->wall_offset_ns = SQL_NULL;
    header->last_replaced_id = SQL_NULL;
    header->recording_count = (int64_t)merged->recordings.count;
    header->perf2db_version = PERF2DB_VERSION;
    describe_identity(merged);
}

// Most stacks are one thread's. Their row in stack_rollups says so, and they need no second one.
static void write_costs(const struct profile *merged, struct load *load)
{
    const uint32_t several = UINT32_MAX;
    SCOPED(hash_map_deinit) struct hash_map owners = {0};
    vector_each (entry, &merged->thread_stack_costs.entries) {
        uint32_t *owner = hash_map_at(&owners, entry->key.stack_id, entry->key.event_id);
        *owner = *owner || !entry->key.thread_id ? several : entry->key.thread_id;
    }
    vector_each (entry, &merged->stack_costs.entries) {
        uint32_t owner = hash_map_get(&owners, entry->key.stack_id, entry->key.event_id);
        load_add(load, &(struct stack_rollups_row){.event_id = entry->key.event_id,
                                                   .stack_id = entry->key.stack_id,
                                                   .thread_id = owner == several ? 0 : owner,
                                                   .samples = (int64_t)entry->cost.samples,
                                                   .period = (int64_t)entry->cost.period});
    }
    vector_each (entry, &merged->thread_stack_costs.entries)
        if (hash_map_get(&owners, entry->key.stack_id, entry->key.event_id) == several)
            load_add(load,
                     &(struct thread_stack_rollups_row){.event_id = entry->key.event_id,
                                                        .thread_id = entry->key.thread_id,
                                                        .stack_id = entry->key.stack_id,
                                                        .samples = (int64_t)entry->cost.samples,
                                                        .period = (int64_t)entry->cost.period});
}

void merge_write(struct merge *merge, struct load *load)
{
    struct profile *merged = &merge->profile;
    hash_map_deinit(&merge->node_ids);
    profile_replace_costs(merged, &merge->costs);
    merge_finish_events(merge);
    finish_header(merged);
    vector_each (row, &merge->summed.sums.rows)
        wait_sites_note_row(merged, row->table, row->fields);
    table_set tables = profile_tables() & ~TABLE_BIT(TABLE_STACK_ROLLUPS);
    profile_write(merged, tables & ~table_set_with(TRAIT_NAMED), load);
    load_end_samples(load, (int64_t)merged->dsos.count, (int64_t)merged->locations.count);
    profile_write(merged, tables & table_set_with(TRAIT_NAMED), load);
    write_costs(merged, load);
    vector_each (recording, &merged->recordings)
        load_add(load, recording);
    vector_each (row, &merge->summed.sums.rows)
        load_add_row(load, row->table, row->fields);
}

void merge_deinit(struct merge *merge)
{
    profile_deinit(&merge->profile);
    interner_deinit(&merge->recording_keys);
    interner_deinit(&merge->dso_keys);
    hash_map_deinit(&merge->dso_ids);
    interner_deinit(&merge->location_keys);
    interner_deinit(&merge->process_keys);
    interner_deinit(&merge->thread_keys);
    interner_deinit(&merge->boot_hosts);
    hash_map_deinit(&merge->boots);
    hash_map_deinit(&merge->node_ids);
    cost_table_deinit(&merge->costs);
    vector_deinit(&merge->period_squares);
    summed_rows_deinit(&merge->summed);
    vector_deinit(&merge->labels);
}

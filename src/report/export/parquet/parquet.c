// Profiles that the folder lacks are gathered into exports of one day and a bounded size. An export
// is written without the folder's lock. If another exporter has added one of its profiles by then,
// it is dropped and gathered anew.
#include "report/export/parquet/parquet.h"

#include "base/text.h"
#include "profile/event_match.h"
#include "report/export/parquet/folder.h"
#include "report/export/parquet/ledger.h"
#include "report/export/parquet/table_files.h"
#include "store/timestamp.h"

#include <inttypes.h>
#include <xxhash.h>

// An export ends at either of these limits, since its stacks and frames are held in memory.
enum {
    FULL_SAMPLE_COUNT = 2000000,
    FULL_PROFILE_COUNT = 10000,
};

// A selected profile.
struct export_member {
    const struct candidate *candidate;
    char day[sizeof "2024-05-01"];
    struct ledger_entry own;
    size_t first_entry, entry_count; // of its recordings
    bool is_settled;                 // it was added, or is not to be
};

struct exporter {
    struct scope *scope;
    const struct parquet_options *options;
    struct parquet_result *result;
    VECTOR(struct export_member) members; // by day
    VECTOR(struct ledger_entry) entries;
    VECTOR(struct export_member *) gathered;
    struct arena text;
};

static const struct ledger_entry *entry_of(const struct exporter *exporter,
                                           const struct export_member *member, size_t index)
{
    return &exporter->entries.items[member->first_entry + index];
}

static void read_header(void *context, const void *row)
{
    struct exporter *exporter = context;
    const struct profiles_row *header = row;
    struct export_member *member = &exporter->members.items[exporter->members.count - 1];
    int64_t time_ns = header->started_at == SQL_NULL ? header->file_time_ns : header->started_at;
    memcpy(member->day, timestamp_format(time_ns / 1000).text, sizeof member->day - 1);
    member->own = (struct ledger_entry){arena_strdup(&exporter->text, header->fingerprint),
                                        arena_strdup(&exporter->text, header->lineage),
                                        header->sample_count, header->filters != NULL};
}

static void read_merged_recording(void *context, const void *row)
{
    struct exporter *exporter = context;
    const struct merged_recordings_row *recording = row;
    const struct export_member *member = &exporter->members.items[exporter->members.count - 1];
    vector_push(&exporter->entries,
                (struct ledger_entry){arena_strdup(&exporter->text, recording->fingerprint),
                                      arena_strdup(&exporter->text, recording->lineage),
                                      recording->sample_count, member->own.is_filtered});
}

// Of two imports of one recording, the one without filters comes first, and is the one exported.
static int compare_members(const void *left, const void *right)
{
    const struct export_member *a = left, *b = right;
    int order = strcmp(a->day, b->day);
    order = order ? order : COMPARE(a->own.is_filtered, b->own.is_filtered);
    order = order ? order : COMPARE(a->candidate->started_at, b->candidate->started_at);
    return order ? order : COMPARE(a->candidate->id, b->candidate->id);
}

static struct error *read_members(struct exporter *exporter)
{
    vector_each (candidate, &exporter->scope->selection.candidates) {
        if (!candidate->is_on[SIDE_CHOSEN])
            continue;
        struct export_member *member = vector_add(&exporter->members);
        *member = (struct export_member){candidate, .first_entry = exporter->entries.count};
        struct stored_profile stored;
        TRY(stored_profile_find(&stored, exporter->scope->store, candidate->id));
        TRY(stored_profile_read(&stored, TABLE_PROFILES, read_header, exporter));
        if (member->candidate->is_merged)
            TRY(stored_profile_read(&stored, TABLE_MERGED_RECORDINGS, read_merged_recording,
                                    exporter));
        else
            vector_push(&exporter->entries, member->own);
        member->entry_count = exporter->entries.count - member->first_entry;
    }
    vector_sort(&exporter->members, compare_members);
    return NULL;
}

// If the folder has any of the member's recordings already, counts it as present or overlapping,
// and marks it as settled.
static struct error *look_up(struct exporter *exporter, struct export_member *member)
{
    SCOPED(buffer_deinit) struct buffer name = {0};
    size_t whole_count = 0;
    for (size_t i = 0; i < member->entry_count; i++) {
        enum holding holding;
        TRY(ledger_find(exporter->options->folder, entry_of(exporter, member, i), &holding, &name));
        member->is_settled |= holding != HOLDS_NOTHING;
        whole_count += holding == HOLDS_ALL;
    }
    struct parquet_result *result = exporter->result;
    if (member->is_settled && whole_count == member->entry_count) {
        result->present++;
    } else if (member->is_settled) {
        if (!result->overlapping.count)
            buffer_append(&result->overlapped_export, name.bytes, name.size);
        vector_push(&result->overlapping, member->candidate->id);
    }
    return NULL;
}

static bool add_if_all_new(const struct exporter *exporter, const struct export_member *member,
                           struct interner *recordings)
{
    for (size_t i = 0; i < member->entry_count; i++)
        if (interner_find(recordings, entry_of(exporter, member, i)->lineage))
            return false;
    for (size_t i = 0; i < member->entry_count; i++)
        intern_text(recordings, entry_of(exporter, member, i)->lineage);
    return true;
}

// A second import of a recording is left for the next export, by when the ledger knows the first.
static struct error *gather(struct exporter *exporter, struct export_member *first)
{
    SCOPED(interner_deinit) struct interner recordings = {0};
    exporter->gathered.count = 0;
    int64_t sample_count = 0;
    for (struct export_member *member = first;
         member < exporter->members.items + exporter->members.count &&
         strcmp(member->day, first->day) == 0 && sample_count < FULL_SAMPLE_COUNT &&
         exporter->gathered.count < FULL_PROFILE_COUNT;
         member++) {
        if (!member->is_settled)
            TRY(look_up(exporter, member));
        if (member->is_settled || !add_if_all_new(exporter, member, &recordings))
            continue;
        vector_push(&exporter->gathered, member);
        sample_count += member->own.sample_count;
    }
    return NULL;
}

// The same profiles give the same id, so a copy of one folder into another repeats no export. It
// has 62 bits, which leaves room for the ids that count on from it.
static int64_t make_export_id(const struct exporter *exporter)
{
    const char *selection = exporter->options->selection;
    uint64_t hash = XXH3_64bits(selection, strlen(selection));
    vector_each (member, &exporter->gathered)
        for (size_t i = 0; i < (*member)->entry_count; i++) {
            const struct ledger_entry *entry = entry_of(exporter, *member, i);
            hash = XXH3_64bits_withSeed(entry->fingerprint, strcspn(entry->fingerprint, "-"),
                                        hash + (*member)->candidate->is_merged);
            hash = XXH3_64bits_withSeed(entry->lineage, strlen(entry->lineage), hash);
        }
    return (int64_t)(hash >> 2);
}

static struct error *write_member(struct exporter *exporter, struct export_member *member,
                                  struct table_files *files, uint64_t *sample_count)
{
    struct scope *scope = exporter->scope;
    const struct candidate *candidate = member->candidate;
    bool *is_taken = &scope->selection.is_taken[candidate->first_event];
    // --where is a condition on samples, which a wait or a call does not have the columns for.
    bool has_where = scope->narrowing->conditions.count;
    bool names_event = scope->selection.request->event, needs_sums = member->candidate->is_merged;
    for (size_t i = 0; i < candidate->event_count && !names_event; i++)
        if (event_is_derived(&scope->selection.events.items[candidate->first_event + i])) {
            is_taken[i] = !has_where;
            needs_sums |= is_taken[i];
        }
    SCOPED(selected_profile_deinit) struct selected_profile selected;
    TRY(profile_select(&selected, scope->store, candidate->id, scope->narrowing, is_taken,
                       PART_THREADS | (needs_sums ? PART_THREAD_COSTS : 0)));
    selected.copies_derived_samples = names_event;
    if (selected.lack) {
        scope->lack = selected.lack;
        vector_push(&scope->unusable, candidate->id);
    }
    // A merged profile that cannot be narrowed is left out of the ledger too, so that its
    // recordings can still be exported from another source.
    member->is_settled = selected.lack && candidate->is_merged;
    if (member->is_settled)
        return NULL;
    *sample_count += (uint64_t)selected.profile.header.sample_count;
    table_set omitted = has_where ? layout_timed_tables() & ~TABLE_BIT(TABLE_SAMPLES) : 0;
    if (narrowing_is_active(scope->narrowing)) // these sums cannot be narrowed
        omitted |= table_set_with(TRAIT_SUMMED);
    return table_files_add(files, &selected, omitted);
}

// Leaves the members unsettled if another exporter has added one of them.
static struct error *commit(struct exporter *exporter, struct staged_export *staged,
                            int64_t export_id, table_set filled, uint64_t sample_count)
{
    const struct parquet_options *options = exporter->options;
    SCOPED(folder_unlock) struct folder_lock lock;
    TRY(folder_lock(&lock, options->folder, options->selection));
    vector_each (member, &exporter->gathered) {
        TRY(look_up(exporter, *member));
        if ((*member)->is_settled)
            return NULL;
    }
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "date=%s/%" PRId64 ".parquet", exporter->gathered.items[0]->day,
                  export_id);
    vector_each (member, &exporter->gathered) {
        (*member)->is_settled = true;
        for (size_t i = 0; i < (*member)->entry_count; i++)
            TRY(ledger_add(options->folder, entry_of(exporter, *member, i), buffer_text(&name)));
    }
    TRY(staged_export_commit(staged, &lock, buffer_text(&name), filled, options->selection));
    exporter->result->added += exporter->gathered.count;
    exporter->result->sample_count += sample_count;
    return NULL;
}

static struct error *write_gathered(struct exporter *exporter)
{
    const struct parquet_options *options = exporter->options;
    SCOPED(staged_export_deinit) struct staged_export staged;
    TRY(staged_export_init(&staged, options->folder, options->readers));
    SCOPED(table_files_deinit) struct table_files files;
    table_files_init(&files, make_export_id(exporter),
                     *options->selection ? options->selection : NULL, staged.streams);
    uint64_t sample_count = 0;
    size_t written = 0;
    vector_each (member, &exporter->gathered) {
        TRY(write_member(exporter, *member, &files, &sample_count));
        if (!(*member)->is_settled)
            exporter->gathered.items[written++] = *member;
    }
    exporter->gathered.count = written;
    table_set filled = table_files_finish(&files);
    table_set costs = layout_timed_tables() | TABLE_BIT(TABLE_THREAD_STACK_ROLLUPS);
    if (written && (filled & costs || !narrowing_drops_samples(exporter->scope->narrowing)))
        return commit(exporter, &staged, files.export_id, filled, sample_count);
    // A selection that keeps nothing is usually a mistake, and must not claim the folder.
    vector_each (member, &exporter->gathered)
        (*member)->is_settled = true;
    return NULL;
}

static void exporter_deinit(struct exporter *exporter)
{
    vector_deinit(&exporter->members);
    vector_deinit(&exporter->entries);
    vector_deinit(&exporter->gathered);
    arena_deinit(&exporter->text);
}

static struct error *prepare_folder(const struct parquet_options *options)
{
    SCOPED(folder_unlock) struct folder_lock lock;
    return folder_lock(&lock, options->folder, options->selection);
}

struct error *export_parquet(struct scope *scope, const struct parquet_options *options,
                             struct parquet_result *result)
{
    SCOPED(exporter_deinit) struct exporter exporter = {scope, options, .result = result};
    TRY(read_members(&exporter));
    TRY(prepare_folder(options));
    vector_each (member, &exporter.members)
        while (!member->is_settled) {
            TRY(gather(&exporter, member));
            if (exporter.gathered.count)
                TRY(write_gathered(&exporter));
        }
    if (result->added || result->present || result->overlapping.count)
        return NULL;
    return error_new("%s: no sample meets the selection%s%s", store_name(scope->store),
                     scope->lack ? ", since they lack " : "", scope->lack ? scope->lack : "");
}

void parquet_result_deinit(struct parquet_result *result)
{
    vector_deinit(&result->overlapping);
    buffer_deinit(&result->overlapped_export);
}

#include "perfdata/recording.h"

#include "perfdata/decode/counters.h"
#include "perfdata/decode/side_band.h"
#include "perfdata/order/lookahead.h"

#include <inttypes.h>

struct recording {
    char *name;
    struct merger merger;
    struct lookahead lookahead;
    struct sample_decoder decoder;
    struct counters counters;
    struct queued_record group_read; // the sample that `counters` is reading
    struct record record;
    uint64_t period_sum;
};

struct error *recording_open(const struct recording_source *source, struct recording **recording)
{
    struct recording *opened = xcalloc(1, sizeof *opened);
    opened->name = xstrdup(source->name);
    struct error *error = error_wrap(merger_open(&opened->merger, source), "%s", opened->name);
    if (error)
        recording_close(opened);
    *recording = error ? NULL : opened;
    return error;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    lookahead_deinit(&recording->lookahead, &recording->merger);
    merger_deinit(&recording->merger);
    sample_decoder_deinit(&recording->decoder);
    counters_deinit(&recording->counters);
    free(recording->name);
    free(recording);
}

bool recording_is_at(const char *path)
{
    char *inside = xasprintf("%s/data", path);
    bool is_recording = input_is_recording(path) || input_is_recording(inside);
    free(inside);
    return is_recording;
}

const struct recording_info *recording_info(const struct recording *recording)
{
    return &recording->merger.scan.metadata.info;
}

static bool skip_damaged(struct recording *recording, const struct queued_record *queued,
                         const char *cause)
{
    const struct block *block = queued->block;
    read_stats_add_damage(&recording->merger.scan.stats, block->part,
                          block_offset_of(block, queued->raw.bytes),
                          "%sa record of type %" PRIu32 " %s",
                          block->is_decompressed ? "or in the compressed data after it, " : "",
                          queued->raw.type, cause);
    return false;
}

// No machine counts to 2^63, and a database could not add such periods up.
static inline bool count_period(struct recording *recording, const struct queued_record *queued)
{
    uint64_t period = recording->record.sample.period;
    if (UNLIKELY(period > INT64_MAX - recording->period_sum))
        return skip_damaged(recording, queued, "has an impossible period");
    recording->period_sum += period;
    return true;
}

static bool next_counter(struct recording *recording)
{
    struct scan *scan = &recording->merger.scan;
    while (counters_next(&recording->counters, &scan->metadata.events, &scan->stats,
                         &recording->record))
        if (count_period(recording, &recording->group_read))
            return true;
    return false;
}

// This and take_side_band return whether `recording->record` is now one for the caller.
static bool take_sample(struct recording *recording, const struct queued_record *queued)
{
    struct scan *scan = &recording->merger.scan;
    struct record *record = &recording->record;
    const struct event *event = event_of_record(&scan->metadata.events, &queued->raw);
    if (UNLIKELY(!event))
        return skip_damaged(recording, queued, "belongs to no recorded event");
    if (UNLIKELY(!sample_decode(&recording->decoder, event, &queued->raw, record)))
        return skip_damaged(recording, queued, "is malformed");
    scan->stats.sample_records++;
    if (UNLIKELY(has_deferred_callchain(&record->sample)))
        lookahead_join(&recording->lookahead, &recording->merger, queued->block, record);
    if (LIKELY(!(record->sample.fields & PERF_SAMPLE_READ)))
        return count_period(recording, queued);
    recording->group_read = *queued;
    counters_start(&recording->counters, &recording->decoder, record);
    return next_counter(recording);
}

static bool take_side_band(struct recording *recording, const struct queued_record *queued)
{
    struct scan *scan = &recording->merger.scan;
    struct record *record = &recording->record;
    if (queued->raw.type == TYPE_DEFERRED_CALLCHAIN)
        return false;
    if (!side_band_decode(&scan->metadata.events, &queued->raw, record))
        return skip_damaged(recording, queued, "is malformed");
    if (record->type == RECORD_MMAP) {
        build_id_table_complete(&scan->metadata.build_ids, record);
        scan->stats.cut_map_lists += !!(queued->raw.misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
    }
    return true;
}

const struct record *recording_next(struct recording *recording)
{
    const struct counters *counters = &recording->counters;
    if (UNLIKELY(counters->next_member < counters->member_count) && next_counter(recording))
        return &recording->record;
    struct queued_record queued;
    while (lookahead_next(&recording->lookahead, &recording->merger, &queued))
        if (queued.raw.type == PERF_RECORD_SAMPLE ? take_sample(recording, &queued)
                                                  : take_side_band(recording, &queued))
            return &recording->record;
    return NULL;
}

void recording_try_single_pass(struct recording *recording)
{
    merger_try_single_pass(&recording->merger);
}

bool recording_needs_two_passes(const struct recording *recording)
{
    const struct scan *scan = &recording->merger.scan;
    return recording->merger.is_single_pass &&
           (scan->queue.late_count || scan->metadata.build_ids.has_given_too_soon);
}

struct error *recording_take_trace(struct recording *recording, const struct aux_data **data)
{
    struct scan *scan = &recording->merger.scan;
    *data = NULL;
    while (scan->aux.kind && merger_advance(&recording->merger))
        ;
    if (!scan->aux.chunks.count || recording->merger.error)
        return NULL;
    TRY(aux_data_finish(&scan->aux));
    scan->stats.aux_bytes -= scan->aux.promised_size;
    *data = &scan->aux;
    return NULL;
}

double recording_progress(const struct recording *recording)
{
    return merger_progress(&recording->merger);
}

uint64_t recording_lost_count(const struct recording *recording)
{
    return read_stats_lost_count(&recording->merger.scan.stats);
}

void recording_head_hash(const struct recording *recording, uint64_t hash[2])
{
    fingerprint_head_hash(&recording->merger.scan.fingerprint, hash);
}

struct error *recording_finish(struct recording *recording, struct diagnostics *diagnostics,
                               struct lineage *lineage, bool *is_complete)
{
    struct merger *merger = &recording->merger;
    const struct scan *scan = &merger->scan;
    if (merger->error)
        return error_new("%s: %s", recording->name, merger->error->message);
    merger_finish(merger);
    merger->scan.stats.aux_bytes += recording->decoder.aux_bytes;
    read_stats_report(&scan->stats, diagnostics);
    const struct build_id_table *build_ids = &scan->metadata.build_ids;
    diagnostics_add(diagnostics, SEVERITY_WARNING, "ambiguous_build_ids", build_ids->withheld_count,
                    "mappings have no build id because their path, such as %s, meant several files:"
                    " record with `perf record --buildid-mmap`",
                    build_ids->first_withheld);
    *is_complete = read_stats_is_complete(&scan->stats);
    *lineage = fingerprint_lineage(&scan->fingerprint, *is_complete && !merger->is_pipe);
    lineage->is_garbled = scan->stats.damage_count > scan->stats.cut_count;
    return NULL;
}

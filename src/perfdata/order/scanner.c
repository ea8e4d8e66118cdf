#include "perfdata/order/scanner.h"

#include "perfdata/decode/side_band.h"

#include <inttypes.h>

enum {
    STEP_SIZE = 256 << 10,
    MAX_RECORD_SIZE = UINT16_MAX,
    MAX_TRACING_DATA_MIB = 64,
    RESIDENT_SIZE = 8 << 20, // of all the mapped files of a recording
};

// What `perf record -o - 2>&1` leaves among the records.
static const char status_line_start[] = "[ perf record: ";

static void end_run(struct scanner *scanner)
{
    if (scanner->run.block)
        run_queue_add(&scanner->scan->queue, &scanner->run);
    scanner->run.block = NULL;
}

// The file offset of the next record.
static uint64_t position(const struct scanner *scanner)
{
    return scanner->outer.block->offset + scanner->outer.parsed;
}

static void stop_at_damage(struct scanner *scanner, const char *cause, const char *detail)
{
    read_stats_add_damage(&scanner->scan->stats, scanner->part, position(scanner), "%s%s", cause,
                          detail);
    scanner->is_done = true;
}

static bool has_one_record(const struct run *run, bool swapped)
{
    return raw_record_at(run->next, swapped).size == run->end - run->next;
}

static inline void queue_record(struct scanner *scanner, struct block *block,
                                const struct raw_record *record)
{
    struct scan *scan = scanner->scan;
    struct run *run = &scanner->run;
    uint64_t time = time_of_record(&scan->metadata.events, record);
    fingerprint_add_record(&scan->fingerprint, record);
    if (time < FIRST_FAKE_TIME) {
        scanner->latest_time = MAX_OF(scanner->latest_time, time);
        scanner->has_sample_in_round |= record->type == PERF_RECORD_SAMPLE;
    }
    if (UNLIKELY(scan->metadata.events.has_paired_records))
        loss_spans_note_record(&scan->losses, &scan->metadata.events, record, time);
    // As in perf, a record without a time sorts before all records that still wait for a round.
    uint64_t untimed_key = scanner->is_one_ring_buffer ? 0 : scanner->safe_time;
    uint64_t key = time ? time : untimed_key;
    bool is_adjacent = run->block == block && run->end == record->bytes;
    bool falls = key < scanner->last_key;
    if (UNLIKELY(!is_adjacent || falls || run->is_backward)) {
        if (is_adjacent && falls && (run->is_backward || has_one_record(run, record->swapped))) {
            run->is_backward = true;
            run->key = key;
        } else {
            end_run(scanner);
            *run = (struct run){key,   run->sequence + 1, record->bytes, NULL,
                                block, untimed_key,       false};
        }
    }
    run->end = record->bytes + record->size;
    scanner->last_key = key;
}

static void take_side_band(struct scanner *scanner, struct block *block,
                           const struct raw_record *record)
{
    struct scan *scan = scanner->scan;
    struct record decoded;
    if (record->type > TYPE_DEFERRED_CALLCHAIN) {
        scan->stats.unknown_records++;
    } else if (side_band_is_needed(record->type)) {
        if (record->type == PERF_RECORD_MMAP2 &&
            side_band_decode(&scan->metadata.events, record, &decoded))
            build_id_table_note_mapping(&scan->metadata.build_ids, &decoded);
        queue_record(scanner, block, record);
    } else {
        fingerprint_add_record(&scan->fingerprint, record);
        side_band_count_losses(&scan->metadata.events, record, &scan->stats);
        if (record->type == PERF_RECORD_LOST && scan->metadata.events.has_paired_records)
            loss_spans_add(&scan->losses, &scan->metadata.events, record, scanner->safe_time);
        if (record->type == PERF_RECORD_AUX)
            aux_data_read_status(&scan->aux,
                                 side_band_read_trailer(&scan->metadata.events, record, &decoded),
                                 &decoded);
    }
}

// FINISHED_ROUND means that perf has emptied every ring buffer once since the previous one.
static void mark_round(struct scanner *scanner)
{
    scanner->safe_time = scanner->latest_time_at_mark;
    scanner->latest_time_at_mark = scanner->latest_time;
    scanner->has_closed_round_of_samples |= scanner->has_sample_in_round;
    scanner->has_sample_in_round = false;
}

static void read_tracing_data(struct scanner *scanner, struct span data)
{
    struct metadata *metadata = &scanner->scan->metadata;
    metadata->is_changed = true;
    if (!tracepoints_read(&metadata->tracepoints, data))
        read_stats_add_damage(&scanner->scan->stats, scanner->part, position(scanner),
                              "the formats of its tracepoints are malformed");
}

static struct error *start_tracing_data(struct scanner *scanner, struct feed *feed,
                                        const struct raw_record *record)
{
    struct cursor body = raw_record_body(record);
    uint32_t size = cursor_u32(&body);
    if (size <= body.left) { // simpleperf has it within the record
        read_tracing_data(scanner, (struct span){body.next, size});
        return NULL;
    }
    if (size >> 20 >= MAX_TRACING_DATA_MIB)
        return error_new("its tracepoint formats pass the limit of %d MiB", MAX_TRACING_DATA_MIB);
    feed->payload_left = size;
    feed->is_payload_tracing_data = true;
    return NULL;
}

static struct error *take_payload(struct scanner *scanner, struct feed *feed)
{
    size_t size = (size_t)MIN_OF(feed->payload_left, feed->filled - feed->parsed);
    struct buffer *data = &scanner->tracing_data;
    if (feed->is_payload_tracing_data)
        buffer_append(data, feed->block->bytes + feed->parsed, size);
    if (feed->is_payload_aux_chunk)
        TRY(aux_data_add_bytes(&scanner->scan->aux, feed->block->file,
                               (struct span){feed->block->bytes + feed->parsed, size}));
    feed->parsed += size;
    feed->payload_left -= size;
    feed->is_payload_aux_chunk &= feed->payload_left != 0;
    if (feed->is_payload_tracing_data && !feed->payload_left) {
        read_tracing_data(scanner, (struct span){(const uint8_t *)data->bytes, data->size});
        buffer_deinit(data);
        feed->is_payload_tracing_data = false;
    }
    return NULL;
}

static struct error *take_recorder_record(struct scanner *scanner, struct feed *feed,
                                          const struct raw_record *record)
{
    struct scan *scan = scanner->scan;
    if (record->type == TYPE_FINISHED_ROUND) {
        mark_round(scanner);
        return NULL;
    }
    fingerprint_add_record(&scan->fingerprint, record);
    if (record->type >= FIRST_SIMPLEPERF_TYPE && record->type <= LAST_SIMPLEPERF_TYPE) {
        feed->payload_left = (uint64_t)record->misc << 16;
        if (feed->payload_left)
            return NULL;
    } else if (record->type > LAST_PERF_TYPE) {
        scan->stats.unknown_records++;
    }
    if (record->type == TYPE_TRACING_DATA || record->type == TYPE_SIMPLEPERF_TRACING_DATA)
        return start_tracing_data(scanner, feed, record);
    if (record->type == TYPE_AUXTRACE) {
        feed->payload_left = raw_record_word(record, RECORD_HEADER_SIZE);
        scan->stats.aux_bytes += feed->payload_left;
        // perf writes these only to a recording's first file, and never compresses them.
        feed->is_payload_aux_chunk = feed == &scanner->outer && !scanner->part &&
                                     aux_data_begin_chunk(&scan->aux, raw_record_body(record));
    }
    if (record->type == TYPE_AUXTRACE_INFO)
        aux_data_read_settings(&scan->aux, raw_record_body(record));
    scan->stats.has_aux_trace |= record->type == TYPE_AUXTRACE_INFO;
    scanner->has_finished_init |= record->type == TYPE_FINISHED_INIT;
    bool is_malformed;
    TRY(metadata_read_record(&scan->metadata, record, &is_malformed));
    if (is_malformed)
        read_stats_add_damage(&scan->stats, scanner->part, position(scanner),
                              "a record of type %" PRIu32 " is malformed", record->type);
    return NULL;
}

// Before the first sample, an error refuses the whole recording. After it, the error counts as
// damage, so that the samples before it are kept.
static struct error *take_or_stop(struct scanner *scanner, struct feed *feed,
                                  const struct raw_record *record)
{
    if (!scanner->has_sample_in_round && !scanner->has_closed_round_of_samples)
        return take_recorder_record(scanner, feed, record);
    struct error *error = record->type == TYPE_STAT_CONFIG
                              ? error_new("it is of `perf stat`")
                              : take_recorder_record(scanner, feed, record);
    if (error)
        stop_at_damage(scanner, "a record cannot be used: ", error->message);
    error_free(error);
    return NULL;
}

// For bytes that are no record. Returns whether scanning can go on at once.
static bool skip_status_line(struct scanner *scanner, struct feed *feed)
{
    const uint8_t *bytes = feed->block->bytes + feed->parsed;
    size_t left = feed->filled - feed->parsed;
    if (!scanner->is_pipe ||
        memcmp(bytes, status_line_start, MIN_OF(left, sizeof status_line_start - 1)) != 0) {
        stop_at_damage(scanner, "there is no valid record",
                       feed == &scanner->inner ? " in the compressed data" : "");
        return false;
    }
    const uint8_t *end = memchr(bytes, '\n', MIN_OF(left, MAX_RECORD_SIZE));
    if (end)
        feed->parsed += (size_t)(end - bytes) + 1;
    else if (left >= MAX_RECORD_SIZE)
        stop_at_damage(scanner, "there is no valid record", "");
    return end;
}

static bool is_compressed(const struct raw_record *record)
{
    return record->type == TYPE_COMPRESSED || record->type == TYPE_COMPRESSED2;
}

// Takes the whole records that start before `limit`. It stops at a compressed one without taking
// it, and gives that in `compressed`, whose type is otherwise 0.
static struct error *take_records(struct scanner *scanner, struct feed *feed, size_t limit,
                                  struct raw_record *compressed)
{
    const struct metadata *metadata = &scanner->scan->metadata;
    compressed->type = 0;
    while (feed->parsed < MIN_OF(limit, feed->filled) && !scanner->is_done) {
        if (UNLIKELY(feed->payload_left)) {
            TRY(take_payload(scanner, feed));
            continue;
        }
        size_t left = feed->filled - feed->parsed;
        if (left < RECORD_HEADER_SIZE)
            break;
        struct raw_record record =
            raw_record_at(feed->block->bytes + feed->parsed, metadata->info.is_swapped);
        if (UNLIKELY(record.size < RECORD_HEADER_SIZE || record.type - 1 >= LAST_PLAUSIBLE_TYPE)) {
            if (skip_status_line(scanner, feed))
                continue;
            break;
        }
        if (record.size > left)
            break;
        if (UNLIKELY(record.type < FIRST_RECORDER_TYPE && !metadata->events.all.count)) {
            stop_at_damage(scanner, "a record comes before any event is described", "");
        } else if (LIKELY(record.type == PERF_RECORD_SAMPLE)) {
            queue_record(scanner, feed->block, &record);
        } else if (record.type < FIRST_RECORDER_TYPE) {
            take_side_band(scanner, feed->block, &record);
        } else if (is_compressed(&record)) {
            *compressed = record;
            break;
        } else {
            TRY(take_or_stop(scanner, feed, &record));
        }
        feed->parsed += record.size;
    }
    return NULL;
}

static struct block *new_buffer(struct scanner *scanner, bool is_decompressed)
{
    struct block *block = block_for_buffer(&scanner->scan->pool);
    block->part = scanner->part;
    block->is_decompressed = is_decompressed;
    block->offset = position(scanner);
    return block;
}

// Makes room for a record of any size, and moves the incomplete last record there.
static struct error *make_room(struct scanner *scanner, struct feed *feed)
{
    struct block *old = feed->block;
    if (BUFFER_BLOCK_SIZE - feed->parsed > MAX_RECORD_SIZE)
        return NULL;
    end_run(scanner);
    feed->block = new_buffer(scanner, old->is_decompressed);
    feed->filled -= feed->parsed;
    memcpy(feed->block->bytes, old->bytes + feed->parsed, feed->filled);
    feed->parsed = 0;
    struct error *error = block_seal(&scanner->scan->pool, old);
    block_release(&scanner->scan->pool, old);
    return error;
}

static struct error *take_compressed(struct scanner *scanner, const struct raw_record *record)
{
    struct cursor body = raw_record_body(record);
    if (record->type == TYPE_COMPRESSED2)
        body = cursor_part(&body, cursor_u64(&body));
    if (body.overran) {
        stop_at_damage(scanner, "a compressed record is shorter than its data",
                       " (perf 6.16 and later can write such with a large --mmap-pages)");
        return NULL;
    }
    struct feed *inner = &scanner->inner;
    if (!inner->block)
        inner->block = new_buffer(scanner, true);
    decompressor_give(&scanner->decompressor, (struct span){body.next, body.left});
    while (scanner->decompressor.has_more && !scanner->is_done) {
        size_t size;
        struct raw_record nested;
        TRY(make_room(scanner, inner));
        TRY(decompressor_take(&scanner->decompressor, inner->block->bytes + inner->filled,
                              BUFFER_BLOCK_SIZE - inner->filled, &size));
        inner->filled += size;
        TRY(take_records(scanner, inner, SIZE_MAX, &nested));
        if (nested.type)
            stop_at_damage(scanner, "a compressed record holds another", "");
    }
    if (scanner->decompressor.damage && !scanner->is_done)
        stop_at_damage(scanner, "a record cannot be decompressed: ", scanner->decompressor.damage);
    scanner->outer.parsed += record->size;
    return NULL;
}

static bool is_within_record(const struct feed *feed)
{
    return feed->parsed < feed->filled || feed->payload_left;
}

static void reach_end(struct scanner *scanner)
{
    struct read_stats *stats = &scanner->scan->stats;
    // perf ends each batch of samples with a marker. `perf inject` moves or drops the markers.
    bool is_within_round = scanner->is_pipe && scanner->has_finished_init &&
                           scanner->has_closed_round_of_samples && scanner->has_sample_in_round &&
                           !stats->has_aux_trace;
    uint64_t earlier_damage = stats->damage_count;
    if (scanner->is_data_cut)
        stop_at_damage(scanner, "the file ends, though its header promises more", "");
    else if (is_within_record(&scanner->outer))
        stop_at_damage(scanner, "the data ends within a record", "");
    else if (is_within_record(&scanner->inner))
        stop_at_damage(scanner, "the compressed data ends within a record", "");
    else if (is_within_round)
        stop_at_damage(scanner, "the data ends within a batch of samples", "");
    // In a finished file, a record that passes the end of the data is corrupt, not truncated.
    if (scanner->is_data_cut || scanner->is_pipe || scanner->part || stats->is_unfinished)
        stats->cut_count += stats->damage_count - earlier_damage;
    scanner->is_done = true;
}

static struct error *read_more(struct scanner *scanner)
{
    struct feed *outer = &scanner->outer;
    size_t size = 0;
    if (scanner->input.is_live) {
        TRY(make_room(scanner, outer));
        TRY(input_read(&scanner->input, outer->block->bytes + outer->filled,
                       BUFFER_BLOCK_SIZE - outer->filled, &size));
    }
    outer->filled += size;
    if (!size)
        reach_end(scanner);
    return NULL;
}

static struct error *take_some(struct scanner *scanner)
{
    struct feed *outer = &scanner->outer;
    size_t start = outer->parsed;
    uint64_t decompressed_limit = scanner->decompressor.decompressed_size + STEP_SIZE;
    struct raw_record compressed;
    do {
        TRY(take_records(scanner, outer, start + STEP_SIZE, &compressed));
        if (compressed.type)
            TRY(take_compressed(scanner, &compressed));
    } while (compressed.type && scanner->decompressor.decompressed_size < decompressed_limit);
    if (outer->parsed == start)
        return scanner->is_done ? NULL : read_more(scanner);
    if (!scanner->keeps_pages)
        block_note_read(outer->block, outer->block->bytes + start, outer->parsed - start);
    if (scanner->is_one_ring_buffer)
        mark_round(scanner);
    return NULL;
}

struct error *scanner_step(struct scanner *scanner)
{
    struct error *error = take_some(scanner);
    end_run(scanner);
    return error;
}

void scanner_start(struct scanner *scanner, uint64_t start, uint64_t end, size_t number,
                   size_t file_count)
{
    struct feed *outer = &scanner->outer;
    scanner->run.sequence = (uint64_t)number << 48;
    if (scanner->input.is_live) {
        outer->block = block_for_buffer(&scanner->scan->pool);
        outer->block->offset = start;
    } else {
        outer->block = block_for_file(&scanner->input.file, RESIDENT_SIZE / file_count + STEP_SIZE);
        outer->parsed = (size_t)start;
        outer->filled = (size_t)end;
    }
    outer->block->part = scanner->part;
}

void scanner_deinit(struct scanner *scanner)
{
    block_release(&scanner->scan->pool, scanner->outer.block);
    block_release(&scanner->scan->pool, scanner->inner.block);
    decompressor_deinit(&scanner->decompressor);
    buffer_deinit(&scanner->tracing_data);
    input_close(&scanner->input);
    free(scanner->part);
}

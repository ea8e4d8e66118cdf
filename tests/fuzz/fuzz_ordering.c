// Makes a valid recording from any bytes, with times, rounds and deferred callchains as they say.
// Each sample must come out once and whole, and in order unless it is counted as late.
#include "base/buffer.h"
#include "perfdata/format.h"
#include "recording_checks.h"

#include <zstd.h>

enum {
    MAX_STEPS = 4096,
    CHUNK_SIZE = 60000,
    THREAD_COUNT = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_record(struct buffer *out, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof header + size)};
    buffer_append(out, &header, sizeof header);
    buffer_append(out, body, size);
}

// A sample's ip is its number, and a deferred chain's only frame is its cookie.
static size_t add_steps(struct buffer *out, struct cursor steps)
{
    static uint64_t body[1024];
    size_t sample_count = 0;
    uint64_t base = 1000;
    for (int step = 0; step < MAX_STEPS && steps.left >= 2; step++) {
        uint8_t kind = cursor_u8(&steps), value = cursor_u8(&steps);
        uint64_t task = (uint64_t)(kind / 8 % THREAD_COUNT + 1) * 0x100000001,
                 cookie = kind / 32 + 1;
        if (kind % 8 == 0) {
            add_record(out, TYPE_FINISHED_ROUND, NULL, 0);
            base += value;
        } else if (kind % 8 == 1) {
            uint64_t chain[] = {cookie, 1, cookie, task, base + value};
            add_record(out, TYPE_DEFERRED_CALLCHAIN, chain, sizeof chain);
        } else {
            uint64_t sample[] = {
                sample_count++, task,
                base + value,   3,
                cookie,         kind % 8 == 2 ? CONTEXT_USER_DEFERRED : PERF_CONTEXT_USER,
                cookie};
            memcpy(body, sample, sizeof sample);
            add_record(out, PERF_RECORD_SAMPLE, body, kind % 8 == 3 ? sizeof body : sizeof sample);
        }
    }
    return sample_count;
}

static void add_compressed(struct buffer *out, const struct buffer *records, size_t chunk_size)
{
    size_t capacity = ZSTD_compressBound(records->size);
    char *compressed = xmalloc(capacity);
    size_t size = ZSTD_compress(compressed, capacity, records->bytes, records->size, 1);
    for (size_t done = 0; done < size; done += chunk_size)
        add_record(out, TYPE_COMPRESSED, compressed + done, MIN_OF(chunk_size, size - done));
    free(compressed);
}

static uint64_t count_of(const struct diagnostics *diagnostics, const char *kind)
{
    vector_each (diagnostic, &diagnostics->all)
        if (strcmp(diagnostic->kind, kind) == 0)
            return diagnostic->count;
    return 0;
}

static void check(struct recording *recording, size_t sample_count, bool is_compressed)
{
    bool seen[MAX_STEPS] = {0};
    uint64_t latest = 0, latest_number = 0, late_count = 0, cut_count = 0, count = 0;
    for (const struct record *record; (record = recording_next(recording)); count++) {
        const struct sample *sample = &record->sample;
        REQUIRE(sample->ip < sample_count && !seen[sample->ip]);
        seen[sample->ip] = true;
        cut_count += sample->callchain_length == 1;
        REQUIRE(sample->callchain_length == 1 ||
                (sample->callchain_length == 3 && sample->callchain[1] == PERF_CONTEXT_USER &&
                 sample->callchain[2] == sample->callchain[0]));
        REQUIRE(record->time != latest || sample->ip > latest_number);
        late_count += record->time < latest;
        latest_number = record->time < latest ? latest_number : sample->ip;
        latest = MAX_OF(latest, record->time);
    }
    SCOPED(diagnostics_deinit) struct diagnostics diagnostics = {0};
    struct lineage lineage;
    bool is_complete;
    REQUIRE(!recording_finish(recording, &diagnostics, &lineage, &is_complete) && is_complete);
    REQUIRE(count == sample_count && (is_compressed || !late_count));
    REQUIRE(late_count <= count_of(&diagnostics, "late_records"));
    REQUIRE(cut_count == count_of(&diagnostics, "unjoined_callchains"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor steps = cursor_over((struct span){data, size}, false);
    size_t chunk_size = (size_t)cursor_u16(&steps) % CHUNK_SIZE;
    SCOPED(buffer_deinit) struct buffer records = {0};
    SCOPED(buffer_deinit) struct buffer file = {0};
    size_t sample_count = add_steps(&records, steps);
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .sample_id_all = 1,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN};
    uint64_t header[] = {0x32454c4946524550, PIPE_HEADER_SIZE};
    buffer_append(&file, header, sizeof header);
    add_record(&file, TYPE_ATTR, &attr, sizeof attr);
    bool is_compressed = chunk_size % 2;
    if (is_compressed)
        add_compressed(&file, &records, chunk_size);
    else
        buffer_append(&file, records.bytes, records.size);
    struct recording *recording = open_bytes(file.bytes, file.size);
    REQUIRE(recording);
    check(recording, sample_count, is_compressed);
    recording_close(recording);
    return 0;
}

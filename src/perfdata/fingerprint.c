#include "perfdata/fingerprint.h"

void fingerprint_init(struct fingerprint *fingerprint)
{
    *fingerprint = (struct fingerprint){.head = XXH3_createState()};
    if (!fingerprint->head)
        memory_exhausted();
    XXH3_128bits_reset(fingerprint->head);
}

void fingerprint_deinit(struct fingerprint *fingerprint)
{
    XXH3_freeState(fingerprint->head);
}

void fingerprint_add_to_head(struct fingerprint *fingerprint, const void *bytes, size_t size)
{
    if (!fingerprint->is_head_done && size)
        XXH3_128bits_update(fingerprint->head, bytes, size);
}

void fingerprint_add_head_record(struct fingerprint *fingerprint, const struct raw_record *record)
{
    // A directory's first file has no samples. Its head is what is written before sampling starts.
    if (fingerprint->is_unordered &&
        (record->type == TYPE_FINISHED_INIT || record->type == PERF_RECORD_LOST_SAMPLES))
        fingerprint->is_head_done = true;
    fingerprint_add_to_head(fingerprint, record->bytes, record->size);
    if (record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH ||
        record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        fingerprint->is_head_done = true;
}

void fingerprint_head_hash(const struct fingerprint *fingerprint, uint64_t hash[2])
{
    XXH128_hash_t digest = XXH3_128bits_digest(fingerprint->head);
    hash[0] = digest.high64;
    hash[1] = digest.low64;
}

struct lineage fingerprint_lineage(const struct fingerprint *fingerprint, bool is_sealed)
{
    struct lineage lineage = fingerprint->lineage;
    if (is_sealed)
        lineage_add(&lineage, fingerprint->features_hash);
    lineage.digest += fingerprint->sum;
    lineage.is_sealed = is_sealed;
    return lineage;
}

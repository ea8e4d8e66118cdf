#include "perfdata/lineage.h"

#include "base/buffer.h"

#include <inttypes.h>

static int checkpoint_count(const struct lineage *lineage)
{
    return (int)lineage_checkpoint_count(lineage->record_count);
}

bool lineage_same_recording(const struct lineage *a, const struct lineage *b)
{
    if (a->is_garbled || b->is_garbled)
        return true;
    if (a->record_count == b->record_count)
        return a->digest == b->digest;
    const struct lineage *shorter = a->record_count < b->record_count ? a : b;
    int last = checkpoint_count(shorter) - 1;
    return !shorter->is_sealed && (last < 0 || a->checkpoints[last] == b->checkpoints[last]);
}

bool lineage_surely_begins(const struct lineage *part, const struct lineage *whole)
{
    size_t count = (size_t)checkpoint_count(part);
    return !part->is_sealed && count >= 4 && part->record_count < whole->record_count &&
           memcmp(part->checkpoints, whole->checkpoints, count * sizeof *part->checkpoints) == 0;
}

char *lineage_to_text(const struct lineage *lineage)
{
    struct buffer text = {0};
    buffer_printf(&text, "%x %x %" PRIx64 " %" PRIx64, lineage->is_sealed, lineage->is_garbled,
                  lineage->record_count, lineage->digest);
    for (int i = 0; i < checkpoint_count(lineage); i++)
        buffer_printf(&text, " %" PRIx16, lineage->checkpoints[i]);
    return buffer_take(&text);
}

static uint64_t next_number(const char **text, bool *valid)
{
    char *end;
    uint64_t number = strtoull(*text, &end, 16);
    *valid = *valid && end != *text;
    *text = end;
    return number;
}

bool lineage_from_text(struct lineage *lineage, const char *text)
{
    bool valid = true;
    *lineage = (struct lineage){.is_sealed = next_number(&text, &valid)};
    lineage->is_garbled = next_number(&text, &valid);
    lineage->record_count = next_number(&text, &valid);
    lineage->digest = next_number(&text, &valid);
    for (int i = 0; i < checkpoint_count(lineage); i++)
        lineage->checkpoints[i] = (uint16_t)next_number(&text, &valid);
    return valid && !*text;
}

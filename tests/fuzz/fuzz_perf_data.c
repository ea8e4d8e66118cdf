// Reads any bytes as a recording, and touches everything that the records point to.
#include "import/tables/field_plan.h"
#include "recording_checks.h"

#include <xxhash.h>

enum {
    MAX_RECORDS = 20000 // compression makes it easy to have millions
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile uint64_t sink;

static void touch(const void *bytes, size_t size)
{
    if (size)
        sink += XXH3_64bits(bytes, size) + ((const uint8_t *)bytes)[size - 1];
}

static void touch_sample(const struct record *record)
{
    const struct sample *sample = &record->sample;
    REQUIRE(record->event->name && record->event->unit);
    REQUIRE(sample->user_stack.size <= sample->user_stack_capacity);
    touch(sample->callchain, sample->callchain_length * sizeof(uint64_t));
    touch(sample->branches, sample->branch_count * sizeof(struct branch));
    touch(sample->user_stack.bytes, sample->user_stack.size);
    touch(sample->raw.bytes, sample->raw.size);
    if (sample->register_abi)
        touch(sample->user_registers,
              sizeof(uint64_t) *
                  (size_t)__builtin_popcountll(sample_attr(record)->sample_regs_user));
}

static void decode_fields(const struct record *record)
{
    struct field_plan *plan = field_plan_new(record->event->trace_format);
    SCOPED(buffer_deinit) struct buffer json = {0};
    if (plan) {
        field_plan_run(plan, cursor_over(record->sample.raw, false), &json);
        REQUIRE(strlen(buffer_text(&json)) == json.size);
    }
    field_plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording *recording = open_bytes(data, size);
    if (!recording)
        return 0;
    const struct record *record;
    for (int count = 0; count < MAX_RECORDS && (record = recording_next(recording)); count++) {
        if (record->type == RECORD_SAMPLE)
            touch_sample(record);
        if (record->type == RECORD_SAMPLE && record->event->trace_format &&
            record->sample.raw.size && count < 32)
            decode_fields(record);
        sink += record->type == RECORD_MMAP      ? strlen(record->mmap.path)
                : record->type == RECORD_COMM    ? strlen(record->comm.name)
                : record->type == RECORD_KSYMBOL ? strlen(record->ksymbol.name)
                : record->type == RECORD_CGROUP  ? strlen(record->cgroup.path)
                                                 : 0;
    }
    SCOPED(diagnostics_deinit) struct diagnostics diagnostics = {0};
    struct lineage lineage;
    bool is_complete;
    error_free(recording_finish(recording, &diagnostics, &lineage, &is_complete));
    recording_close(recording);
    return 0;
}

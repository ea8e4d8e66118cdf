// The numbers of the file format that the kernel's header lacks, and the framing of a record.
#pragma once

#include "base/cursor.h"
#include "perfdata/cpu_mode.h"

#include <linux/perf_event.h>

enum {
    PIPE_HEADER_SIZE = 16,
    FEATURELESS_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104,
    RECORD_HEADER_SIZE = 8,
};

enum {
    TYPE_DEFERRED_CALLCHAIN = 22,
    FIRST_RECORDER_TYPE = 64, // PERF_RECORD_USER_TYPE_START: made by perf, with no trailer
    TYPE_ATTR = 64,
    TYPE_EVENT_TYPE = 65,
    TYPE_TRACING_DATA = 66,
    TYPE_BUILD_ID = 67,
    TYPE_FINISHED_ROUND = 68,
    TYPE_ID_INDEX = 69,
    TYPE_AUXTRACE_INFO = 70,
    TYPE_AUXTRACE = 71,
    TYPE_STAT_CONFIG = 75,
    TYPE_EVENT_UPDATE = 78,
    TYPE_TIME_CONV = 79,
    TYPE_FEATURE = 80,
    TYPE_COMPRESSED = 81,
    TYPE_FINISHED_INIT = 82,
    TYPE_COMPRESSED2 = 83,
    LAST_PERF_TYPE = 86,
    FIRST_SIMPLEPERF_TYPE = 32769, // in these, `misc` is the upper half of the size
    TYPE_SIMPLEPERF_EVENT_ID = 32774,
    TYPE_SIMPLEPERF_TRACING_DATA = 32777,
    LAST_SIMPLEPERF_TYPE = 32778,
    LAST_PLAUSIBLE_TYPE = 0xffff,
};

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_TOTAL_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_PMU_NAMES = 16,
    FEATURE_GROUPS = 17,
    FEATURE_STAT = 19,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_META = 129,
    FEATURE_SIMPLEPERF_FILES_AS_PROTOBUF = 132,
    FEATURE_COUNT = 256,
};

enum {
    KNOWN_SAMPLE_FIELDS = (PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1,
    KNOWN_READ_FIELDS = (PERF_FORMAT_LOST << 1) - 1,
    BRANCH_HAS_COUNTERS = 1 << 19,
    MISC_DROPPED_BY_FILTER = 1 << 15, // in LOST_SAMPLES
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
// perf gives its off-CPU summaries times from here on, only to sort them last.
#define FIRST_FAKE_TIME 0xffffffff00000000ULL

struct raw_record {
    const uint8_t *bytes; // the header, then the body
    uint32_t type;
    uint16_t misc, size;
    bool swapped;
};

// Reads the header at `bytes`. The caller checks the size before it uses the body.
static inline struct raw_record raw_record_at(const uint8_t *bytes, bool swapped)
{
    struct cursor header = cursor_over((struct span){bytes, RECORD_HEADER_SIZE}, swapped);
    struct raw_record record = {.bytes = bytes, .swapped = swapped};
    record.type = cursor_u32(&header);
    record.misc = cursor_u16(&header);
    record.size = cursor_u16(&header);
    return record;
}

static inline struct cursor raw_record_body(const struct raw_record *record)
{
    struct span body = {record->bytes + RECORD_HEADER_SIZE,
                        (size_t)record->size - RECORD_HEADER_SIZE};
    return cursor_over(body, record->swapped);
}

// The 64 bits at `offset` from the record's start; 0 if they lie outside its body.
static inline uint64_t raw_record_word(const struct raw_record *record, size_t offset)
{
    if (UNLIKELY(offset < RECORD_HEADER_SIZE || offset > (size_t)record->size - sizeof(uint64_t)))
        return 0;
    uint64_t word = *(const unaligned_u64 *)(record->bytes + offset);
    return record->swapped ? __builtin_bswap64(word) : word;
}

static inline enum cpu_mode raw_record_mode(const struct raw_record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode < MODE_COUNT ? (enum cpu_mode)mode : MODE_UNKNOWN;
}

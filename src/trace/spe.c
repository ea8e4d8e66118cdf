#include "trace/spe.h"

enum {
    HEADER_PADDING = 0x00,
    HEADER_END = 0x01,
    HEADER_TIMESTAMP = 0x71,
    HEADER_PC = 0xb0,
    HEADER_TARGET = 0xb1,
    HEADER_DATA_ADDRESS = 0xb2,
    HEADER_PHYSICAL_ADDRESS = 0xb3,
    HEADER_TOTAL_LATENCY = 0x98,
    HEADER_ISSUE_LATENCY = 0x99,
    HEADER_TRANSLATION_LATENCY = 0x9a,
    HEADER_CONTEXT_EL1 = 0x64,
    HEADER_CONTEXT_EL2 = 0x65,
    HEADER_LOAD_OR_STORE = 0x49,
    HEADER_BRANCH = 0x4a,
    // These two have any payload size.
    HEADER_EVENTS = 0x42,
    HEADER_SOURCE = 0x43,
    SIZE_BITS = 0x30,
    // A first byte that gives the header after it a higher index, in its two low bits.
    HEADER_EXTENSION = 0x20,
    FIRST_HEADER_WITH_PAYLOAD = 0x40,
};

static const uint64_t address_bits = (UINT64_C(1) << 56) - 1;

// The top byte holds flags or a tag. In a kernel's address all its bits are set, like bit 55.
static uint64_t virtual_address(uint64_t payload)
{
    return payload >> 55 & 1 ? payload | ~address_bits : payload & address_bits;
}

static void take_packet(struct spe_record *record, unsigned header, uint64_t payload)
{
    if ((header & ~(unsigned)SIZE_BITS) == HEADER_EVENTS)
        record->events = payload;
    if ((header & ~(unsigned)SIZE_BITS) == HEADER_SOURCE)
        record->source = (int32_t)(payload & UINT16_MAX);
    switch (header) {
    case HEADER_PC:
        record->pc = virtual_address(payload);
        record->mode = payload >> 61 & 3 ? MODE_KERNEL : MODE_USER; // by the exception level
        break;
    case HEADER_TARGET:
        record->target = virtual_address(payload);
        break;
    case HEADER_DATA_ADDRESS:
        record->data_address = virtual_address(payload);
        break;
    case HEADER_PHYSICAL_ADDRESS:
        record->physical_address = payload & address_bits;
        break;
    case HEADER_TOTAL_LATENCY:
        record->total_latency = (uint16_t)payload;
        break;
    case HEADER_ISSUE_LATENCY:
        record->issue_latency = (uint16_t)payload;
        break;
    case HEADER_TRANSLATION_LATENCY:
        record->translation_latency = (uint16_t)payload;
        break;
    case HEADER_CONTEXT_EL1:
    case HEADER_CONTEXT_EL2:
        record->tid = (int32_t)payload;
        break;
    case HEADER_LOAD_OR_STORE:
        record->operation = payload & 1 ? SPE_STORE : SPE_LOAD;
        record->is_atomic = (payload & 0xe2) == 0x02 && payload & 0x0c; // or exclusive
        break;
    case HEADER_BRANCH:
        record->operation = SPE_BRANCH;
        record->is_conditional = payload & 1;
        record->is_indirect = payload & 2;
        break;
    default: // a newer packet, whose header still gave its size
        break;
    }
}

static uint64_t read_payload(struct cursor *trace, unsigned header)
{
    size_t size = (size_t)1 << ((header & SIZE_BITS) >> 4);
    const uint8_t *bytes = cursor_take(trace, size);
    uint64_t payload = 0;
    while (bytes && size--)
        payload = payload << 8 | bytes[size];
    return payload;
}

enum spe_result spe_read_record(struct cursor *trace, struct spe_record *record)
{
    *record = (struct spe_record){.source = -1, .tid = UNKNOWN_ID};
    bool has_begun = false, is_damaged = false;
    while (trace->left) {
        unsigned header = cursor_u8(trace), high_index = 0;
        if ((header & ~3U) == HEADER_EXTENSION) {
            high_index = header & 3;
            header = cursor_u8(trace);
        }
        if (header == HEADER_PADDING)
            continue;
        has_begun = true;
        bool has_payload = header >= FIRST_HEADER_WITH_PAYLOAD;
        uint64_t payload = has_payload ? read_payload(trace, header) : 0;
        if (header == HEADER_END || header == HEADER_TIMESTAMP) {
            record->timestamp = payload;
            return is_damaged || !record->mode || trace->overran ? SPE_DAMAGE : SPE_RECORD;
        }
        // A second pc means that the first record's end is missing.
        is_damaged |= !has_payload || (header == HEADER_PC && !high_index && record->mode);
        if (!high_index)
            take_packet(record, header, payload);
    }
    return has_begun ? SPE_DAMAGE : SPE_END;
}

// The last record's timestamp and addresses make the end of a snapshot unique.
bool spe_find_overlap(struct span earlier, struct span later, size_t *in_earlier, size_t *in_later)
{
    enum {
        COMPARED_SIZE = 32
    };
    while (earlier.size && earlier.bytes[earlier.size - 1] == HEADER_PADDING)
        earlier.size--;
    if (earlier.size < COMPARED_SIZE || !later.size)
        return false;
    *in_earlier = earlier.size - COMPARED_SIZE;
    const uint8_t *found =
        memmem(later.bytes, later.size, earlier.bytes + *in_earlier, COMPARED_SIZE);
    *in_later = found ? (size_t)(found - later.bytes) : 0;
    return found;
}

// Before perf 6.13 the settings were two words. Now they begin with a version and their own size.
enum {
    OLD_SETTING_COUNT = 2,
    SETTING_HEADER_SIZE = 1,
    SETTING_PMU_TYPE = 2,
    // Then come the words of each processor.
    CPU_NUMBER = 1,
    CPU_PARAMETER_COUNT = 2,
    CPU_MIDR = 3,
};

static bool has_old_settings(const struct aux_data *data)
{
    return data->settings.count <= OLD_SETTING_COUNT + 1;
}

uint64_t spe_pmu_type(const struct aux_data *data)
{
    return aux_setting(data, has_old_settings(data) ? 0 : SETTING_PMU_TYPE);
}

uint64_t spe_midr(const struct aux_data *data, int32_t cpu, const char *cpu_id)
{
    size_t count = has_old_settings(data) ? 0 : data->settings.count;
    for (uint64_t at = aux_setting(data, SETTING_HEADER_SIZE); at < count;
         at += CPU_MIDR + MIN_OF(aux_setting(data, at + CPU_PARAMETER_COUNT), count))
        if (aux_setting(data, at + CPU_NUMBER) == (uint64_t)cpu)
            return aux_setting(data, at + CPU_MIDR);
    return cpu_id ? strtoull(cpu_id, NULL, 16) : 0;
}

// Arm's own designs number the sources alike, from Neoverse N1 on.
static bool has_common_sources(uint64_t midr)
{
    enum {
        ARM_LIMITED = 0x41,
        NEOVERSE_N1 = 0xd0c,
    };
    return (midr >> 24 & 0xff) == ARM_LIMITED && (midr >> 4 & 0xfff) >= NEOVERSE_N1;
}

#define HIT_IN(level, number)                                                                      \
    (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))

// 0 for a number that is not known. The levels are those that perf gives.
static uint64_t level_by_source(int32_t source)
{
    switch (source) {
    case 0x0: // the first-level cache
        return HIT_IN(L1, L1) | PERF_MEM_S(SNOOP, NONE);
    case 0x8: // the second-level cache
        return HIT_IN(L2, L2) | PERF_MEM_S(SNOOP, NONE);
    case 0x9: // another core
        return HIT_IN(L2, L2) | PERF_MEM_S(SNOOPX, PEER);
    case 0xa: // this cluster
    case 0xc: // another cluster
        return HIT_IN(L3, L3) | PERF_MEM_S(SNOOPX, PEER);
    case 0xb: // the system cache
        return HIT_IN(L3, L3) | PERF_MEM_S(SNOOP, HIT);
    case 0xd: // another chip
        return PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER);
    case 0xe:
        return HIT_IN(LOC_RAM, RAM) | PERF_MEM_S(SNOOP, NONE);
    default:
        return 0;
    }
}

static uint64_t level_by_events(uint64_t events)
{
    uint64_t remote = events & SPE_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    bool is_last_level = events & (SPE_LAST_LEVEL_ACCESS | SPE_LAST_LEVEL_MISS);
    if (!is_last_level && !(events & (SPE_L1_ACCESS | SPE_L1_MISS)))
        return remote;
    bool is_miss = events & (is_last_level ? SPE_LAST_LEVEL_MISS : SPE_L1_MISS);
    return remote | (is_last_level ? PERF_MEM_S(LVL, L3) : PERF_MEM_S(LVL, L1)) |
           (is_miss ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT));
}

uint64_t spe_data_source(const struct spe_record *record, uint64_t midr)
{
    if (record->operation != SPE_LOAD && record->operation != SPE_STORE)
        return 0;
    bool is_load = record->operation == SPE_LOAD;
    uint64_t level = is_load && has_common_sources(midr) ? level_by_source(record->source) : 0;
    uint64_t word = level ? level : level_by_events(record->events);
    word |= is_load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE);
    if (record->is_atomic)
        word |= PERF_MEM_S(LOCK, LOCKED);
    if (record->events & (SPE_TLB_ACCESS | SPE_TLB_MISS))
        word |= PERF_MEM_S(TLB, WK) |
                (record->events & SPE_TLB_MISS ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
    return word;
}

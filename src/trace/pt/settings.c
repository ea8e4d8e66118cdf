#include "trace/pt/settings.h"

#include "base/text.h"

// The words of AUXTRACE_INFO. Those that end in BIT or BITS are masks of perf_event_attr.config.
enum {
    PMU_TYPE,
    TIME_SHIFT,
    TIME_MULT,
    TIME_ZERO,
    HAS_TIME_ZERO,
    TSC_BIT,
    NO_RETURN_COMPRESSION_BIT,
    SWITCH_SOURCE,
    IS_SNAPSHOT,
    IS_BY_CPU,
    MTC_BIT,
    MTC_PERIOD_BITS,
    TSC_TICKS,
    CRYSTAL_TICKS,
    CYC_BIT,
    NOMINAL_RATIO,
    FILTER_LENGTH,
};

enum {
    FIRST_SOURCE_WITH_SWITCH_RECORDS = 2,
    CONFIG_PASS_THROUGH = 1 << 0, // without it, branches are traced whatever their bit says
    CONFIG_BRANCHES = 1 << 13,
    PSB_SIZE = 16,
    LONGEST_PADDING = 7,
    LONGEST_COMPARISON = 4096,
};

// A cpu id reads GenuineIntel,FAMILY,MODEL,STEPPING.
static void read_processor(struct pt_settings *settings, const char *cpu_id)
{
    static const char vendor[] = "GenuineIntel";
    if (!cpu_id || !text_starts_with(cpu_id, vendor))
        return;
    unsigned long numbers[3] = {0};
    char *rest = (char *)cpu_id + strlen(vendor);
    for (size_t i = 0; i < COUNT_OF(numbers) && *rest == ','; i++)
        numbers[i] = strtoul(rest + 1, &rest, 10);
    settings->family = (uint16_t)numbers[0];
    settings->model = (uint8_t)numbers[1];
    settings->stepping = (uint8_t)numbers[2];
}

struct pt_settings pt_settings_read(const struct aux_data *data, const struct recording_info *info)
{
    struct pt_settings settings = {
        .has_switches = aux_setting(data, SWITCH_SOURCE) >= FIRST_SOURCE_WITH_SWITCH_RECORDS,
        .is_snapshot = aux_setting(data, IS_SNAPSHOT),
        .has_address_filter = aux_setting(data, FILTER_LENGTH),
        .nominal_ratio = (uint8_t)aux_setting(data, NOMINAL_RATIO),
        .tsc_ticks = (uint32_t)aux_setting(data, TSC_TICKS),
        .crystal_ticks = (uint32_t)aux_setting(data, CRYSTAL_TICKS),
    };
    for (size_t i = 0; i < info->event_count && !settings.event; i++)
        if (info->events[i]->attr.type == aux_setting(data, PMU_TYPE))
            settings.event = info->events[i];
    uint64_t config = settings.event ? settings.event->attr.config : 0;
    settings.has_branches = !(config & CONFIG_PASS_THROUGH) || config & CONFIG_BRANCHES;
    uint64_t period_bits = aux_setting(data, MTC_PERIOD_BITS);
    if (period_bits)
        settings.mtc_period = (config & period_bits) >> __builtin_ctzll(period_bits) & 15;
    if (config & aux_setting(data, TSC_BIT) && aux_setting(data, HAS_TIME_ZERO)) {
        settings.clock = (struct counter_clock){.shift = aux_setting(data, TIME_SHIFT),
                                                .mult = aux_setting(data, TIME_MULT),
                                                .zero = aux_setting(data, TIME_ZERO)};
        settings.has_fine_time = config & (aux_setting(data, MTC_BIT) | aux_setting(data, CYC_BIT));
    }
    read_processor(&settings, info->cpu_id);
    return settings;
}

// A decoder can start at any PSB packet, and the time that follows makes each one unique.
bool pt_find_overlap(struct span earlier, struct span later, size_t *in_earlier, size_t *in_later)
{
    static const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";
    const size_t shortest_tail = 2 * (size_t)PSB_SIZE + LONGEST_PADDING;
    if (earlier.size < shortest_tail || !later.size)
        return false;
    size_t start = earlier.size - shortest_tail;
    while (memcmp(earlier.bytes + start, psb, PSB_SIZE) != 0)
        if (!start--)
            return false;
    size_t size = MIN_OF(earlier.size - start - LONGEST_PADDING, LONGEST_COMPARISON);
    const uint8_t *found = memmem(later.bytes, later.size, earlier.bytes + start, size);
    *in_earlier = start;
    *in_later = found ? (size_t)(found - later.bytes) : 0;
    return found;
}

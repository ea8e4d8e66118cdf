#include "perfdata/decode/event_names.h"

#include "base/text.h"

#include <linux/hw_breakpoint.h>
#include <time.h>

#define NAME_AT(names, index) ((uint64_t)(index) < COUNT_OF(names) ? (names)[index] : NULL)

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

// On hybrid processors the upper half of the config names the PMU.
static const char *hardware_name(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE ? NAME_AT(hardware_names, (uint32_t)attr->config)
                                            : NULL;
}

static bool append_cache_name(struct buffer *name, uint32_t config)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[] = {"loads", "stores", "prefetches"};
    static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
    const char *cache = NAME_AT(caches, config & 0xff);
    uint32_t operation = config >> 8 & 0xff;
    const char *what = config >> 16 ? NAME_AT(misses, operation) : NAME_AT(accesses, operation);
    if (cache && what)
        buffer_printf(name, "%s-%s", cache, what);
    return cache && what;
}

static void append_plain_name(struct buffer *name, const struct perf_event_attr *attr,
                              const char *pmu)
{
    const char *known = attr->type == PERF_TYPE_SOFTWARE ? NAME_AT(software_names, attr->config)
                                                         : hardware_name(attr);
    if (attr->type == PERF_TYPE_HW_CACHE && append_cache_name(name, (uint32_t)attr->config))
        return;
    if (known && attr->config >> 32 && pmu)
        buffer_printf(name, "%s/%s/", pmu, known);
    else if (known)
        buffer_append_text(name, known);
    else if (attr->type == PERF_TYPE_RAW)
        buffer_printf(name, "raw 0x%llx", attr->config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        buffer_printf(
            name, "mem:0x%llx:%s%s%s", attr->bp_addr, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
            attr->bp_type & HW_BREAKPOINT_W ? "w" : "", attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    else if (pmu)
        buffer_printf(name, "%s/config=0x%llx/", pmu, attr->config);
    else
        buffer_printf(name, "type %u/config=0x%llx/", attr->type, attr->config);
}

void event_append_name(struct buffer *name, const struct perf_event_attr *attr, const char *pmu)
{
    append_plain_name(name, attr, pmu);
    bool excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    // No H: whether guests are left out by default depends on perf's version, not on the user.
    if (excludes || attr->precise_ip || attr->exclude_host)
        buffer_printf(name, ":%s%s%s%.*s%s", excludes && !attr->exclude_kernel ? "k" : "",
                      excludes && !attr->exclude_user ? "u" : "",
                      excludes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
                      attr->exclude_host ? "G" : "");
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

// The kernel turns a clock's frequency into a fixed period. Any other event's period varies.
uint64_t event_implied_period(const struct perf_event_attr *attr)
{
    if (!attr->freq)
        return attr->sample_period;
    return is_clock(attr) && attr->sample_freq ? 1000000000 / attr->sample_freq : 1;
}

// perf gives these events, which it makes of a hardware trace, the attr of cycles or instructions.
static bool has_borrowed_attr(const struct recorded_event *event)
{
    static const char *const names[] = {
        "l1d-miss", "l1d-access",  "llc-miss",      "llc-access", "tlb-miss",     "tlb-access",
        "branch",   "branch-miss", "remote-access", "memory",     "transactions",
    };
    for (size_t i = 0; event->attr.type == PERF_TYPE_HARDWARE && i < COUNT_OF(names); i++)
        if (strcmp(event->name, names[i]) == 0)
            return true;
    return false;
}

bool event_is_one_branch(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->type != PERF_TYPE_HARDWARE || !(attr->sample_type & PERF_SAMPLE_ADDR))
        return false;
    if (has_borrowed_attr(event))
        return text_starts_with(event->name, "branch");
    return (uint32_t)attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !attr->freq &&
           attr->sample_period == 1;
}

const char *event_unit(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    // These tracepoints count the delay that they report, rather than their hits.
    bool is_delay = attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_PERIOD &&
                    text_starts_with(event->name, "sched:sched_stat_");
    if (is_clock(attr) || is_delay || event->is_off_cpu)
        return "nanoseconds";
    bool has_counts = attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
    if (attr->freq && !has_counts)
        return "samples";
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
        has_borrowed_attr(event))
        return "events";
    const char *name = hardware_name(attr) ? hardware_name(attr) : event->name;
    if (strstr(name, "cycles"))
        return "cycles";
    return text_starts_with(name, "instructions") || strstr(name, "/instructions") ? "instructions"
                                                                                   : "events";
}

const char *fixed_pmu_name(uint32_t type)
{
    static const char *const names[] = {[PERF_TYPE_SOFTWARE] = "software",
                                        [PERF_TYPE_TRACEPOINT] = "tracepoint",
                                        [PERF_TYPE_BREAKPOINT] = "breakpoint"};
    return NAME_AT(names, type);
}

const char *clock_name(int32_t clock_id)
{
    static const char *const names[] = {
        [CLOCK_REALTIME] = "realtime",
        [CLOCK_MONOTONIC] = "monotonic",
        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
        [CLOCK_BOOTTIME] = "boottime",
        [CLOCK_TAI] = "tai",
    };
    return NAME_AT(names, clock_id);
}

#include "symbolize/jit_timeline.h"

#include "base/text.h"
#include "symbolize/jit/code_layout.h"
#include "symbolize/jit/jit_file.h"

struct jit_timeline {
    struct jit_file file;
    struct code_layout layout;
    struct jit_clock clock;
    bool is_monotonic, is_perf_clock; // the recording's clock
    bool is_live;

    size_t offset; // of the next record to apply
    size_t released_size;
    uint64_t due_ns;  // before this time there is nothing to do
    bool is_deferred; // the dump cannot answer for the present time
};

static bool has_perf_map(const struct search_options *search, const struct dso_origin *origin,
                         struct dso_identity identity)
{
    char *path = xasprintf("/tmp/perf-%d.map", identity.pid);
    identity.kind = DSO_PERF_MAP;
    identity.path = path;
    struct jit_file map;
    jit_file_open(&map, search, origin, &identity);
    bool is_found = map.path;
    jit_file_close(&map);
    free(path);
    return is_found;
}

struct jit_timeline *jit_timeline_open(const struct search_options *search,
                                       const struct dso_origin *origin,
                                       const struct dso_identity *identity,
                                       const struct jit_clock *clock)
{
    struct jit_timeline *timeline = xcalloc(1, sizeof *timeline);
    jit_file_open(&timeline->file, search, origin, identity);
    if (!timeline->file.path && has_perf_map(search, origin, *identity)) {
        jit_timeline_close(timeline);
        return NULL;
    }
    timeline->clock = *clock;
    timeline->is_monotonic = text_equal(clock->name, "monotonic");
    timeline->is_perf_clock = !clock->name;
    timeline->is_live = !origin->ended_at_ns;
    timeline->is_deferred = !timeline->file.path;
    timeline->due_ns = timeline->file.path ? 0 : UINT64_MAX;
    return timeline;
}

void jit_timeline_close(struct jit_timeline *timeline)
{
    if (!timeline)
        return;
    code_layout_deinit(&timeline->layout);
    jit_file_close(&timeline->file);
    free(timeline);
}

static bool clocks_agree(const struct jit_timeline *timeline)
{
    if (!timeline->file.dump.counts_cycles)
        return timeline->is_monotonic;
    return timeline->is_perf_clock && timeline->clock.tsc_mult && timeline->clock.tsc_shift < 64;
}

// The conversion of cycles is the one that perf_event_open(2) gives for time_zero.
static uint64_t recorded_time(const struct jit_timeline *timeline, uint64_t time)
{
    const struct jit_clock *clock = &timeline->clock;
    if (!timeline->file.dump.counts_cycles)
        return time;
    uint64_t whole = time >> clock->tsc_shift, rest = time - (whole << clock->tsc_shift);
    return clock->tsc_zero + whole * clock->tsc_mult + (rest * clock->tsc_mult >> clock->tsc_shift);
}

// Most of a dump is machine code, which need not stay in memory once it is passed.
static void release_passed(struct jit_timeline *timeline)
{
    enum {
        STEP = 8 << 20
    };
    size_t size = timeline->offset - timeline->released_size;
    if (size < STEP)
        return;
    mapped_file_release(&timeline->file.mapping, timeline->released_size, size);
    timeline->released_size = timeline->offset;
}

// Returns whether it stopped at a record that is not due yet.
static bool apply_until(struct jit_timeline *timeline, uint64_t time_ns, bool *has_changed)
{
    const struct jit_dump *dump = &timeline->file.dump;
    timeline->offset = MAX_OF(timeline->offset, dump->first_record);
    struct jit_record record;
    for (size_t end = timeline->offset; jit_dump_next(dump, &end, &record);
         timeline->offset = end) {
        if (record.type != JIT_LOAD && record.type != JIT_MOVE)
            continue;
        bool is_timed = record.time && clocks_agree(timeline);
        timeline->due_ns = is_timed ? recorded_time(timeline, record.time) : 0;
        if (timeline->due_ns > time_ns)
            return true;
        code_layout_apply(&timeline->layout, dump, &record, end, is_timed);
        release_passed(timeline);
        *has_changed = true;
    }
    return false;
}

// A runtime that buffers its writes leaves an empty file, or one that ends inside a record.
static bool dump_lags(const struct jit_timeline *timeline)
{
    const struct jit_dump *dump = &timeline->file.dump;
    return !dump->first_record || timeline->offset < dump->content.size || dump->is_from_v8;
}

bool jit_timeline_advance(struct jit_timeline *timeline, uint64_t time_ns)
{
    if (time_ns < timeline->due_ns || !timeline->file.path)
        return false;
    bool has_changed = false, was_deferred = timeline->is_deferred, is_ahead;
    do
        is_ahead = apply_until(timeline, time_ns, &has_changed);
    while (!is_ahead && jit_file_follow(&timeline->file));
    if (!is_ahead)
        timeline->due_ns = timeline->is_live ? time_ns + 1 : UINT64_MAX;
    timeline->is_deferred =
        timeline->is_live && !is_ahead && (!clocks_agree(timeline) || dump_lags(timeline));
    return has_changed || timeline->is_deferred != was_deferred;
}

bool jit_timeline_find(const struct jit_timeline *timeline, uint64_t address, uint64_t *file_offset)
{
    if (!timeline->is_deferred && code_layout_find(&timeline->layout, address, file_offset))
        return true;
    // A contested address must not go on to a perf map, whose last line would pass for the truth.
    if (!timeline->is_deferred && !range_map_find(&timeline->layout.contested, address))
        return false;
    *file_offset = address | JIT_OFFSET_IS_ADDRESS;
    return !(address & JIT_OFFSET_IS_ADDRESS);
}

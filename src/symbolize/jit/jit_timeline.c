#include "symbolize/jit_timeline.h"

#include "base/text.h"
#include "symbolize/jit/code_layout.h"
#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/jit_name.h"

struct loaded_code {
    uint64_t code_offset;
    size_t load_offset, unwinding_offset; // of its records; the second may be 0
};

struct jit_timeline {
    struct jit_file file;
    struct jit_clock clock;
    bool is_monotonic, is_perf_clock; // the recording's clock
    bool is_live;

    size_t offset;           // of the next record to apply
    size_t unwinding_offset; // of the record that waits for its load, or 0
    size_t released_size;
    uint64_t due_ns; // before this time there is nothing to do
    uint32_t version;

    VECTOR(struct loaded_code) codes;
    struct load_index loads;
    int32_t owner_pid; // as the records have it, so perhaps in another pid namespace
    struct code_layout owner;
    struct code_layout any;        // begun when a child first writes
    struct hash_map child_numbers; // by pid
    VECTOR(struct code_layout) children;
};

static bool has_perf_map(const struct search_options *search, const struct dso_origin *origin,
                         const struct dso_identity *identity)
{
    SCOPED(jit_file_close) struct jit_file map;
    jit_file_open_perf_map(&map, search, origin, *identity);
    return map.path;
}

struct jit_timeline *jit_timeline_open(const struct search_options *search,
                                       const struct dso_origin *origin,
                                       const struct dso_identity *identity,
                                       const struct jit_clock *clock)
{
    struct jit_timeline *timeline = xcalloc(1, sizeof *timeline);
    jit_file_open(&timeline->file, search, origin, identity);
    if (!timeline->file.path && has_perf_map(search, origin, identity)) {
        jit_timeline_close(timeline);
        return NULL;
    }
    timeline->clock = *clock;
    timeline->is_monotonic = text_equal(clock->name, "monotonic");
    timeline->is_perf_clock = !clock->name;
    timeline->is_live = !origin->ended_at_ns;
    timeline->owner.is_unknown = !timeline->file.path;
    timeline->due_ns = timeline->file.path ? 0 : UINT64_MAX;
    return timeline;
}

void jit_timeline_close(struct jit_timeline *timeline)
{
    if (!timeline)
        return;
    code_layout_deinit(&timeline->owner);
    code_layout_deinit(&timeline->any);
    vector_each (layout, &timeline->children)
        code_layout_deinit(layout);
    vector_deinit(&timeline->children);
    hash_map_deinit(&timeline->child_numbers);
    load_index_deinit(&timeline->loads);
    vector_deinit(&timeline->codes);
    jit_file_close(&timeline->file);
    free(timeline);
}

static bool clocks_agree(const struct jit_timeline *timeline)
{
    if (!timeline->file.dump.counts_cycles)
        return timeline->is_monotonic;
    return timeline->is_perf_clock && timeline->clock.tsc_mult && timeline->clock.tsc_shift < 64;
}

// A time of the dump on the recording's clock, or 0 if that is not known. The conversion of cycles
// is the one that perf_event_open(2) gives for time_zero.
static uint64_t recorded_time(const struct jit_timeline *timeline, uint64_t time)
{
    const struct jit_clock *clock = &timeline->clock;
    if (!time || !clocks_agree(timeline))
        return 0;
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

static struct code_layout *layout_of_writer(struct jit_timeline *timeline, int32_t pid)
{
    if (!timeline->codes.count)
        timeline->owner_pid = pid;
    if (pid == timeline->owner_pid)
        return &timeline->owner;
    if (!timeline->children.count)
        timeline->any = code_layout_copy(&timeline->owner);
    uint32_t number = hash_map_number(&timeline->child_numbers, (uint32_t)pid, 0);
    if (number > timeline->children.count)
        vector_push(&timeline->children, (struct code_layout){0});
    return &timeline->children.items[number - 1];
}

static void apply(struct jit_timeline *timeline, const struct jit_record *record, bool is_timed)
{
    const struct jit_dump *dump = &timeline->file.dump;
    code_layout_apply(layout_of_writer(timeline, record->pid), &timeline->loads, dump, record,
                      is_timed);
    if (timeline->children.count)
        code_layout_apply(&timeline->any, &timeline->loads, dump, record, is_timed);
    if (record->code_offset)
        vector_push(&timeline->codes, (struct loaded_code){record->code_offset, record->start,
                                                           timeline->unwinding_offset});
    if (record->type == JIT_LOAD)
        timeline->unwinding_offset = 0;
    timeline->version++;
}

// Returns whether it stopped at a record that is not due yet.
static bool apply_until(struct jit_timeline *timeline, uint64_t time_ns)
{
    const struct jit_dump *dump = &timeline->file.dump;
    timeline->offset = MAX_OF(timeline->offset, dump->first_record);
    struct jit_record record;
    for (size_t end = timeline->offset; jit_dump_next(dump, &end, &record);
         timeline->offset = end) {
        if (record.type == JIT_UNWINDING_INFO)
            timeline->unwinding_offset = record.eh_frame.size ? record.start : 0;
        if (record.type != JIT_LOAD && record.type != JIT_MOVE)
            continue;
        timeline->due_ns = recorded_time(timeline, record.time);
        if (timeline->due_ns > time_ns)
            return true;
        apply(timeline, &record, timeline->due_ns != 0);
        release_passed(timeline);
    }
    return false;
}

// A runtime that buffers its writes leaves an empty file, or one that ends inside a record.
static bool dump_lags(const struct jit_timeline *timeline)
{
    const struct jit_dump *dump = &timeline->file.dump;
    return !dump->first_record || timeline->offset < dump->content.size || dump->is_from_v8;
}

uint32_t jit_timeline_advance(struct jit_timeline *timeline, uint64_t time_ns)
{
    if (time_ns < timeline->due_ns || !timeline->file.path)
        return timeline->version;
    bool is_ahead;
    do
        is_ahead = apply_until(timeline, time_ns);
    while (!is_ahead && jit_file_follow(&timeline->file));
    if (!is_ahead)
        timeline->due_ns = timeline->is_live ? time_ns + 1 : UINT64_MAX;
    bool is_unknown =
        timeline->is_live && !is_ahead && (!clocks_agree(timeline) || dump_lags(timeline));
    timeline->version += is_unknown != timeline->owner.is_unknown;
    timeline->owner.is_unknown = timeline->any.is_unknown = is_unknown;
    return timeline->version;
}

const struct code_layout *jit_timeline_layout(const struct jit_timeline *timeline, int32_t writer)
{
    static const struct code_layout empty;
    if (writer == JIT_WRITER_ANY && timeline->children.count)
        return &timeline->any;
    if (writer == JIT_WRITER_ANY || writer == JIT_WRITER_OWNER)
        return &timeline->owner;
    uint32_t number = hash_map_get(&timeline->child_numbers, (uint32_t)writer, 0);
    return number ? &timeline->children.items[number - 1] : &empty;
}

bool jit_timeline_code_at(const struct jit_timeline *timeline, uint64_t file_offset,
                          struct jit_code *code)
{
    const struct jit_dump *dump = &timeline->file.dump;
    size_t count = vector_count_up_to(&timeline->codes, code_offset, file_offset);
    if (!count)
        return false;
    struct loaded_code loaded = timeline->codes.items[count - 1];
    struct jit_record load, unwinding;
    if (!jit_dump_next(dump, &loaded.load_offset, &load) ||
        file_offset - loaded.code_offset >= load.code_size)
        return false;
    *code = (struct jit_code){.file_offset = loaded.code_offset,
                              .size = load.code_size,
                              .loaded_at_ns = recorded_time(timeline, load.time)};
    if (loaded.unwinding_offset && !dump->is_swapped &&
        jit_dump_next(dump, &loaded.unwinding_offset, &unwinding))
        code->eh_frame = unwinding.eh_frame;
    // Code for on-stack replacement takes over the frame of the method's first tier.
    if (text_ends_with(load.name, "]") && !text_ends_with(load.name, "OSR]") &&
        jit_name_parse(load.name).runtime == RUNTIME_DOTNET)
        code->dotnet_method = (struct span){dump->content.bytes + load.code_offset, load.code_size};
    return true;
}

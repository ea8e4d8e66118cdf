#include "perfdata/decode/side_band.h"

#include "base/text.h"

#include <sys/mman.h>

bool side_band_is_needed(uint32_t type)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_KSYMBOL:
    case PERF_RECORD_CGROUP:
    case PERF_RECORD_NAMESPACES:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_TEXT_POKE:
    case TYPE_DEFERRED_CALLCHAIN:
        return true;
    default:
        return false;
    }
}

static void read_task(struct cursor *cursor, struct record *record)
{
    record->pid = (int32_t)cursor_u32(cursor);
    record->tid = (int32_t)cursor_u32(cursor);
}

struct cursor side_band_read_trailer(const struct event_table *events, const struct raw_record *raw,
                                     struct record *record)
{
    const struct event *event = event_of_record(events, raw);
    *record = (struct record){.mode = raw_record_mode(raw),
                              .pid = UNKNOWN_ID,
                              .tid = UNKNOWN_ID,
                              .cpu = UNKNOWN_ID,
                              .event = &event->recorded};
    struct cursor trailer = raw_record_body(raw);
    size_t size = trailer_end(events, raw) - RECORD_HEADER_SIZE;
    struct cursor body = cursor_part(&trailer, size - event->trailer_size);
    uint64_t fields = event->trailer_size ? event->recorded.attr.sample_type : 0;
    if (fields & PERF_SAMPLE_TID)
        read_task(&trailer, record);
    if (fields & PERF_SAMPLE_TIME)
        record->time = cursor_u64(&trailer);
    if (record->time >= FIRST_FAKE_TIME)
        record->time = 0;
    if (fields & PERF_SAMPLE_ID)
        cursor_u64(&trailer);
    if (fields & PERF_SAMPLE_STREAM_ID)
        cursor_u64(&trailer);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (int32_t)cursor_u32(&trailer);
    return body;
}

static void read_file_identity(struct cursor *body, uint16_t misc, struct mmap_record *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *field = cursor_take(body, 4 + BUILD_ID_MAX_SIZE);
        if (field)
            mmap->build_id = build_id_from_bytes(field + 4, field[0]);
    } else {
        mmap->device = (uint64_t)cursor_u32(body) << 32;
        mmap->device |= cursor_u32(body);
        mmap->inode = cursor_u64(body);
        mmap->inode_generation = cursor_u64(body);
    }
}

// The first kernels with MMAP2, such as RHEL 7.0's, have the path where prot and flags now are.
static bool is_at_path(struct cursor body)
{
    return body.left && *body.next >= ' ' && *body.next <= '~';
}

enum {
    SIMPLEPERF_PROT_JIT_SYMFILE = 0x4000
};

// simpleperf puts addresses in interpreted bytecode into call chains, though that is mapped as
// data.
static bool may_hold_bytecode(const char *path)
{
    return text_ends_with(path, "dex") || text_ends_with(path, ".jar") ||
           text_ends_with(path, ".apk");
}

static void read_protection(struct cursor *body, struct mmap_record *mmap)
{
    // The records that perf makes up for the kernel and for JIT code leave this 0.
    uint32_t protection = cursor_u32(body);
    if (protection)
        mmap->is_executable = protection & PROT_EXEC;
    // simpleperf makes up a file for each batch of JIT code, whose symbols have run-time addresses.
    if (protection & SIMPLEPERF_PROT_JIT_SYMFILE) {
        mmap->is_executable = true;
        mmap->file_offset = mmap->start;
    }
    uint32_t flags = cursor_u32(body);
    mmap->is_private = flags & MAP_PRIVATE;
    mmap->is_shared = flags & MAP_SHARED;
    mmap->has_huge_pages = flags & MAP_HUGETLB;
}

static void read_mmap(struct cursor *body, const struct raw_record *raw, struct record *record)
{
    struct mmap_record *mmap = &record->mmap;
    read_task(body, record);
    *mmap = (struct mmap_record){.is_executable = !(raw->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mmap->start = cursor_u64(body);
    mmap->size = cursor_u64(body);
    mmap->file_offset = cursor_u64(body);
    if (raw->type == PERF_RECORD_MMAP2) {
        read_file_identity(body, raw->misc, mmap);
        if (!is_at_path(*body))
            read_protection(body, mmap);
    }
    mmap->path = cursor_string(body);
}

static void read_fork_or_exit(struct cursor *body, const struct raw_record *raw,
                              struct record *record)
{
    record->pid = (int32_t)cursor_u32(body);
    record->task.parent_pid = (int32_t)cursor_u32(body);
    record->tid = (int32_t)cursor_u32(body);
    record->task.parent_tid = (int32_t)cursor_u32(body);
    uint64_t time = cursor_u64(body);
    if (!record->event->attr.sample_id_all)
        record->time = time;
    // Before perf 4.20 marked them, only the lack of a time tells.
    record->task.is_synthesized =
        raw->type == PERF_RECORD_FORK &&
        (raw->misc & PERF_RECORD_MISC_FORK_EXEC || !(time | record->time));
}

static void read_ksymbol(struct cursor *body, struct ksymbol_record *ksymbol)
{
    ksymbol->start = cursor_u64(body);
    ksymbol->size = cursor_u32(body);
    ksymbol->is_out_of_line = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_OOL;
    ksymbol->is_removal = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    ksymbol->name = cursor_string(body);
}

static void read_namespaces(struct cursor *body, struct record *record)
{
    struct namespaces_record *namespaces = &record->namespaces;
    read_task(body, record);
    uint64_t count = cursor_u64(body);
    namespaces->count = (size_t)MIN_OF(count, COUNT_OF(namespaces->links));
    for (size_t i = 0; i < namespaces->count; i++) {
        namespaces->links[i].dev = cursor_u64(body);
        namespaces->links[i].ino = cursor_u64(body);
    }
}

static void read_switch(struct cursor *body, const struct raw_record *raw,
                        struct switch_record *context_switch)
{
    bool is_cpu_wide = raw->type == PERF_RECORD_SWITCH_CPU_WIDE;
    context_switch->is_out = raw->misc & PERF_RECORD_MISC_SWITCH_OUT;
    context_switch->is_preempted = raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    context_switch->other_pid = is_cpu_wide ? (int32_t)cursor_u32(body) : UNKNOWN_ID;
    context_switch->other_tid = is_cpu_wide ? (int32_t)cursor_u32(body) : UNKNOWN_ID;
}

static void read_text_poke(struct cursor *body, struct text_poke_record *poke)
{
    poke->address = cursor_u64(body);
    uint16_t old_size = cursor_u16(body);
    poke->bytes.size = cursor_u16(body);
    cursor_take(body, old_size);
    poke->bytes.bytes = cursor_take(body, poke->bytes.size);
}

bool side_band_decode(const struct event_table *events, const struct raw_record *raw,
                      struct record *record)
{
    struct cursor body = side_band_read_trailer(events, raw, record);
    switch (raw->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record->type = RECORD_MMAP;
        read_mmap(&body, raw, record);
        // simpleperf leaves these uninitialised in the records that it makes up.
        if (events->is_from_simpleperf && !record->time)
            record->mmap.device = record->mmap.inode = record->mmap.inode_generation = 0;
        record->mmap.is_executable |=
            events->is_from_simpleperf && may_hold_bytecode(record->mmap.path);
        break;
    case PERF_RECORD_COMM:
        record->type = RECORD_COMM;
        read_task(&body, record);
        record->comm =
            (struct comm_record){cursor_string(&body), raw->misc & PERF_RECORD_MISC_COMM_EXEC};
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->type = raw->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        read_fork_or_exit(&body, raw, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->type = RECORD_SWITCH;
        read_switch(&body, raw, &record->context_switch);
        break;
    case PERF_RECORD_ITRACE_START:
        record->type = RECORD_TRACE_START;
        read_task(&body, record);
        break;
    case PERF_RECORD_TEXT_POKE:
        record->type = RECORD_TEXT_POKE;
        read_text_poke(&body, &record->text_poke);
        break;
    case PERF_RECORD_KSYMBOL:
        record->type = RECORD_KSYMBOL;
        read_ksymbol(&body, &record->ksymbol);
        break;
    case PERF_RECORD_CGROUP:
        record->type = RECORD_CGROUP;
        record->cgroup.id = cursor_u64(&body);
        record->cgroup.path = cursor_string(&body);
        break;
    case PERF_RECORD_NAMESPACES:
        record->type = RECORD_NAMESPACES;
        read_namespaces(&body, record);
        break;
    default:
        return false;
    }
    return !body.overran && record->time <= INT64_MAX;
}

void side_band_count_losses(const struct event_table *events, const struct raw_record *raw,
                            struct read_stats *stats)
{
    if (raw->type == PERF_RECORD_THROTTLE)
        stats->throttles++;
    if (raw->type == PERF_RECORD_LOST)
        stats->overflowed_records += raw_record_word(raw, 16);
    if (raw->type != PERF_RECORD_LOST_SAMPLES)
        return;
    uint64_t count = raw_record_word(raw, 8);
    if (raw->misc & MISC_DROPPED_BY_FILTER)
        stats->filtered_samples += count;
    else if (time_of_record(events, raw))
        stats->dropped_samples += count;
    else
        stats->overflowed_samples += count;
}

#include "symbolize/jit/jit_dump.h"

#include "base/memory.h"

#include <stdio.h>

enum {
    MAGIC = 0x4a695444,
    NEWEST_VERSION = 2,
    FILE_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    MAX_REPEAT_CANDIDATES = 128, // more than the records in a buffer, which may start alike
    FLAG_ARCH_TIMESTAMP = 1,
};

static const uint32_t v8_padding = 0xdeadbeef;

// V8 and CPython date the header in microseconds since 1970, and others in nanoseconds since boot.
// After two weeks of uptime both look alike, but only the second is close to the records' times.
static int64_t wall_time_of(const struct jit_dump *dump, uint64_t time)
{
    const uint64_t earliest = 1262304000000000, latest = 4102444800000000;
    const uint64_t day_ns = 86400000000000;
    size_t offset = dump->first_record;
    struct jit_record first;
    if (time < earliest || time > latest || !jit_dump_next(dump, &offset, &first))
        return 0;
    return dump->is_from_v8 || first.time - time > day_ns ? (int64_t)time * 1000 : 0;
}

bool jit_dump_init(struct jit_dump *dump, struct span content)
{
    *dump = (struct jit_dump){0};
    struct cursor header = cursor_over(content, false);
    uint32_t magic = cursor_u32(&header);
    header.swapped = magic != MAGIC;
    uint32_t version = cursor_u32(&header), size = cursor_u32(&header);
    cursor_u32(&header); // machine
    uint32_t padding = cursor_u32(&header);
    cursor_u32(&header); // pid
    uint64_t time = cursor_u64(&header), flags = cursor_u64(&header);
    if ((header.swapped && __builtin_bswap32(magic) != MAGIC) || version > NEWEST_VERSION ||
        size < FILE_HEADER_SIZE || size > content.size)
        return false;
    *dump = (struct jit_dump){.content = content,
                              .first_record = size,
                              .is_swapped = header.swapped,
                              .counts_cycles = flags & FLAG_ARCH_TIMESTAMP,
                              .is_from_v8 = padding == v8_padding};
    dump->created_at_ns = wall_time_of(dump, time);
    return true;
}

static void read_load(struct cursor *body, size_t end_offset, struct jit_record *record)
{
    record->pid = (int32_t)cursor_u32(body);
    cursor_take(body, 12); // tid and vma; like perf, go by the code's own address
    record->address = cursor_u64(body);
    record->code_size = cursor_u64(body);
    record->code_index = cursor_u64(body);
    record->name = cursor_string(body);
    if (record->code_size <= body->left)
        record->code_offset = end_offset - record->code_size;
}

static void read_move(struct cursor *body, struct jit_record *record)
{
    record->pid = (int32_t)cursor_u32(body);
    cursor_take(body, 12); // tid and vma
    record->old_address = cursor_u64(body);
    record->address = cursor_u64(body);
    record->code_size = cursor_u64(body);
    record->code_index = cursor_u64(body);
}

static void read_debug_info(struct cursor *body, struct jit_record *record)
{
    record->address = cursor_u64(body);
    record->line_count = cursor_u64(body);
    record->lines = (struct span){body->next, body->left};
}

// The specification puts .eh_frame_hdr first, but perf and every runtime put it last.
static void read_unwinding_info(struct cursor *body, struct jit_record *record)
{
    uint64_t size = cursor_u64(body), header_size = cursor_u64(body);
    cursor_u64(body); // the mapped size
    if (header_size < size && size <= body->left)
        record->eh_frame = (struct span){body->next, size - header_size};
}

// Returns the record's size, or 0 if no whole record is there.
static size_t read_record(const struct jit_dump *dump, size_t offset, struct jit_record *record)
{
    struct span rest = {dump->content.bytes + offset, dump->content.size - offset};
    struct cursor body = cursor_over(rest, dump->is_swapped);
    uint32_t type = cursor_u32(&body), size = cursor_u32(&body);
    *record = (struct jit_record){.type = JIT_OTHER, .start = offset, .time = cursor_u64(&body)};
    if (size < RECORD_HEADER_SIZE || size > rest.size)
        return type == MAGIC && dump->first_record <= rest.size ? dump->first_record : 0;
    body.left = size - RECORD_HEADER_SIZE;
    if (type == JIT_LOAD)
        read_load(&body, offset + size, record);
    else if (type == JIT_MOVE)
        read_move(&body, record);
    else if (type == JIT_DEBUG_INFO)
        read_debug_info(&body, record);
    else if (type == JIT_UNWINDING_INFO)
        read_unwinding_info(&body, record);
    if (type < JIT_OTHER && !body.overran)
        record->type = (enum jit_record_type)type;
    return size;
}

// A forked child that closes the dump, as CPython's does, writes out its copy of the parent's stdio
// buffer, and the parent writes the same bytes after it. They may begin with the file's header, or
// in the middle of a record. Returns how many bytes at `offset` repeat those before, or 0.
static size_t repeated_size(const struct jit_dump *dump, size_t offset)
{
    const uint8_t *here = dump->content.bytes + offset;
    size_t most = MIN_OF(MIN_OF(offset, dump->content.size - offset), (size_t)BUFSIZ);
    const uint8_t *earlier =
        most < RECORD_HEADER_SIZE ? NULL : memmem(here - most, most, here, RECORD_HEADER_SIZE);
    for (int tries = 0; earlier && tries < MAX_REPEAT_CANDIDATES; tries++) {
        size_t size = (size_t)(here - earlier);
        if (memcmp(earlier, here, size) == 0)
            return size;
        earlier = memmem(earlier + 1, size - 1, here, RECORD_HEADER_SIZE);
    }
    return 0;
}

bool jit_dump_next(const struct jit_dump *dump, size_t *offset, struct jit_record *record)
{
    if (*offset >= dump->content.size)
        return false;
    size_t size = read_record(dump, *offset, record);
    bool is_doubtful =
        record->type == JIT_OTHER || (record->type == JIT_LOAD && !record->code_offset);
    size_t repeated = is_doubtful ? repeated_size(dump, *offset) : 0;
    if (repeated)
        record->type = JIT_OTHER;
    *offset += repeated ? repeated : size;
    return repeated || size;
}

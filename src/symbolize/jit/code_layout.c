#include "symbolize/jit/code_layout.h"

// Where the moved code is in the file; 0 if no load of that index and size came before.
static uint64_t moved_code_offset(struct load_index *loads, const struct jit_dump *dump,
                                  const struct jit_record *move)
{
    loads->indexed_until = MAX_OF(loads->indexed_until, dump->first_record);
    struct jit_record load;
    while (loads->indexed_until < move->start &&
           jit_dump_next(dump, &loads->indexed_until, &load)) {
        if (load.type != JIT_LOAD)
            continue;
        vector_push(&loads->code_offsets, load.code_offset);
        *hash_map_at(&loads->numbers, load.code_index, (uint32_t)load.code_size) =
            (uint32_t)loads->code_offsets.count;
    }
    uint32_t number = hash_map_get(&loads->numbers, move->code_index, (uint32_t)move->code_size);
    return number && move->code_size <= UINT32_MAX ? loads->code_offsets.items[number - 1] : 0;
}

static struct address_range code_range(uint64_t address, uint64_t size, uint64_t code_offset)
{
    return address_range_of(address, size, code_offset ? code_offset - address : 0);
}

// Other code may have been loaded over the old place before the move was reported.
static void vacate(struct code_layout *layout, struct address_range old)
{
    const struct address_range *there = range_map_find(&layout->code, old.first);
    if (there && there->value == old.value)
        range_map_remove(&layout->code, (struct address_range){old.first, there->last, {0}}, NULL,
                         NULL);
}

// A fork can make whole records appear twice; see repeated_size in jit_dump.c.
static bool repeats_earlier_load(const struct code_layout *layout, const struct jit_dump *dump,
                                 const struct jit_record *load)
{
    const struct address_range *there = range_map_find(&layout->code, load->address);
    if (!there || !there->value || !load->code_offset)
        return false;
    uint64_t earlier = there->value + load->address, head_size = load->code_offset - load->start;
    return earlier >= head_size && earlier < load->start &&
           memcmp(dump->content.bytes + earlier - head_size, dump->content.bytes + load->start,
                  head_size) == 0;
}

void code_layout_apply(struct code_layout *layout, struct load_index *loads,
                       const struct jit_dump *dump, const struct jit_record *record, bool is_timed)
{
    if (!record->code_size || (!is_timed && repeats_earlier_load(layout, dump, record)))
        return;
    uint64_t code_offset = record->code_offset;
    if (record->type == JIT_MOVE) {
        code_offset = moved_code_offset(loads, dump, record);
        if (is_timed)
            vacate(layout, code_range(record->old_address, record->code_size, code_offset));
    }
    range_map_put(&layout->code, code_range(record->address, record->code_size, code_offset),
                  is_timed ? NULL : range_map_collect, &layout->contested);
}

void code_layout_apply_all(struct code_layout *layout, const struct jit_dump *dump)
{
    SCOPED(load_index_deinit) struct load_index loads = {0};
    struct jit_record record;
    for (size_t offset = dump->first_record; jit_dump_next(dump, &offset, &record);)
        if (record.type == JIT_LOAD || record.type == JIT_MOVE)
            code_layout_apply(layout, &loads, dump, &record, false);
}

bool code_layout_find(const struct code_layout *layout, uint64_t address, uint64_t *file_offset)
{
    // A contested address must not go on to a perf map, whose last line would pass for the truth.
    if (layout->is_unknown || range_map_find(&layout->contested, address)) {
        *file_offset = address | JIT_OFFSET_IS_ADDRESS;
        return !(address & (JIT_OFFSET_IS_ADDRESS | JIT_OFFSET_IS_UNLISTED));
    }
    const struct address_range *range = range_map_find(&layout->code, address);
    if (!range || !range->value)
        return false;
    *file_offset = range->value + address;
    return true;
}

struct code_layout code_layout_copy(const struct code_layout *layout)
{
    return (struct code_layout){range_map_copy(&layout->code), range_map_copy(&layout->contested),
                                layout->is_unknown};
}

void code_layout_deinit(struct code_layout *layout)
{
    range_map_deinit(&layout->code);
    range_map_deinit(&layout->contested);
}

void load_index_deinit(struct load_index *loads)
{
    hash_map_deinit(&loads->numbers);
    vector_deinit(&loads->code_offsets);
}

#include "symbolize/jit/code_layout.h"

// Where the moved code is in the file; 0 if no load of that index and size came before.
static uint64_t moved_code_offset(struct code_layout *layout, const struct jit_dump *dump,
                                  const struct jit_record *move, size_t end_offset)
{
    layout->indexed_until = MAX_OF(layout->indexed_until, dump->first_record);
    struct jit_record load;
    while (layout->indexed_until < end_offset &&
           jit_dump_next(dump, &layout->indexed_until, &load)) {
        if (load.type != JIT_LOAD)
            continue;
        vector_push(&layout->load_offsets, load.code_offset);
        *hash_map_at(&layout->load_numbers, load.code_index, (uint32_t)load.code_size) =
            (uint32_t)layout->load_offsets.count;
    }
    uint32_t number =
        hash_map_get(&layout->load_numbers, move->code_index, (uint32_t)move->code_size);
    return number && move->code_size <= UINT32_MAX ? layout->load_offsets.items[number - 1] : 0;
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

void code_layout_apply(struct code_layout *layout, const struct jit_dump *dump,
                       const struct jit_record *record, size_t end_offset, bool is_timed)
{
    if (!record->code_size)
        return;
    uint64_t code_offset = record->code_offset;
    if (record->type == JIT_MOVE) {
        code_offset = moved_code_offset(layout, dump, record, end_offset);
        if (is_timed)
            vacate(layout, code_range(record->old_address, record->code_size, code_offset));
    }
    range_map_put(&layout->code, code_range(record->address, record->code_size, code_offset),
                  is_timed ? NULL : range_map_collect, &layout->contested);
}

void code_layout_apply_all(struct code_layout *layout, const struct jit_dump *dump)
{
    struct jit_record record;
    for (size_t offset = dump->first_record; jit_dump_next(dump, &offset, &record);)
        if (record.type == JIT_LOAD || record.type == JIT_MOVE)
            code_layout_apply(layout, dump, &record, offset, false);
}

bool code_layout_find(const struct code_layout *layout, uint64_t address, uint64_t *file_offset)
{
    const struct address_range *range = range_map_find(&layout->code, address);
    if (!range || !range->value || range_map_find(&layout->contested, address))
        return false;
    *file_offset = range->value + address;
    return true;
}

void code_layout_deinit(struct code_layout *layout)
{
    range_map_deinit(&layout->code);
    range_map_deinit(&layout->contested);
    hash_map_deinit(&layout->load_numbers);
    vector_deinit(&layout->load_offsets);
}

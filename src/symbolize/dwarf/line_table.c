#include "symbolize/dwarf/line_table.h"

#include <dwarf.h>

struct line_machine {
    struct line_table *table;
    const struct debug_image *image;
    struct cursor cursor;
    struct line_row row;
    size_t first_row; // of the sequence
    bool went_back;   // a sequence's addresses may only grow
};

static const struct line_row initial_row = {.file = 1, .line = 1};

// Of several rows at one address the last counts, and a row that changes nothing is left out.
static inline void add_row(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    if (table->rows.count > machine->first_row) {
        struct line_row *last = &table->rows.items[table->rows.count - 1];
        if (last->line == machine->row.line && last->file == machine->row.file)
            return;
        machine->went_back |= last->address > machine->row.address;
        table->rows.count -= last->address == machine->row.address;
    }
    *vector_add(&table->rows) = machine->row;
}

static void end_sequence(struct line_machine *machine)
{
    struct line_table *table = machine->table;
    if (table->rows.count > machine->first_row && !machine->went_back) {
        uint64_t start = table->rows.items[machine->first_row].address;
        if (debug_image_is_live(machine->image, start)) {
            range_index_add(&table->sequences, start, machine->row.address,
                            table->sequence_ends.count);
            vector_push(&table->sequence_ends, table->rows.count);
            machine->first_row = table->rows.count;
        }
    }
    table->rows.count = machine->first_row;
    machine->row = initial_row;
    machine->went_back = false;
}

static void run_extended(struct line_machine *machine)
{
    uint64_t size = cursor_leb128(&machine->cursor, false);
    const uint8_t *bytes = cursor_take(&machine->cursor, size);
    if (!bytes)
        return;
    struct cursor operands = cursor_over((struct span){bytes, size}, machine->cursor.swapped);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = operands.left == 8 ? cursor_u64(&operands) : cursor_u32(&operands);
}

static inline void run_standard(struct line_machine *machine, uint8_t opcode)
{
    const struct line_header *header = &machine->table->header;
    struct cursor *cursor = &machine->cursor;
    struct line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_leb128(cursor, false) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_leb128(cursor, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_leb128(cursor, false);
        break;
    case DW_LNS_const_add_pc:
        row->address +=
            (255ULL - header->opcode_base) / header->line_range * header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(cursor);
        break;
    default:
        for (unsigned left = header->operand_counts[opcode - 1]; left; left--)
            cursor_leb128(cursor, false);
    }
}

static void run_program(struct line_machine *machine)
{
    const struct line_header *header = &machine->table->header;
    while (machine->cursor.left) {
        uint8_t opcode = cursor_u8(&machine->cursor);
        if (opcode >= header->opcode_base) {
            uint8_t step = (uint8_t)(opcode - header->opcode_base);
            machine->row.address +=
                (uint64_t)(step / header->line_range) * header->instruction_size;
            machine->row.line += (uint32_t)(header->line_base + step % header->line_range);
            add_row(machine);
        } else if (opcode) {
            run_standard(machine, opcode);
        } else {
            run_extended(machine);
        }
    }
}

bool line_table_read(struct line_table *table, const struct debug_image *image, uint64_t offset)
{
    *table = (struct line_table){0};
    struct line_machine machine = {.table = table, .image = image, .row = initial_row};
    bool is_sound = line_header_read(&table->header, image, offset);
    if (is_sound) {
        machine.cursor = cursor_over(table->header.program, image->file->is_swapped);
        run_program(&machine);
        range_index_finish(&table->sequences);
    }
    if (is_sound && !machine.cursor.overran)
        return true;
    line_table_deinit(table);
    return false;
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = range_index_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    const struct line_row *rows = table->rows.items;
    size_t first = sequence->value ? table->sequence_ends.items[sequence->value - 1] : 0;
    size_t end = table->sequence_ends.items[sequence->value];
    return &rows[partition_point(i, first + 1, end, rows[i].address <= address) - 1];
}

size_t line_table_memory_size(const struct line_table *table)
{
    return table->rows.capacity * sizeof(struct line_row) +
           table->header.files.capacity * sizeof(struct line_file) +
           range_index_memory_size(&table->sequences);
}

void line_table_deinit(struct line_table *table)
{
    line_header_deinit(&table->header);
    vector_deinit(&table->rows);
    vector_deinit(&table->sequence_ends);
    range_index_deinit(&table->sequences);
}

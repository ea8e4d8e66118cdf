#include "symbolize/dwarf/line_table.h"

#include <dwarf.h>

enum {
    ROWS_PER_MARK = 32
};

enum line_event {
    NO_EVENT,
    NEW_ROW,
    NEW_FILE,
    END_OF_SEQUENCE,
};

struct line_machine {
    const struct line_header *header;
    struct cursor cursor;
    struct line_row row;
    const char *new_file; // its name, after NEW_FILE
};

static const struct line_row initial_row = {.file = 1, .line = 1};

__attribute__((always_inline)) static inline enum line_event
run_extended(struct line_machine *machine)
{
    uint64_t size = cursor_leb128(&machine->cursor, false);
    const uint8_t *bytes = cursor_take(&machine->cursor, size);
    if (!bytes)
        return NO_EVENT;
    struct cursor operands = cursor_over((struct span){bytes, size}, machine->cursor.swapped);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        machine->row.address = operands.left == 8 ? cursor_u64(&operands) : cursor_u32(&operands);
    if (opcode == DW_LNE_define_file) {
        machine->new_file = cursor_string(&operands);
        return NEW_FILE;
    }
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_EVENT;
}

__attribute__((always_inline)) static inline enum line_event
run_standard(struct line_machine *machine, uint8_t opcode)
{
    const struct line_header *header = machine->header;
    struct cursor *cursor = &machine->cursor;
    struct line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        return NEW_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_leb128(cursor, false) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_leb128(cursor, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_leb128(cursor, false);
        break;
    case DW_LNS_set_column:
        cursor_leb128(cursor, false);
        break;
    case DW_LNS_negate_stmt:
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
    return NO_EVENT;
}

// Runs one opcode.
__attribute__((always_inline)) static inline enum line_event run_next(struct line_machine *machine)
{
    const struct line_header *header = machine->header;
    uint8_t opcode = cursor_u8(&machine->cursor);
    if (opcode < header->opcode_base)
        return opcode ? run_standard(machine, opcode) : run_extended(machine);
    uint8_t step = (uint8_t)(opcode - header->opcode_base);
    machine->row.address += (uint64_t)(step / header->line_range) * header->instruction_size;
    machine->row.line += (uint32_t)(header->line_base + step % header->line_range);
    return NEW_ROW;
}

// Keeps the sequence only if it ends, is of live code, and has addresses that never go back.
static void read_sequence(struct line_table *table, const struct debug_image *image,
                          struct line_machine *machine)
{
    size_t first_mark = table->marks.count, row_count = 0;
    uint64_t last_address = 0;
    bool went_back = false;
    enum line_event event = NO_EVENT;
    machine->row = initial_row;
    while (machine->cursor.left && (event = run_next(machine)) != END_OF_SEQUENCE) {
        if (event != NEW_ROW)
            continue;
        went_back |= machine->row.address < last_address;
        last_address = machine->row.address;
        if (row_count++ % ROWS_PER_MARK == 0)
            vector_push(&table->marks, (struct line_mark){machine->row, machine->cursor.left});
    }
    uint64_t start = row_count ? table->marks.items[first_mark].row.address : 0;
    if (event == END_OF_SEQUENCE && row_count && !went_back && debug_image_is_live(image, start)) {
        range_index_add(&table->sequences, start, machine->row.address, table->sequence_ends.count);
        vector_push(&table->sequence_ends, table->marks.count);
    } else {
        table->marks.count = first_mark;
    }
}

bool line_table_read(struct line_table *table, const struct debug_image *image, uint64_t offset)
{
    *table = (struct line_table){.is_swapped = image->file->is_swapped};
    struct line_machine machine = {.header = &table->header};
    bool is_sound = line_header_read(&table->header, image, offset);
    if (is_sound) {
        machine.cursor = cursor_over(table->header.program, table->is_swapped);
        while (machine.cursor.left)
            read_sequence(table, image, &machine);
        range_index_finish(&table->sequences);
    }
    if (is_sound && !machine.cursor.overran)
        return true;
    line_table_deinit(table);
    return false;
}

void line_program_visit(const struct debug_image *image, line_visitor *visit, void *context)
{
    SCOPED(line_header_deinit) struct line_header header;
    if (!line_header_read(&header, image, 0))
        return;
    SCOPED(buffer_deinit) struct buffer path = {0};
    struct line_machine machine = {&header, cursor_over(header.program, image->file->is_swapped),
                                   .row = initial_row};
    for (enum line_event event;
         machine.cursor.left && (event = run_next(&machine)) != END_OF_SEQUENCE;) {
        if (event == NEW_FILE)
            vector_push(&header.files, (struct line_file){.name = machine.new_file});
        if (event != NEW_ROW)
            continue;
        path.size = 0;
        line_header_append_path(&header, machine.row.file, NULL, &path);
        visit(context, &machine.row, buffer_text(&path));
    }
}

#define SAVE_VECTOR(out, vector)                                                                   \
    save_items(out, (vector)->items, (vector)->count, sizeof *(vector)->items)
#define RESTORE_VECTOR(saved, vector)                                                              \
    ((vector)->items = restore_items(saved, &(vector)->count, sizeof *(vector)->items),            \
     (vector)->capacity = (vector)->count)

static void save_items(struct buffer *out, const void *items, uint64_t count, size_t item_size)
{
    buffer_append(out, &count, sizeof count);
    buffer_append(out, items, count * item_size);
}

static void *restore_items(struct cursor *saved, size_t *count, size_t item_size)
{
    struct cursor items = cursor_part(saved, cursor_u64(saved) * item_size);
    *count = items.left / item_size;
    return items.left ? memcpy(xmalloc(items.left), items.next, items.left) : NULL;
}

void line_table_save(const struct line_table *table, struct buffer *out)
{
    SAVE_VECTOR(out, &table->marks);
    SAVE_VECTOR(out, &table->sequence_ends);
    SAVE_VECTOR(out, &table->sequences.ranges);
}

bool line_table_restore(struct line_table *table, const struct debug_image *image, uint64_t offset,
                        struct cursor saved)
{
    *table = (struct line_table){.is_swapped = image->file->is_swapped};
    if (!line_header_read(&table->header, image, offset))
        return false;
    RESTORE_VECTOR(&saved, &table->marks);
    RESTORE_VECTOR(&saved, &table->sequence_ends);
    RESTORE_VECTOR(&saved, &table->sequences.ranges);
    return true;
}

// Of several rows at one address the last counts.
struct line_row line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = range_index_find(&table->sequences, address);
    if (!sequence)
        return (struct line_row){.file = UINT32_MAX};
    const struct line_mark *marks = table->marks.items;
    size_t first = sequence->value ? table->sequence_ends.items[sequence->value - 1] : 0;
    size_t end = table->sequence_ends.items[sequence->value];
    const struct line_mark *mark =
        &marks[partition_point(i, first + 1, end, marks[i].row.address <= address) - 1];
    struct span program = table->header.program;
    struct span rest = {program.bytes + program.size - mark->program_left, mark->program_left};
    struct line_machine machine = {&table->header, cursor_over(rest, table->is_swapped),
                                   .row = mark->row};
    struct line_row found = mark->row;
    for (enum line_event event;
         machine.cursor.left && (event = run_next(&machine)) != END_OF_SEQUENCE;) {
        if (event != NEW_ROW)
            continue;
        if (machine.row.address > address)
            break;
        found = machine.row;
    }
    return found;
}

size_t line_table_memory_size(const struct line_table *table)
{
    return table->marks.capacity * sizeof(struct line_mark) +
           table->header.files.capacity * sizeof(struct line_file) +
           range_index_memory_size(&table->sequences);
}

void line_table_deinit(struct line_table *table)
{
    line_header_deinit(&table->header);
    vector_deinit(&table->marks);
    vector_deinit(&table->sequence_ends);
    range_index_deinit(&table->sequences);
}

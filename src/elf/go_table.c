// The layouts are pcHeader, moduledata, functab, _func and inlinedCall in Go's runtime package.
#include "elf/go_table.h"

#include "elf/relocation.h"

static const uint32_t magic_of_1_18 = 0xfffffff0, magic_of_1_20 = 0xfffffff1;

// The words of the header, after its first eight bytes.
enum {
    HEADER_FUNCTION_COUNT,
    HEADER_FILE_COUNT,
    HEADER_TEXT,
    HEADER_NAMES,
    HEADER_UNIT_FILES,
    HEADER_PATHS,
    HEADER_PC_TABLES,
    HEADER_FUNCTIONS,
    HEADER_WORD_COUNT,
};

// The words of the runtime's moduledata, whose first two point to the header and to the names.
enum {
    MODULEDATA_TEXT = 22,
    MODULEDATA_FUNCTION_DATA_OF_1_18 = 38,
    MODULEDATA_FUNCTION_DATA = 40,
};

enum {
    PC_TABLE_OF_INLINING = 2, // PCDATA_InlTreeIndex
    DATA_OF_INLINING = 3,     // FUNCDATA_InlTree
    FLAG_TOP_FRAME = 1,       // FuncFlagTopFrame
    FLAG_WRITES_SP = 2,       // FuncFlagSPWrite
};

struct go_function {
    uint32_t size, name, sp_table, file_table, line_table, inline_table, first_unit_file;
    uint8_t flags;
    struct span inline_tree;
};

static struct cursor cursor_at(const struct elf_file *file, struct span bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes, file->is_swapped);
    cursor_take(&cursor, offset);
    return cursor;
}

static uint32_t number_at(const struct go_table *table, struct span numbers, uint64_t index)
{
    struct cursor cursor = cursor_at(table->file, numbers, index * sizeof(uint32_t));
    uint32_t number = cursor_u32(&cursor);
    return cursor.overran ? UINT32_MAX : number;
}

// Only the runtime's moduledata says where the inline trees are and, since Go 1.26, the code.
static void read_moduledata(struct go_table *table, uint64_t header, uint64_t names)
{
    const struct elf_file *file = table->file;
    uint64_t word = file->is_64_bit ? 8 : 4;
    uint64_t start = elf_find_pointer_pair(file, header, names);
    uint64_t index =
        table->is_before_1_20 ? MODULEDATA_FUNCTION_DATA_OF_1_18 : MODULEDATA_FUNCTION_DATA;
    if (!start)
        return;
    table->text = elf_read_pointer(file, start + word * MODULEDATA_TEXT);
    table->function_data = elf_read_pointer(file, start + word * index);
}

static bool read_header(struct go_table *table, const struct elf_section *section, size_t offset)
{
    const struct elf_file *file = table->file;
    struct cursor cursor = cursor_at(file, section->content, offset);
    uint32_t magic = cursor_u32(&cursor);
    if ((magic != magic_of_1_18 && magic != magic_of_1_20) || cursor_u16(&cursor))
        return false;
    table->is_before_1_20 = magic == magic_of_1_18;
    table->instruction_size = cursor_u8(&cursor);
    if (cursor_u8(&cursor) != (file->is_64_bit ? 8 : 4))
        return false;
    uint64_t words[HEADER_WORD_COUNT];
    for (size_t i = 0; i < HEADER_WORD_COUNT; i++)
        words[i] = elf_file_read_word(file, &cursor);
    struct span *parts[] = {&table->names, &table->unit_files, &table->paths, &table->pc_tables,
                            &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        cursor = cursor_at(file, section->content, offset + words[HEADER_NAMES + i]);
        *parts[i] = (struct span){cursor.next, cursor.left};
    }
    table->text = words[HEADER_TEXT];
    uint64_t address = section->address + offset;
    read_moduledata(table, address, address + words[HEADER_NAMES]);
    if (elf_file_code_section(file, table->text))
        table->function_count = MIN_OF(words[HEADER_FUNCTION_COUNT], table->functions.size / 8);
    return true;
}

void go_table_init(struct go_table *table, const struct elf_file *file)
{
    *table = (struct go_table){.file = file};
    const struct elf_section *section = elf_file_section(file, ".gopclntab");
    if (section || (section = elf_file_section(file, ".data.rel.ro.gopclntab"))) {
        read_header(table, section, 0);
        return;
    }
    // An external linker merges the table of position-independent code into this section.
    section =
        elf_file_section(file, ".go.buildinfo") ? elf_file_section(file, ".data.rel.ro") : NULL;
    size_t offset = 0;
    while (section && offset < section->content.size && !read_header(table, section, offset))
        offset += sizeof(uint32_t);
}

// A pc table lists steps of the value, in zigzag form, each with the size of the code that has the
// new value. Gives -1 where it has none.
static int32_t value_at(const struct go_table *table, uint32_t pc_table, uint64_t code_offset)
{
    struct cursor cursor = cursor_at(table->file, table->pc_tables, pc_table);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; pc_table && cursor.left;) {
        uint32_t step = (uint32_t)cursor_leb128(&cursor, false);
        if (!step && end)
            break;
        value += step & 1 ? ~(step >> 1) : step >> 1;
        end += cursor_leb128(&cursor, false) * table->instruction_size;
        if (code_offset < end)
            return (int32_t)value;
    }
    return -1;
}

static bool read_function(const struct go_table *table, size_t index, struct go_function *function)
{
    uint32_t start = number_at(table, table->functions, 2 * index);
    struct cursor cursor =
        cursor_at(table->file, table->functions, number_at(table, table->functions, 2 * index + 1));
    bool has_own_start = cursor_u32(&cursor) == start;
    *function = (struct go_function){.name = cursor_u32(&cursor)};
    function->size = number_at(table, table->functions, 2 * index + 2) - start;
    cursor_take_array(&cursor, 2, sizeof(uint32_t)); // arguments, deferred return
    function->sp_table = cursor_u32(&cursor);
    function->file_table = cursor_u32(&cursor);
    function->line_table = cursor_u32(&cursor);
    uint32_t table_count = cursor_u32(&cursor);
    function->first_unit_file = cursor_u32(&cursor);
    cursor_take(&cursor, table->is_before_1_20 ? 1 : 5); // the first line since 1.20, and the id
    function->flags = cursor_u8(&cursor);
    cursor_u8(&cursor);
    uint8_t data_count = cursor_u8(&cursor);

    struct span offsets = {cursor.next, cursor.left};
    if (table_count > PC_TABLE_OF_INLINING)
        function->inline_table = number_at(table, offsets, PC_TABLE_OF_INLINING);
    uint32_t tree = number_at(table, offsets, (uint64_t)table_count + DATA_OF_INLINING);
    if (data_count > DATA_OF_INLINING && tree != UINT32_MAX && table->function_data)
        function->inline_tree = elf_file_bytes_at(table->file, table->function_data + tree);
    return has_own_start && !cursor.overran;
}

// NULL unless a name starts at `offset`.
static const char *name_at(const struct go_table *table, uint32_t offset)
{
    const char *name = string_table_at(table->names, offset);
    return name && name[0] && (!offset || !name[-1]) ? name : NULL;
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
                                uint32_t name, uint64_t code_offset)
{
    struct go_frame frame = {.name = name_at(table, name)};
    int32_t file = value_at(table, function->file_table, code_offset);
    int32_t line = value_at(table, function->line_table, code_offset);
    if (file >= 0 && line > 0)
        frame.path = string_table_at(
            table->paths, number_at(table, table->unit_files,
                                    (uint64_t)function->first_unit_file + (uint32_t)file));
    frame.line = frame.path ? (uint32_t)line : 0;
    return frame;
}

// Each inlined call names its function, and an instruction that has the line of the call.
// Returns 0 if the tree makes no sense.
static size_t read_frames(const struct go_table *table, const struct go_function *function,
                          uint64_t code_offset, struct go_frame frames[GO_MAX_FRAMES])
{
    uint64_t call_words = table->is_before_1_20 ? 5 : 4, name_word = table->is_before_1_20 ? 3 : 1;
    for (size_t count = 0; count < GO_MAX_FRAMES && code_offset < function->size; count++) {
        int32_t call = value_at(table, function->inline_table, code_offset);
        uint64_t word = (uint32_t)call * call_words + name_word;
        uint32_t name = call < 0 ? function->name : number_at(table, function->inline_tree, word);
        frames[count] = frame_at(table, function, name, code_offset);
        if (!frames[count].name)
            break;
        if (call < 0)
            return count + 1;
        code_offset = number_at(table, function->inline_tree, word + 1);
    }
    return 0;
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct go_function *function, uint64_t *code_offset)
{
    uint64_t offset = address - table->text;
    size_t number = partition_point(i, 0, table->function_count,
                                    number_at(table, table->functions, 2 * i) <= offset);
    if (!number || !read_function(table, number - 1, function))
        return false;
    *code_offset = offset - number_at(table, table->functions, 2 * (number - 1));
    return true;
}

bool go_table_find_stack_use(const struct go_table *table, uint64_t address,
                             struct go_stack_use *use)
{
    struct go_function function;
    uint64_t offset;
    if (!find_function(table, address, &function, &offset) || offset >= function.size)
        return false;
    int32_t frame_size = value_at(table, function.sp_table, offset);
    *use = (struct go_stack_use){name_at(table, function.name), (uint32_t)frame_size,
                                 function.flags & FLAG_TOP_FRAME, function.flags & FLAG_WRITES_SP};
    return frame_size >= 0 && use->name;
}

size_t go_table_find(const struct go_table *table, uint64_t address,
                     struct go_frame frames[GO_MAX_FRAMES])
{
    struct go_function function;
    uint64_t offset;
    if (!find_function(table, address, &function, &offset))
        return 0;
    size_t count = read_frames(table, &function, offset, frames);
    if (count || offset >= function.size)
        return count;
    // Without the inline tree the line may be another function's, so only the name is given.
    frames[0] = (struct go_frame){.name = name_at(table, function.name)};
    return frames[0].name != NULL;
}

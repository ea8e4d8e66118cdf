// The layouts are pcHeader, functab and _func in Go's runtime/symtab.go.
#include "elf/go_functions.h"

static const uint32_t magic_of_1_18 = 0xfffffff0, magic_of_1_20 = 0xfffffff1;

static struct cursor cursor_at(const struct elf_file *file, struct span bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes, file->is_swapped);
    cursor_take(&cursor, offset);
    return cursor;
}

void symbol_table_add_go_functions(struct symbol_table *table, const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".gopclntab");
    if (!section && !(section = elf_file_section(file, ".data.rel.ro.gopclntab")))
        return;
    struct cursor header = cursor_at(file, section->content, 0);
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); // sizes of an instruction and a pointer
    enum {
        COUNT,
        FILE_COUNT,
        TEXT,
        NAMES,
        UNITS,
        FILES,
        PC_TABLES,
        FUNCTIONS,
        WORD_COUNT
    };
    uint64_t words[WORD_COUNT];
    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] = elf_file_read_word(file, &header);
    // Some linkers leave the start of the code to a relocation.
    if ((magic != magic_of_1_18 && magic != magic_of_1_20) ||
        !elf_file_code_section(file, words[TEXT]))
        return;

    struct cursor names = cursor_at(file, section->content, words[NAMES]);
    struct cursor entries = cursor_at(file, section->content, words[FUNCTIONS]);
    struct span functions = {entries.next, entries.left};
    uint32_t start = cursor_u32(&entries);
    for (uint64_t i = 0; i < words[COUNT]; i++) {
        struct cursor function = cursor_at(file, functions, cursor_u32(&entries));
        uint32_t end = cursor_u32(&entries), own_start = cursor_u32(&function);
        const char *name =
            string_table_at((struct span){names.next, names.left}, cursor_u32(&function));
        if (entries.overran || function.overran || own_start != start || end < start || !name)
            return;
        if (*name)
            symbol_table_add(table, (struct symbol){.start = words[TEXT] + start,
                                                    .end = words[TEXT] + end,
                                                    .name = name,
                                                    .binding = STB_GLOBAL});
        start = end;
    }
}

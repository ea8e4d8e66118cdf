#include "elf/elf_symbols.h"

static const struct elf_section *section_of_type(const struct elf_file *file, uint32_t type)
{
    vector_each (section, &file->sections)
        if (section->type == type && section->content.size)
            return section;
    return NULL;
}

static size_t entry_size(const struct elf_file *file)
{
    return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static struct elf_symbols symbols_in(const struct elf_file *file, const struct elf_section *table)
{
    struct elf_symbols symbols = {.file = file};
    if (!table || table->link >= file->sections.count)
        return symbols;
    symbols.entries = table->content;
    symbols.names = file->sections.items[table->link].content;
    symbols.count = table->content.size / entry_size(file);
    const struct elf_section *indexes = section_of_type(file, SHT_SYMTAB_SHNDX);
    if (indexes && table->type == SHT_SYMTAB)
        symbols.section_indexes = indexes->content;
    return symbols;
}

struct elf_symbols elf_symbols_of(const struct elf_file *file)
{
    const struct elf_section *table = section_of_type(file, SHT_SYMTAB);
    return symbols_in(file, table ? table : section_of_type(file, SHT_DYNSYM));
}

struct elf_symbols elf_symbols_for(const struct elf_file *file,
                                   const struct elf_section *relocations)
{
    uint32_t link = relocations->link;
    return symbols_in(file, link < file->sections.count ? &file->sections.items[link] : NULL);
}

static const struct elf_section *section_of(const struct elf_symbols *symbols, size_t index,
                                            uint32_t section_index)
{
    if (section_index == SHN_XINDEX) {
        struct cursor cursor = cursor_over(symbols->section_indexes, symbols->file->is_swapped);
        cursor_take_array(&cursor, index, sizeof(uint32_t));
        section_index = cursor_u32(&cursor);
    } else if (section_index >= SHN_LORESERVE) {
        return NULL;
    }
    bool exists = section_index && section_index < symbols->file->sections.count;
    return exists ? &symbols->file->sections.items[section_index] : NULL;
}

struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index)
{
    const struct elf_file *file = symbols->file;
    struct cursor cursor = cursor_over(symbols->entries, file->is_swapped);
    cursor_take_array(&cursor, index, entry_size(file));
    const char *name = string_table_at(symbols->names, cursor_u32(&cursor));
    struct elf_symbol symbol = {.name = name && !cursor.overran ? name : ""};
    if (!file->is_64_bit) {
        symbol.address = cursor_u32(&cursor);
        symbol.size = cursor_u32(&cursor);
    }
    uint8_t info = cursor_u8(&cursor);
    symbol.visibility = ELF64_ST_VISIBILITY(cursor_u8(&cursor));
    symbol.section = section_of(symbols, index, cursor_u16(&cursor));
    if (file->is_64_bit) {
        symbol.address = cursor_u64(&cursor);
        symbol.size = cursor_u64(&cursor);
    }
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    if (file->type == ET_REL && symbol.section)
        symbol.address += symbol.section->address;
    return symbol;
}

#include "elf/relocation.h"

#include "elf/elf_symbols.h"

enum effect {
    STORES,
    ADDS,
    SUBTRACTS,
};

enum {
    SIZE_OF_ULEB128 = UINT8_MAX,
    RISCV_SET_ULEB128 = 60, // R_RISCV_SET_ULEB128, which older headers lack
    RISCV_SUB_ULEB128 = 61,
};

struct relocation_type {
    uint32_t machine;
    uint32_t type;
    uint32_t size; // in bytes
    enum effect effect;
};

static const struct relocation_type relocation_types[] = {
    {EM_X86_64, R_X86_64_32, 4, STORES},
    {EM_X86_64, R_X86_64_64, 8, STORES},
    {EM_X86_64, R_X86_64_32S, 4, STORES},
    {EM_386, R_386_32, 4, STORES},
    {EM_AARCH64, R_AARCH64_ABS32, 4, STORES},
    {EM_AARCH64, R_AARCH64_ABS64, 8, STORES},
    {EM_ARM, R_ARM_ABS32, 4, STORES},
    {EM_PPC64, R_PPC64_ADDR32, 4, STORES},
    {EM_PPC64, R_PPC64_ADDR64, 8, STORES},
    {EM_S390, R_390_32, 4, STORES},
    {EM_S390, R_390_64, 8, STORES},
    {EM_RISCV, R_RISCV_32, 4, STORES},
    {EM_RISCV, R_RISCV_64, 8, STORES},
    {EM_RISCV, R_RISCV_SET8, 1, STORES},
    {EM_RISCV, R_RISCV_SET16, 2, STORES},
    {EM_RISCV, R_RISCV_SET32, 4, STORES},
    {EM_RISCV, RISCV_SET_ULEB128, SIZE_OF_ULEB128, STORES},
    {EM_RISCV, RISCV_SUB_ULEB128, SIZE_OF_ULEB128, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD8, 1, ADDS},
    {EM_RISCV, R_RISCV_SUB8, 1, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD16, 2, ADDS},
    {EM_RISCV, R_RISCV_SUB16, 2, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD32, 4, ADDS},
    {EM_RISCV, R_RISCV_SUB32, 4, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD64, 8, ADDS},
    {EM_RISCV, R_RISCV_SUB64, 8, SUBTRACTS},
};

static const struct relocation_type *find_type(uint16_t machine, uint64_t type)
{
    for (size_t i = 0; i < COUNT_OF(relocation_types); i++)
        if (relocation_types[i].machine == machine && relocation_types[i].type == type)
            return &relocation_types[i];
    return NULL;
}

static size_t entry_size(const struct elf_file *file, const struct elf_section *table)
{
    return (size_t)(file->is_64_bit ? 8 : 4) * (table->type == SHT_RELA ? 3 : 2);
}

size_t relocation_count(const struct elf_file *file, const struct elf_section *table)
{
    bool has_relocations = table->type == SHT_RELA || table->type == SHT_REL;
    return has_relocations ? table->content.size / entry_size(file, table) : 0;
}

struct relocation relocation_at(const struct elf_file *file, const struct elf_section *table,
                                size_t index)
{
    struct cursor cursor = cursor_over(table->content, file->is_swapped);
    cursor_take_array(&cursor, index, entry_size(file, table));
    struct relocation relocation = {.offset = elf_file_read_word(file, &cursor)};
    uint64_t info = elf_file_read_word(file, &cursor);
    relocation.type = (uint32_t)(file->is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    relocation.symbol = (uint32_t)(file->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    relocation.addend = table->type == SHT_RELA ? elf_file_read_word(file, &cursor) : 0;
    return relocation;
}

static uint64_t read_number(struct cursor *cursor, uint32_t size)
{
    if (size == SIZE_OF_ULEB128)
        return cursor_leb128(cursor, false);
    if (size >= 4)
        return size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
    return size == 2 ? cursor_u16(cursor) : cursor_u8(cursor);
}

// The number keeps its length, so high bits may be lost. They cancel out within a RISC-V pair.
static void overwrite_uleb128(uint8_t *place, const uint8_t *end, uint64_t value)
{
    for (; place < end; place++, value >>= 7)
        *place = (uint8_t)((*place & 0x80) | (value & 0x7f));
}

static void apply_table(const struct elf_file *file, const struct elf_section *table,
                        uint8_t *content, size_t size)
{
    struct elf_symbols symbols = elf_symbols_for(file, table);
    for (size_t i = 0; i < relocation_count(file, table); i++) {
        struct relocation relocation = relocation_at(file, table, i);
        const struct relocation_type *type = find_type(file->machine, relocation.type);
        struct cursor cursor = cursor_over((struct span){content, size}, file->is_swapped);
        cursor_take(&cursor, relocation.offset);
        uint64_t stored = type ? read_number(&cursor, type->size) : 0;
        if (!type || cursor.overran)
            continue;
        uint64_t value = relocation.addend + elf_symbols_get(&symbols, relocation.symbol).address;
        if (type->effect == SUBTRACTS)
            value = stored - value;
        else if (type->effect == ADDS || table->type == SHT_REL)
            value += stored;
        if (type->size == SIZE_OF_ULEB128)
            overwrite_uleb128(content + relocation.offset, cursor.next, value);
        else
            elf_file_write_number(file, content + relocation.offset, type->size, value);
    }
}

void relocate_debug_section(const struct elf_file *file, const struct elf_section *section,
                            uint8_t *content, size_t size)
{
    vector_each (table, &file->sections)
        if (relocation_count(file, table) &&
            table->info == (size_t)(section - file->sections.items))
            apply_table(file, table, content, size);
}

static size_t dynamic_relocation_count(const struct elf_file *file, const struct elf_section *table)
{
    return table->type == SHT_RELA && (table->flags & SHF_ALLOC) ? relocation_count(file, table)
                                                                 : 0;
}

uint64_t elf_read_pointer(const struct elf_file *file, uint64_t address)
{
    struct cursor cursor = cursor_over(elf_file_bytes_at(file, address), file->is_swapped);
    uint64_t pointer = elf_file_read_word(file, &cursor);
    vector_each (table, &file->sections) {
        for (size_t i = 0; !pointer && i < dynamic_relocation_count(file, table); i++) {
            struct relocation relocation = relocation_at(file, table, i);
            if (relocation.offset == address && !relocation.symbol)
                return relocation.addend;
        }
    }
    return pointer;
}

uint64_t elf_find_pointer_pair(const struct elf_file *file, uint64_t first, uint64_t second)
{
    vector_each (section, &file->sections) {
        struct cursor cursor = cursor_over(section->content, file->is_swapped);
        for (uint64_t previous = 0; (section->flags & SHF_WRITE) && cursor.left;) {
            uint64_t word = elf_file_read_word(file, &cursor);
            if (previous == first && word == second)
                return section->address + section->size - cursor.left - (file->is_64_bit ? 16 : 8);
            previous = word;
        }
    }
    // Linkers sort these relocations by their places.
    vector_each (table, &file->sections)
        for (size_t i = 1; i < dynamic_relocation_count(file, table); i++)
            if (relocation_at(file, table, i).addend == second &&
                relocation_at(file, table, i - 1).addend == first)
                return relocation_at(file, table, i - 1).offset;
    return 0;
}

#include "elf/relocation.h"

#include "elf/elf_symbols.h"

enum effect {
    STORES,
    ADDS,
    SUBTRACTS,
};

struct relocation_type {
    uint32_t machine;
    uint32_t type;
    uint32_t size; // 0 for one that matters to variables only
    enum effect effect;
};

static const struct relocation_type relocation_types[] = {
    {EM_X86_64, R_X86_64_32, 4, STORES},
    {EM_X86_64, R_X86_64_64, 8, STORES},
    {EM_X86_64, R_X86_64_32S, 4, STORES},
    {EM_X86_64, R_X86_64_DTPOFF32, 0, STORES},
    {EM_X86_64, R_X86_64_DTPOFF64, 0, STORES},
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
    {EM_RISCV, R_RISCV_ADD16, 2, ADDS},
    {EM_RISCV, R_RISCV_SUB16, 2, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD32, 4, ADDS},
    {EM_RISCV, R_RISCV_SUB32, 4, SUBTRACTS},
    {EM_RISCV, R_RISCV_ADD64, 8, ADDS},
    {EM_RISCV, R_RISCV_SUB64, 8, SUBTRACTS},
};

static const struct relocation_type *find_type(uint16_t machine, uint64_t type)
{
    static const struct relocation_type none = {0};
    for (size_t i = 0; i < COUNT_OF(relocation_types); i++)
        if (relocation_types[i].machine == machine && relocation_types[i].type == type)
            return &relocation_types[i];
    return type ? NULL : &none;
}

static uint64_t read_number(const struct elf_file *file, const uint8_t *place, size_t size)
{
    struct cursor cursor = cursor_over((struct span){place, size}, file->is_swapped);
    return size == 8 ? cursor_u64(&cursor) : size == 4 ? cursor_u32(&cursor) : cursor_u16(&cursor);
}

static bool apply_table(const struct elf_file *file, const struct elf_section *table,
                        uint8_t *content, size_t size)
{
    struct elf_symbols symbols = elf_symbols_of(file);
    struct cursor cursor = cursor_over(table->content, file->is_swapped);
    unsigned type_bits = file->is_64_bit ? 32 : 8;
    while (cursor.left) {
        uint64_t offset = elf_file_read_word(file, &cursor);
        uint64_t info = elf_file_read_word(file, &cursor);
        uint64_t value = table->type == SHT_RELA ? elf_file_read_word(file, &cursor) : 0;
        const struct relocation_type *type =
            find_type(file->machine, info & ((1ULL << type_bits) - 1));
        if (!type || cursor.overran || offset > size || type->size > size - offset)
            return false;
        if (!type->size)
            continue;
        value += elf_symbols_get(&symbols, info >> type_bits).address;
        uint64_t stored = read_number(file, content + offset, type->size);
        if (type->effect == SUBTRACTS)
            value = stored - value;
        else if (type->effect == ADDS || table->type == SHT_REL)
            value += stored;
        elf_file_write_number(file, content + offset, type->size, value);
    }
    return true;
}

bool relocate_debug_section(const struct elf_file *file, const struct elf_section *section,
                            uint8_t *content, size_t size)
{
    vector_each (table, &file->sections)
        if ((table->type == SHT_RELA || table->type == SHT_REL) &&
            table->info == (size_t)(section - file->sections.items) &&
            !apply_table(file, table, content, size))
            return false;
    return true;
}

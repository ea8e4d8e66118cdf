#include "unwind/cfi_check.h"

#include "base/hash_map.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

enum {
    REGISTER_NUMBER_LIMIT = 256,
    REMEMBERED_STATE_LIMIT = 64,
    ENTRY_HEAD_SIZE = 8, // its length, and the word that tells a CIE from an FDE
};

struct cfi_check {
    size_t word_size;
    struct hash_map layouts; // of each valid CIE by its offset: see layout_of
};

// r is a register, n any other number, b a block, p a pointer, and a digit that many bytes.
static const char *operands_of(uint8_t opcode)
{
    static const char *const operands[] = {
        [DW_CFA_set_loc] = "p",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "rn",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_register] = "rn",
        [DW_CFA_def_cfa] = "nn",
        [DW_CFA_def_cfa_register] = "n",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "rb",
        [DW_CFA_offset_extended_sf] = "rn",
        [DW_CFA_def_cfa_sf] = "nn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "rn",
        [DW_CFA_val_offset_sf] = "rn",
        [DW_CFA_val_expression] = "rb",
        [DW_CFA_MIPS_advance_loc8] = "8",
        [DW_CFA_GNU_args_size] = "n",
        [DW_CFA_GNU_negative_offset_extended] = "rn",
    };
    if (opcode < COUNT_OF(operands))
        return operands[opcode];
    return (opcode & 0xc0) == DW_CFA_offset ? "n" : NULL;
}

static bool are_instructions_valid(struct cursor code, size_t pointer_size)
{
    for (int remembered = 0; code.left;) {
        uint8_t opcode = cursor_u8(&code);
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if (remembered > REMEMBERED_STATE_LIMIT)
            return false;
        for (const char *operand = operands_of(opcode); operand && *operand; operand++) {
            if (*operand <= '8' || *operand == 'p') {
                cursor_take(&code, *operand == 'p' ? pointer_size : (size_t)(*operand - '0'));
                continue;
            }
            uint64_t number = cursor_leb128(&code, false);
            if (*operand == 'r' && number >= REGISTER_NUMBER_LIMIT)
                return false;
            if (*operand == 'b')
                cursor_take(&code, number);
        }
    }
    return !code.overran;
}

// 0 for the encodings that no toolchain uses for addresses.
static size_t pointer_size_of(const struct cfi_check *check, uint8_t encoding)
{
    const size_t sizes[8] = {[DW_EH_PE_absptr] = check->word_size,
                             [DW_EH_PE_udata2] = 2,
                             [DW_EH_PE_udata4] = 4,
                             [DW_EH_PE_udata8] = 8};
    return (encoding & 0x70) >= DW_EH_PE_aligned ? 0 : sizes[encoding & 7];
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
    return cursor_over((struct span){start, start < end ? (size_t)(end - start) : 0}, false);
}

// Twice the pointer size of the CIE's FDEs, plus 1 if they have augmentation data. 0 if damaged.
static uint32_t layout_of(const struct cfi_check *check, const Dwarf_CIE *cie)
{
    bool is_augmented = cie->augmentation[0] == 'z';
    struct cursor data = cursor_between(cie->augmentation_data, cie->initial_instructions);
    size_t pointer_size = check->word_size;
    for (const char *letter = cie->augmentation + is_augmented; *letter; letter++) {
        if (!strchr(is_augmented ? "LPRSBG" : "S", *letter))
            return 0;
        size_t size = strchr("LPR", *letter) ? pointer_size_of(check, cursor_u8(&data)) : 1;
        if (!size && *letter != 'L')
            return 0;
        if (*letter == 'P')
            cursor_take(&data, size);
        if (*letter == 'R')
            pointer_size = size;
    }
    struct cursor code = cursor_between(cie->initial_instructions, cie->initial_instructions_end);
    return !data.overran && are_instructions_valid(code, pointer_size)
               ? (uint32_t)pointer_size * 2 + is_augmented
               : 0;
}

static bool is_entry_valid(struct cfi_check *check, const Dwarf_CFI_Entry *entry, uint64_t offset)
{
    if (dwarf_cfi_cie_p(entry)) {
        uint32_t layout = layout_of(check, &entry->cie);
        if (layout)
            *hash_map_at(&check->layouts, offset, 0) = layout;
        return layout;
    }
    uint32_t layout = hash_map_get(&check->layouts, entry->fde.CIE_pointer, 0);
    uint32_t pointer_size = layout / 2;
    struct cursor code = cursor_between(entry->fde.start, entry->fde.end);
    cursor_take_array(&code, 2, pointer_size); // the range of addresses
    if (layout % 2)
        cursor_take(&code, cursor_leb128(&code, false));
    return layout && are_instructions_valid(code, pointer_size);
}

// Where a section lies in its file.
struct extent {
    uint64_t offset, size;
    bool ends_at_terminator; // its size is not known
};

static bool find_section(Elf *elf, const char *name, struct extent *extent)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            text_equal(elf_strptr(elf, names, header.sh_name), name)) {
            *extent = (struct extent){header.sh_offset, header.sh_size, false};
            return header.sh_type != SHT_NOBITS;
        }
    }
    return false;
}

// For a file without section headers: the second word of .eh_frame_hdr points to .eh_frame.
static bool find_by_segment(Elf *elf, struct span file, bool is_swapped, struct extent *extent)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        struct cursor header = cursor_over(file, is_swapped);
        cursor_take(&header, segment.p_offset + 4);
        uint64_t offset = segment.p_offset + 4 + (uint64_t)(int32_t)cursor_u32(&header);
        *extent = (struct extent){offset, file.size - offset, true};
        return !header.overran;
    }
    return false;
}

uint8_t *cfi_without_damage(Elf *elf, struct span file, enum cfi_section section)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    bool is_swapped = (ident[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN);
    struct extent extent;
    bool is_found =
        find_section(elf, section == EH_FRAME ? ".eh_frame" : ".debug_frame", &extent) ||
        (section == EH_FRAME && find_by_segment(elf, file, is_swapped, &extent));
    if (!is_found || extent.offset > file.size || extent.size > file.size - extent.offset)
        return NULL;

    struct cfi_check check = {.word_size = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8};
    Elf_Data data = {.d_buf = (void *)(file.bytes + extent.offset), .d_size = extent.size};
    uint8_t *copy = NULL;
    for (Dwarf_Off offset = 0, next = 0; offset + ENTRY_HEAD_SIZE < extent.size; offset = next) {
        Dwarf_CFI_Entry entry;
        int status = dwarf_next_cfi(ident, &data, section == EH_FRAME, offset, &next, &entry);
        if (status > 0 && extent.ends_at_terminator)
            break;
        if (status > 0) // a terminator, after which .eh_frame_hdr can still find entries
            next = offset + sizeof(uint32_t);
        else if (next <= offset || next > extent.size) // the entries that follow cannot be found
            next = extent.size;
        if (status > 0 || (status == 0 && is_entry_valid(&check, &entry, offset)))
            continue;
        copy = copy ? copy : memcpy(xmalloc(file.size), file.bytes, file.size);
        if (next > offset + ENTRY_HEAD_SIZE)
            memset(copy + extent.offset + offset + ENTRY_HEAD_SIZE, 0,
                   next - offset - ENTRY_HEAD_SIZE);
    }
    hash_map_deinit(&check.layouts);
    return copy;
}

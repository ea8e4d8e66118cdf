#include "unwind/code_image.h"

#include "base/text.h"
#include "search/binary_files.h"
#include "unwind/cfi.h"
#include "unwind/cfi_check.h"
#include "unwind/go_rule.h"
#include "unwind/jit_elf.h"
#include "unwind/jit_rule.h"

#include <gelf.h>

enum {
    ENTRY_CODE_SIZE = 96, // bounds the hand-written _start of glibc's and musl's loaders
};

struct code_range {
    uint64_t address;
    struct span code;
};

typedef VECTOR(struct code_range) code_ranges;

struct code_image {
    struct binary *binary;              // NULL for JIT code
    struct span jit_elf, dotnet_method; // owned
    uint64_t trampoline_size;
    const struct architecture *arch;
    uint64_t loader_entry; // 0 unless this is a dynamic loader
    code_ranges segments, plt_sections;

    Elf *elf;
    Dwarf_CFI *eh_frame;
    struct go_table go;

    // The same file without its section headers; see indexed_eh_frame.
    struct span sectionless_file;
    Elf *sectionless_elf;
    Dwarf_CFI *indexed_eh_frame;

    bool has_sought_debug_frame;
    Elf *debug_elf;
    Dwarf *debug_dwarf;

    uint8_t *repaired[DEBUG_FRAME + 1]; // what libdw reads in place of a damaged file
};

// NULL unless `file` is an ELF file for the image's processor.
static Elf *open_elf(struct code_image *image, struct span file, enum cfi_section section,
                     GElf_Ehdr *header)
{
    elf_version(EV_CURRENT);
    Elf *elf = file.size ? elf_memory((char *)file.bytes, file.size) : NULL;
    bool is_usable =
        elf && gelf_getehdr(elf, header) && header->e_machine == image->arch->elf_machine;
    atomic_bool unshared = false;
    atomic_bool *is_sound =
        image->binary && section == EH_FRAME ? binary_has_sound_eh_frame(image->binary) : &unshared;
    uint8_t *repaired = image->repaired[section] =
        is_usable && !*is_sound ? cfi_without_damage(elf, file, section) : NULL;
    if (is_usable && !repaired) {
        *is_sound = true;
        return elf;
    }
    elf_end(elf);
    return repaired ? elf_memory((char *)repaired, file.size) : NULL;
}

static void add_range(code_ranges *ranges, struct span file, uint64_t address, uint64_t offset,
                      uint64_t size)
{
    const size_t most = 64; // they are searched one by one, and real files have a handful
    if (offset <= file.size && size <= file.size - offset && ranges->count < most)
        vector_push(ranges, (struct code_range){address, {file.bytes + offset, size}});
}

static void find_code(struct code_image *image, struct span file)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(image->elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            add_range(&image->segments, file, segment.p_vaddr, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_INTERP)
            image->loader_entry = 0;
    }

    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         gelf_getshdr(section = elf_nextscn(image->elf, section), &header);) {
        const char *name = elf_strptr(image->elf, names, header.sh_name);
        // Older linkers give each library the start of its text as an entry point.
        if (header.sh_addr == image->loader_entry)
            image->loader_entry = 0;
        if (name && header.sh_type == SHT_PROGBITS &&
            (text_starts_with(name, ".plt") || text_equal(name, ".iplt")))
            add_range(&image->plt_sections, file, header.sh_addr, header.sh_offset, header.sh_size);
    }
}

struct code_image *code_image_open(struct binary *binary, const struct architecture *arch)
{
    struct code_image *image = xcalloc(1, sizeof *image);
    image->binary = binary;
    image->arch = arch;
    struct span file = binary_runtime_image(binary);
    GElf_Ehdr header;
    image->elf = open_elf(image, file, EH_FRAME, &header);
    if (image->elf) {
        image->loader_entry = header.e_type == ET_DYN ? header.e_entry : 0;
        image->eh_frame = dwarf_getcfi_elf(image->elf);
        find_code(image, file);
        image->sectionless_file.bytes =
            image->repaired[EH_FRAME] ? image->repaired[EH_FRAME] : file.bytes;
        image->sectionless_file.size = MIN_OF(header.e_shoff, file.size);
        if (binary_runtime_file(binary).file)
            go_table_init(&image->go, binary_runtime_file(binary).file);
    }
    return image;
}

struct code_image *code_image_open_jit(const struct mapped_code *code,
                                       const struct architecture *arch)
{
    struct code_image *image = xcalloc(1, sizeof *image);
    image->arch = arch;
    image->has_sought_debug_frame = true;
    image->trampoline_size = code->is_python_trampoline ? code->code_size : 0;
    struct span method = code->dotnet_method;
    if (method.size)
        image->dotnet_method =
            (struct span){memcpy(xmalloc(method.size), method.bytes, method.size), method.size};
    if (!code->eh_frame.size)
        return image;
    image->jit_elf = jit_elf_build(arch, code->code_size, code->eh_frame);
    GElf_Ehdr header;
    image->elf = open_elf(image, image->jit_elf, EH_FRAME, &header);
    image->eh_frame = image->elf ? dwarf_getcfi_elf(image->elf) : NULL;
    return image;
}

void code_image_close(struct code_image *image)
{
    dwarf_cfi_end(image->eh_frame);
    elf_end(image->elf);
    dwarf_cfi_end(image->indexed_eh_frame);
    elf_end(image->sectionless_elf);
    dwarf_end(image->debug_dwarf);
    elf_end(image->debug_elf);
    free((void *)image->jit_elf.bytes);
    free((void *)image->dotnet_method.bytes);
    free(image->repaired[EH_FRAME]);
    free(image->repaired[DEBUG_FRAME]);
    vector_deinit(&image->segments);
    vector_deinit(&image->plt_sections);
    free(image);
}

// libdw ignores an .eh_frame_hdr section that comes after .eh_frame, and then reads only up to the
// first terminator. BOLT puts the FDEs of all functions that it left alone beyond that. In a file
// that ends before its section headers, libdw finds the index by PT_GNU_EH_FRAME.
static Dwarf_CFI *indexed_eh_frame(struct code_image *image)
{
    struct span file = image->sectionless_file;
    if (!image->sectionless_elf && file.size) {
        image->sectionless_elf = elf_memory((char *)file.bytes, file.size);
        image->indexed_eh_frame = dwarf_getcfi_elf(image->sectionless_elf);
    }
    return image->indexed_eh_frame;
}

static Dwarf_CFI *debug_frame(struct code_image *image)
{
    if (!image->has_sought_debug_frame) {
        image->has_sought_debug_frame = true;
        GElf_Ehdr header;
        image->debug_elf =
            open_elf(image, binary_debug_frame_image(image->binary), DEBUG_FRAME, &header);
        if (image->debug_elf)
            image->debug_dwarf = dwarf_begin_elf(image->debug_elf, DWARF_C_READ, NULL);
    }
    return dwarf_getcfi(image->debug_dwarf);
}

static const struct code_range *range_at(const code_ranges *ranges, uint64_t address)
{
    vector_each (range, ranges)
        if (address - range->address < range->code.size)
            return range;
    return NULL;
}

// Whether `address` is in the sigreturn trampoline. That includes the byte before, where a return
// to it is looked up, and the byte after, where its system call is sampled.
static bool is_sigreturn(const struct code_image *image, uint64_t address)
{
    struct span wanted = image->arch->sigreturn.code;
    const struct code_range *segment = range_at(&image->segments, address + 1);
    if (!segment)
        return false;
    size_t last = address + 1 - segment->address;
    size_t first = last - MIN_OF(last, wanted.size + 1);
    size_t end = MIN_OF(last + wanted.size, segment->code.size);
    return memmem(segment->code.bytes + first, end - first, wanted.bytes, wanted.size) != NULL;
}

static bool is_within_swapcontext(const struct code_image *image, uint64_t address)
{
    const size_t longest = 320; // with the code for shadow stacks
    struct span begin = image->arch->swapcontext_begin, end = image->arch->swapcontext_end;
    const struct code_range *segment = range_at(&image->segments, address);
    if (!segment || !begin.size)
        return false;
    size_t offset = address - segment->address, before = MIN_OF(offset, longest);
    const uint8_t *pc = segment->code.bytes + offset;
    const uint8_t *found = memmem(pc - before, before, begin.bytes, begin.size);
    if (!found)
        return false;
    size_t size = (size_t)(pc - found) + MIN_OF(segment->code.size - offset, longest);
    found = memmem(found, size, end.bytes, end.size);
    return found && pc < found + end.size;
}

static void make_signal_rule(const struct architecture *arch, struct frame_rule *rule)
{
    *rule = (struct frame_rule){
        .kind = RULE_SIGNAL,
        .is_all_saved = true,
        .cfa = {.kind = REGISTER_PLUS, .base = arch->sp, .offset = arch->sigreturn.context_offset},
    };
    for (uint8_t number = 0; number < arch->register_count; number++) {
        struct value_rule *value =
            number == arch->pc ? &rule->return_address : &rule->registers[rule->register_count++];
        *value = (struct value_rule){.target = number,
                                     .kind = SAVED_AT_CFA,
                                     .offset = arch->sigreturn.slots[number] * arch->word_size};
    }
}

// Only GNU ld writes CFI for PLT entries, and only on x86.
static void make_plt_rule(const struct architecture *arch, const struct code_range *section,
                          uint64_t address, struct frame_rule *rule)
{
    size_t offset = address - section->address;
    frame_rule_at_entry(arch, rule);
    if (arch->pushed_by_plt)
        rule->cfa.offset += arch->pushed_by_plt(section->code, offset, arch->word_size);
}

void code_image_rule(struct code_image *image, uint64_t address, struct frame_rule *rule)
{
    if (go_rule_read(&image->go, image->arch, address, rule) ||
        dotnet_rule_read(image->dotnet_method, image->arch, address, rule) ||
        python_rule_read(image->trampoline_size, image->arch, address, rule))
        return;
    cfi_read_rule(image->eh_frame, image->arch, address, rule);
    if (rule->kind == RULE_MISSING)
        cfi_read_rule(indexed_eh_frame(image), image->arch, address, rule);
    if (rule->kind == RULE_NORMAL && !rule->register_count && is_within_swapcontext(image, address))
        rule->kind = RULE_STACK_SWITCH;
    if (rule->kind != RULE_MISSING && rule->kind != RULE_SIGNAL)
        return;

    // On some processors, the vdso's own CFI for the trampoline skips the interrupted frame.
    if (is_sigreturn(image, address)) {
        make_signal_rule(image->arch, rule);
        return;
    }
    if (rule->kind != RULE_MISSING)
        return;

    const struct code_range *plt = range_at(&image->plt_sections, address);
    if (plt) {
        make_plt_rule(image->arch, plt, address, rule);
        return;
    }
    cfi_read_rule(debug_frame(image), image->arch, address, rule);
    if (rule->kind == RULE_MISSING && image->loader_entry &&
        address - image->loader_entry < ENTRY_CODE_SIZE) {
        cfi_read_rule(image->eh_frame, image->arch, image->loader_entry, rule);
        // If the entry point has CFI, then this address lies in some later function.
        *rule = (struct frame_rule){.kind = rule->kind == RULE_MISSING ? RULE_ROOT : RULE_MISSING};
    }
}

bool code_image_call_at(const struct code_image *image, uint64_t address, struct call_site *call)
{
    const struct code_range *segment = range_at(&image->segments, address);
    if (segment)
        *call = image->arch->call_before(
            (struct span){segment->code.bytes, address - segment->address + 1});
    return segment != NULL;
}

static bool is_start_context(const struct code_image *image, uint64_t address)
{
    const size_t endbr_size = 4;
    struct span wanted = image->arch->start_context;
    const struct code_range *segment = range_at(&image->segments, address);
    if (!segment || !wanted.size)
        return false;
    size_t offset = address - segment->address;
    size_t size = MIN_OF(endbr_size + wanted.size, segment->code.size - offset);
    return memmem(segment->code.bytes + offset, size, wanted.bytes, wanted.size) != NULL;
}

enum return_kind code_image_return_kind(struct code_image *image, uint64_t return_address)
{
    struct call_site call;
    if (!code_image_call_at(image, return_address - 1, &call) || call.kind != CALL_NONE)
        return RETURN_AFTER_CALL;
    struct frame_rule rule;
    code_image_rule(image, return_address, &rule);
    return rule.kind == RULE_ROOT || is_start_context(image, return_address)
               ? RETURN_TO_COROUTINE_START
               : RETURN_WITHOUT_CALL;
}

bool code_image_is_plt(const struct code_image *image, uint64_t address)
{
    return range_at(&image->plt_sections, address) != NULL;
}

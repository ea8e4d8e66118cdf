#include "report/annotate/machine_code.h"

#include "base/text.h"
#include "elf/plt.h"
#include "report/annotate/disassembler.h"
#include "search/binary_files.h"
#include "symbolize/jit/jit_dump.h"
#include "symbolize/jit_timeline.h"

enum {
    MAX_INSTRUCTION_SIZE = 16,
    MAX_PART_SIZE = 16 << 20,
};

// With an offset, these are the keys of a build's instruction_ids.
enum offset_key {
    STARTS_INSTRUCTION,
    LIES_IN_INSTRUCTION,
    LACKS_CODE,
};

struct machine_code {
    const struct elf_file *file;
    struct elf_file *kernel_image; // then `file` too
    struct mapped_file dump_file;
    VECTOR(struct jit_record) jit_loads;
    struct symbol_table tables[2]; // of functions, and of PLT entries
    struct arena plt_names;
    struct disassembler *disassembler; // NULL if there is no code
};

// The code of one symbol.
struct part {
    const char *name;
    uint64_t offset, address;
    struct span bytes;
};

static struct error *open_elf(struct machine_code *code, const struct elf_file *file,
                              const struct elf_file *debug)
{
    code->file = file;
    const struct elf_file *fullest = debug && elf_file_has_symtab(debug) ? debug : file;
    symbol_table_add_elf(&code->tables[0], fullest, elf_file_has_symtab(fullest));
    symbol_table_finish(&code->tables[0]);
    plt_read_entries(&code->tables[1], &code->plt_names, file, &code->tables[0]);
    return disassembler_open(&code->disassembler, file->machine,
                             file->image.bytes[EI_DATA] == ELFDATA2MSB, code->tables);
}

// The symbolizer has checked that the file which it reports is this kernel's.
static struct error *open_kernel(struct machine_code *code, const struct build *build)
{
    if (build->report.path)
        error_free(elf_file_open(&code->kernel_image, build->report.path));
    if (!code->kernel_image || !elf_file_has_code(code->kernel_image))
        return error_new("the kernel's image was not found; give it as --vmlinux");
    return open_elf(code, code->kernel_image, NULL);
}

static struct error *open_jit_dump(struct machine_code *code, const struct build *build)
{
    static const uint16_t machines[] = {
        [ARCH_X86_64] = EM_X86_64, [ARCH_I386] = EM_386,    [ARCH_AARCH64] = EM_AARCH64,
        [ARCH_RISCV64] = EM_RISCV, [ARCH_PPC64] = EM_PPC64, [ARCH_S390X] = EM_S390};
    TRY(mapped_file_open(&code->dump_file, build->report.path));
    struct jit_dump dump;
    if (!jit_dump_init(&dump, code->dump_file.content))
        return error_new("%s is no jitdump", build->report.path);
    struct jit_record record;
    for (size_t offset = dump.first_record; jit_dump_next(&dump, &offset, &record);)
        if (record.type == JIT_LOAD && record.code_offset)
            vector_push(&code->jit_loads, record);
    symbol_table_finish(&code->tables[0]);
    symbol_table_finish(&code->tables[1]);
    // Its magic number spells JiTD in big-endian order.
    return disassembler_open(&code->disassembler,
                             build->arch < COUNT_OF(machines) ? machines[build->arch] : EM_NONE,
                             dump.content.bytes[0] == 'J', code->tables);
}

static struct error *open_code(struct machine_code *code, const struct build *build)
{
    if (build->kind == DSO_KERNEL)
        return open_kernel(code, build);
    if (build->kind == DSO_MODULE)
        return error_new("a module's file does not have its code as the kernel linked it");
    if (build->kind == DSO_PERF_MAP)
        return error_new("a perf map has no code; a jitdump would");
    if (build->kind != DSO_FILE && build->kind != DSO_VDSO && build->kind != DSO_JITDUMP)
        return error_new("no file has this code");
    if (build->kind == DSO_JITDUMP && build->report.path)
        return open_jit_dump(code, build);
    struct binary *binary = dso_symbols_binary(build->symbols);
    if (binary && binary_runtime_file(binary).file)
        return open_elf(code, binary_runtime_file(binary).file, binary_debug_file(binary).file);
    return error_new("%s; --debug-dir or --symfs can say where the file that ran is",
                     binary || !build->report.problem ? "only its debug file was found"
                                                      : build->report.problem);
}

static struct part find_jit_part(const struct machine_code *code, uint64_t offset)
{
    size_t count = vector_count_up_to(&code->jit_loads, code_offset, offset);
    const struct jit_record *load = count ? &code->jit_loads.items[count - 1] : NULL;
    if (!load || offset - load->code_offset >= load->code_size)
        return (struct part){0};
    return (struct part){load->name,
                         load->code_offset,
                         load->address,
                         {code->dump_file.content.bytes + load->code_offset, load->code_size}};
}

// It has no name if the offset lies in no symbol.
static struct part find_part(const struct machine_code *code, const struct lookup *lookup)
{
    if (!code->file)
        return find_jit_part(code, lookup->file_offset);
    uint64_t address = lookup->result.address;
    const struct symbol *symbol = NULL;
    for (size_t i = 0; i < COUNT_OF(code->tables) && !symbol && lookup->result.has_address; i++)
        symbol = symbol_table_find(&code->tables[i], address);
    if (!symbol)
        return (struct part){0};
    struct span bytes = elf_file_bytes_at(code->file, symbol->start);
    bytes.size = MIN_OF(bytes.size, symbol->end - symbol->start);
    return (struct part){symbol->name, lookup->file_offset - (address - symbol->start),
                         symbol->start, bytes};
}

static uint32_t add_instruction(struct build *build, struct instruction instruction,
                                const struct resolution *resolution)
{
    if (resolution->frame_count) {
        instruction.file_id = build_learn_file(build, resolution->frames);
        instruction.line = resolution->frames->line;
        instruction.function = interner_keep(&build->text, resolution->frames->name);
    }
    vector_push(&build->instructions, instruction);
    return (uint32_t)build->instructions.count;
}

static void list_part(const struct annotation *annotation, struct build *build,
                      const struct part *part)
{
    VECTOR(struct lookup) lookups = {0};
    VECTOR(const char *) texts = {0};
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (size_t done = 0; done < part->bytes.size; text.size = 0) {
        vector_push(&lookups,
                    (struct lookup){.symbols = build->symbols, .file_offset = part->offset + done});
        done +=
            disassembler_decode(build->code->disassembler,
                                (struct span){part->bytes.bytes + done, part->bytes.size - done},
                                part->address + done, &text);
        for (char *tab = buffer_text(&text); (tab = strchr(tab, '\t'));)
            *tab = ' ';
        while (text.size && text.bytes[text.size - 1] == ' ')
            text.size--;
        vector_push(&texts, interner_keep(&build->text, buffer_text(&text)));
    }
    symbolizer_resolve(annotation->symbolizer, lookups.items, lookups.count);
    const char *name = interner_keep(&build->text, part->name);
    for (size_t i = 0; i < lookups.count; i++) {
        const struct lookup *lookup = &lookups.items[i];
        struct instruction instruction = {.offset = lookup->file_offset,
                                          .address =
                                              part->address + (lookup->file_offset - part->offset),
                                          .part = name,
                                          .text = texts.items[i]};
        for (uint32_t depth = 0; depth < lookup->result.frame_count; depth++)
            instruction.is_annotated |=
                annotation_covers(annotation, lookup->result.frames[depth].name);
        // A symbol may lie inside another.
        if (hash_map_get(&build->instruction_ids, instruction.offset, STARTS_INSTRUCTION))
            continue;
        uint32_t id = add_instruction(build, instruction, &lookup->result);
        *hash_map_at(&build->instruction_ids, instruction.offset, STARTS_INSTRUCTION) = id;
    }
    vector_deinit(&lookups);
    vector_deinit(&texts);
}

static uint32_t find_decoded(const struct annotation *annotation, struct build *build,
                             const struct lookup *lookup)
{
    struct part part = find_part(build->code, lookup);
    uint64_t distance = lookup->file_offset - part.offset;
    if (!part.name || distance >= part.bytes.size || part.bytes.size > MAX_PART_SIZE) {
        build->code_problem =
            part.bytes.size > MAX_PART_SIZE ? "a symbol is past the limit of 16 MiB"
            : build->code->file             ? "no symbol tells where the function's code starts"
                                : "the code cannot be placed in the jitdump; record with -k mono";
        return 0;
    }
    if (!hash_map_get(&build->instruction_ids, part.offset, STARTS_INSTRUCTION))
        list_part(annotation, build, &part);
    uint32_t id = 0;
    for (uint64_t back = 0; !id && back <= MIN_OF(distance, MAX_INSTRUCTION_SIZE); back++)
        id = hash_map_get(&build->instruction_ids, lookup->file_offset - back, STARTS_INSTRUCTION);
    return id;
}

uint32_t machine_code_find_instruction(const struct annotation *annotation, struct build *build,
                                       const struct lookup *lookup)
{
    uint32_t id = hash_map_get(&build->instruction_ids, lookup->file_offset, LIES_IN_INSTRUCTION);
    if (id)
        return id;
    if (!build->code) {
        build->code = xcalloc(1, sizeof *build->code);
        struct error *error = open_code(build->code, build);
        if (error)
            build->code_problem = interner_keep(&build->text, error->message);
        error_free(error);
    }
    id = build->code->disassembler ? find_decoded(annotation, build, lookup) : 0;
    if (id) {
        *hash_map_at(&build->instruction_ids, lookup->file_offset, LIES_IN_INSTRUCTION) = id;
    } else {
        uint32_t *known = hash_map_at(&build->instruction_ids, lookup->file_offset, LACKS_CODE);
        if (!*known)
            *known = add_instruction(
                build, (struct instruction){.offset = lookup->file_offset & ~JIT_OFFSET_IS_ADDRESS},
                &lookup->result);
        id = *known;
    }
    build->instructions.items[id - 1].is_annotated = true;
    return id;
}

void machine_code_close(struct machine_code *code)
{
    if (!code)
        return;
    disassembler_close(code->disassembler);
    elf_file_close(code->kernel_image);
    mapped_file_close(&code->dump_file);
    vector_deinit(&code->jit_loads);
    symbol_table_deinit(&code->tables[0]);
    symbol_table_deinit(&code->tables[1]);
    arena_deinit(&code->plt_names);

    free(code);
}

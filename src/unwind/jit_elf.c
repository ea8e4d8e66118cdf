#include "unwind/jit_elf.h"

#include "base/memory.h"

#include <elf.h>
#include <endian.h>
#include <stddef.h>

static const char section_names[] = "\0.eh_frame\0.shstrtab";

struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr none, eh_frame, names;
    char name_table[(sizeof section_names + 7) / 8 * 8];
};

struct span jit_elf_build(const struct architecture *arch, uint64_t code_size, struct span eh_frame)
{
    if (arch->word_size != sizeof(Elf64_Addr))
        return (struct span){0};
    struct headers headers = {
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                             BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = arch->elf_machine,
                 .e_version = EV_CURRENT,
                 .e_shoff = offsetof(struct headers, none),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = 3,
                 .e_shstrndx = 2},
        // The entries find their code by its distance. Runtimes reckon with the place that
        // `perf inject` gives the section: right after the code, aligned to 8 bytes.
        .eh_frame = {.sh_name = 1,
                     .sh_type = SHT_PROGBITS,
                     .sh_flags = SHF_ALLOC,
                     .sh_addr = (code_size + 7) / 8 * 8,
                     .sh_offset = sizeof headers,
                     .sh_size = eh_frame.size},
        .names = {.sh_name = sizeof "\0.eh_frame",
                  .sh_type = SHT_STRTAB,
                  .sh_offset = offsetof(struct headers, name_table),
                  .sh_size = sizeof section_names},
    };
    memcpy(headers.name_table, section_names, sizeof section_names);
    uint8_t *image = xmalloc(sizeof headers + eh_frame.size);
    memcpy(image, &headers, sizeof headers);
    memcpy(image + sizeof headers, eh_frame.bytes, eh_frame.size);
    return (struct span){image, sizeof headers + eh_frame.size};
}

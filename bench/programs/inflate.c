// Inflates the compressed sections that lines and inlined functions come from, and prints how many
// bytes that gave. Usage: inflate FILE...
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_needed(const char *name)
{
    return name && !strstr(name, "_loc") && !strstr(name, "_mac") && !strstr(name, "pub");
}

static size_t inflate_section(Elf *elf, Elf_Scn *section, struct libdeflate_decompressor *zlib)
{
    GElf_Chdr header;
    if (!gelf_getchdr(section, &header) || header.ch_type != ELFCOMPRESS_ZLIB)
        return 0;
    const Elf_Data *data = elf_rawdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *inflated = malloc(header.ch_size);
    if (libdeflate_zlib_decompress(zlib, (const char *)data->d_buf + skipped,
                                   data->d_size - skipped, inflated, header.ch_size, NULL))
        errx(1, "a section does not inflate");
    free(inflated);
    return header.ch_size;
}

int main(int argc, char **argv)
{
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    size_t total = 0;
    elf_version(EV_CURRENT);
    for (int i = 1; i < argc; i++) {
        int file = open(argv[i], O_RDONLY);
        Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
        size_t names;
        GElf_Shdr header;
        if (elf_getshdrstrndx(elf, &names) == 0)
            for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
                if (gelf_getshdr(section, &header) &&
                    is_needed(elf_strptr(elf, names, header.sh_name)))
                    total += inflate_section(elf, section, zlib);
        elf_end(elf);
        close(file);
    }
    libdeflate_free_decompressor(zlib);
    printf("%zu\n", total);
    return 0;
}

#include "report/annotate/disassembler.h"

#if WITH_BFD

#include "base/text.h"
#include "symbolize/function_name.h"

#define PACKAGE "perf2db" // bfd.h insists on it
#include <dis-asm.h>
#include <dlfcn.h>
#include <inttypes.h>

struct disassembler {
    disassemble_info info;
    disassembler_ftype decode;
    __typeof__(disassemble_free_target) *free_target;
    const struct symbol_table *tables;
    struct buffer *text;
    uint64_t address;
};

static const struct target {
    uint16_t machine;
    enum bfd_architecture architecture;
    unsigned long variant;
    const char *name, *package; // Debian's: the end of the library's name, and of binutils-*
} targets[] = {
    {EM_X86_64, bfd_arch_i386, bfd_mach_x86_64, "amd64", "x86-64-linux-gnu"},
    {EM_386, bfd_arch_i386, bfd_mach_i386_i386, "i386", "i686-linux-gnu"},
    {EM_AARCH64, bfd_arch_aarch64, bfd_mach_aarch64, "arm64", "aarch64-linux-gnu"},
    {EM_RISCV, bfd_arch_riscv, bfd_mach_riscv64, "riscv64", "riscv64-linux-gnu"},
    {EM_PPC64, bfd_arch_powerpc, bfd_mach_ppc64, "ppc64el", "powerpc64le-linux-gnu"},
    {EM_S390, bfd_arch_s390, bfd_mach_s390_64, "s390x", "s390x-linux-gnu"},
};

struct error *disassembler_check_build(void)
{
    return NULL;
}

// libopcodes must be of the same release as libbfd, and is named like it: libbfd-2.40-system.so.
// `flavour` takes the place of "system" unless it is NULL.
static void *load_library(const char *flavour)
{
    Dl_info bfd_library;
    const char *name =
        dladdr((void *)bfd_init, &bfd_library) ? path_last_part(bfd_library.dli_fname) : "";
    if (!text_starts_with(name, "libbfd"))
        return NULL;
    const char *release = name + strlen("libbfd"), *dash = strrchr(release, '-');
    char *wanted = flavour && dash
                       ? xasprintf("libopcodes%.*s-%s.so", (int)(dash - release), release, flavour)
                       : xasprintf("libopcodes%s", release);
    void *library = dlopen(wanted, RTLD_LAZY);
    free(wanted);
    return library;
}

static PRINTF_LIKE(2) int print_plain(void *handle, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(((struct disassembler *)handle)->text, format, arguments);
    va_end(arguments);
    return 0;
}

static PRINTF_LIKE(3) int print_styled(void *handle, int style, const char *format, ...)
{
    (void)style;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(((struct disassembler *)handle)->text, format, arguments);
    va_end(arguments);
    return 0;
}

// A jump within a function is told by its distance from the start alone.
static void print_address(bfd_vma address, disassemble_info *info)
{
    struct disassembler *handle = info->stream;
    const struct symbol *symbol = symbol_table_find(&handle->tables[0], address);
    symbol = symbol ? symbol : symbol_table_find(&handle->tables[1], address);
    buffer_printf(handle->text, "%" PRIx64, (uint64_t)address);
    if (!symbol)
        return;
    buffer_append_text(handle->text, " <");
    if (address == symbol->start ||
        symbol != symbol_table_find(&handle->tables[0], handle->address)) {
        function_name_append(handle->text, symbol->name);
        buffer_append_text(handle->text, strstr(symbol->name, ".cold") ? ".cold" : "");
    }
    if (address != symbol->start)
        buffer_printf(handle->text, "+0x%" PRIx64, (uint64_t)address - symbol->start);
    buffer_append_char(handle->text, '>');
}

static void ignore_memory_error(int status, bfd_vma address, disassemble_info *info)
{
    (void)status, (void)address, (void)info;
}

static bool start(struct disassembler *handle, void *library, const struct target *target,
                  bool is_big_endian)
{
    __typeof__(disassembler) *choose = library ? dlsym(library, "disassembler") : NULL;
    handle->decode =
        choose ? choose(target->architecture, is_big_endian, target->variant, NULL) : NULL;
    if (!handle->decode)
        return false;
    // Before binutils 2.39 it takes no fourth argument, and so ignores it.
    void (*init_info)(disassemble_info *, void *, fprintf_ftype, __typeof__(print_styled) *) =
        dlsym(library, "init_disassemble_info");
    __typeof__(disassemble_init_for_target) *init_target =
        dlsym(library, "disassemble_init_for_target");
    handle->free_target = dlsym(library, "disassemble_free_target");
    disassemble_info *info = &handle->info;
    init_info(info, handle, print_plain, print_styled);
    info->arch = target->architecture;
    info->mach = target->variant;
    info->endian = info->endian_code = is_big_endian ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
    info->print_address_func = print_address;
    info->memory_error_func = ignore_memory_error;
    init_target(info);
    return true;
}

struct error *disassembler_open(struct disassembler **result, uint16_t machine, bool is_big_endian,
                                const struct symbol_table tables[2])
{
    const struct target *target = targets;
    while (target < targets + COUNT_OF(targets) && target->machine != machine)
        target++;
    if (target == targets + COUNT_OF(targets))
        return error_new("perf2db cannot disassemble the code of this architecture");
    struct disassembler *handle = xcalloc(1, sizeof *handle);
    handle->tables = tables;
    const char *flavours[] = {NULL, target->name, "multiarch"};
    for (size_t i = 0; i < COUNT_OF(flavours); i++) {
        if (start(handle, load_library(flavours[i]), target, is_big_endian)) {
            *result = handle;
            return NULL;
        }
    }
    free(handle);
    return error_new("no libopcodes for %s is installed (Debian's binutils-%s has one)",
                     target->name, target->package);
}

void disassembler_close(struct disassembler *handle)
{
    if (handle)
        handle->free_target(&handle->info);
    free(handle);
}

size_t disassembler_decode(struct disassembler *handle, struct span code, uint64_t address,
                           struct buffer *text)
{
    handle->text = text;
    handle->address = address;
    handle->info.buffer = (bfd_byte *)code.bytes;
    handle->info.buffer_length = code.size;
    handle->info.buffer_vma = address;
    int size = handle->decode(address, &handle->info);
    if (size <= 0)
        buffer_append_text(text, "(bad)");
    return size <= 0 ? 1 : MIN_OF((size_t)size, code.size);
}

#else

struct error *disassembler_check_build(void)
{
    return error_new("--asm needs libopcodes, and this perf2db was built with WITH_BFD=0");
}

struct error *disassembler_open(struct disassembler **result, uint16_t machine, bool is_big_endian,
                                const struct symbol_table tables[2])
{
    (void)result, (void)machine, (void)is_big_endian, (void)tables;
    return disassembler_check_build();
}

void disassembler_close(struct disassembler *handle)
{
    (void)handle;
}

size_t disassembler_decode(struct disassembler *handle, struct span code, uint64_t address,
                           struct buffer *text)
{
    (void)handle, (void)address, (void)text;
    return code.size;
}

#endif

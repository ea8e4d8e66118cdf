#include "symbolize/kernel/module_layout.h"

#include "base/text.h"

// Initialisation code is loaded elsewhere, and freed.
static bool is_resident_code(const struct elf_section *section)
{
    return (section->flags & SHF_EXECINSTR) && !text_starts_with(section->name, ".init");
}

// The loader sizes these to the PLT entries it needs, which moves all that follows.
static bool is_sized_when_loaded(const struct elf_section *section)
{
    static const char *const names[] = {".plt", ".stubs", ".text.ftrace_trampoline"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(section->name, names[i]) == 0)
            return true;
    return false;
}

static void place(struct elf_section *section, uint64_t *next)
{
    uint64_t alignment = MAX_OF(section->alignment, 1);
    section->address = (*next + alignment - 1) / alignment * alignment;
    *next = section->address + section->size;
}

uint64_t module_place_sections(struct elf_file *file)
{
    uint64_t next = module_code_address, sure_end = next;
    bool is_sure = true;
    vector_each (section, &file->sections) {
        if (!(section->flags & SHF_ALLOC) || !is_resident_code(section))
            continue;
        place(section, &next);
        is_sure &= !is_sized_when_loaded(section);
        sure_end = is_sure ? next : sure_end;
    }
    vector_each (section, &file->sections)
        if ((section->flags & SHF_ALLOC) && !is_resident_code(section))
            place(section, &next);
    return sure_end - module_code_address;
}

#include "elf/plt.h"

#include "base/hash_map.h"
#include "base/text.h"
#include "elf/elf_symbols.h"
#include "elf/relocation.h"

bool is_plt_section(const struct elf_section *section)
{
    return section && (text_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt"));
}

enum {
    X86_ENTRY_SIZE = 16,
    X86_SHORT_ENTRY_SIZE = 8,
};

struct plt_reader {
    struct symbol_table *entries;
    struct arena *names;
    const struct elf_file *file;
    const struct symbol_table *symbols;
};

// An indirect function is named after the function that chooses its code.
static const char *chooser_at(const struct plt_reader *reader, uint64_t address)
{
    const struct symbol *chooser = symbol_table_find(reader->symbols, address);
    return chooser && chooser->start == address ? chooser->name : "";
}

// An entry whose target is "" gets no name, but still ends the entry before it.
static void add_entry(const struct plt_reader *reader, uint64_t start, const char *target)
{
    const struct elf_section *section = elf_file_code_section(reader->file, start);
    if (!is_plt_section(section))
        return;
    uint64_t end = section->address + section->size;
    if (reader->file->machine == EM_X86_64 || reader->file->machine == EM_386)
        end = MIN_OF(end, start + X86_ENTRY_SIZE);
    char *name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
    symbol_table_add(reader->entries, (struct symbol){.start = start,
                                                      .end = target[0] ? end : start,
                                                      .name = arena_strdup(reader->names, name),
                                                      .binding = target[0] ? STB_GLOBAL : STB_WEAK,
                                                      .is_unsized = true});
    free(name);
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->next, bytes, size) == 0 && cursor_take(code, size);
}

// The GOT slot through which an entry at `offset` jumps; 0 if none starts there. Linkers differ in
// what comes before the jump, and libbfd does not know the form of mold.
static uint64_t x86_64_slot(const struct elf_section *section, size_t offset, size_t *size)
{
    struct cursor code = cursor_over(section->content, false);
    cursor_take(&code, offset);
    skip_bytes(&code, "\xf3\x0f\x1e\xfa"); // endbr64
    if (skip_bytes(&code, "\x41\xbb"))     // mov $INDEX, %r11d
        cursor_u32(&code);
    skip_bytes(&code, "\xf2");          // bnd
    if (!skip_bytes(&code, "\xff\x25")) // jmp *DISTANCE(%rip)
        return 0;
    int64_t distance = (int32_t)cursor_u32(&code);
    size_t end = section->content.size - code.left;
    *size = end - offset > X86_SHORT_ENTRY_SIZE ? X86_ENTRY_SIZE : X86_SHORT_ENTRY_SIZE;
    return section->address + end + (uint64_t)distance;
}

static void add_x86_64_entries(const struct plt_reader *reader)
{
    const struct elf_file *file = reader->file;
    SCOPED(hash_map_deinit) struct hash_map entry_numbers = {0}; // by their slots
    VECTOR(uint64_t) starts = {0};
    vector_each (section, &file->sections) {
        for (size_t offset = 0, size; is_plt_section(section) && offset < section->content.size;
             offset += size) {
            size = X86_SHORT_ENTRY_SIZE;
            uint64_t slot = x86_64_slot(section, offset, &size);
            if (!slot)
                continue;
            vector_push(&starts, section->address + offset);
            *hash_map_at(&entry_numbers, slot, 0) = (uint32_t)starts.count;
            add_entry(reader, section->address + offset, "");
        }
    }
    vector_each (table, &file->sections) {
        for (size_t i = 0; (table->flags & SHF_ALLOC) && i < relocation_count(file, table); i++) {
            struct relocation relocation = relocation_at(file, table, i);
            uint32_t number = hash_map_get(&entry_numbers, relocation.offset, 0);
            if (!number)
                continue;
            struct elf_symbols imports = elf_symbols_for(file, table);
            add_entry(reader, starts.items[number - 1],
                      relocation.type == R_X86_64_IRELATIVE
                          ? chooser_at(reader, relocation.addend)
                          : elf_symbols_get(&imports, relocation.symbol).name);
        }
    }
    vector_deinit(&starts);
}

#if WITH_BFD

#define PACKAGE "perf2db" // bfd.h insists on it
#include <bfd.h>
#include <pthread.h>

// libbfd calls the entry of an indirect function *ABS*+0xADDRESS@plt.
static const char *target_of(const struct plt_reader *reader, const char *name)
{
    static const char indirect[] = "*ABS*+0x";
    if (text_starts_with(name, indirect))
        return chooser_at(reader, strtoull(name + strlen(indirect), NULL, 16));
    return text_starts_with(name, "*ABS*") ? "" : name;
}

static void add_entries(const struct plt_reader *reader, bfd *object)
{
    long size = bfd_get_dynamic_symtab_upper_bound(object);
    if (size <= 0 || (size_t)size > reader->file->image.size)
        return;
    asymbol **imports = xmalloc((size_t)size), *entries = NULL;
    long count = bfd_canonicalize_dynamic_symtab(object, imports);
    if (count > 0)
        count = bfd_get_synthetic_symtab(object, 0, NULL, count, imports, &entries);
    for (long i = 0; i < count; i++)
        add_entry(reader, bfd_asymbol_value(&entries[i]), target_of(reader, entries[i].name));
    free(entries);
    free(imports);
}

static void ignore_message(const char *format, va_list arguments)
{
    (void)format, (void)arguments;
}

static void *open_image(bfd *object, void *image)
{
    (void)object;
    return image;
}

static file_ptr read_image(bfd *object, void *image, void *into, file_ptr size, file_ptr offset)
{
    (void)object;
    // While it checks a format, libbfd puts in a handler of its own, which prints the file's text.
    bfd_set_error_handler(ignore_message);
    struct cursor cursor = cursor_over(*(struct span *)image, false);
    cursor_take(&cursor, (uint64_t)offset);
    size_t available = MIN_OF((size_t)size, cursor.left);
    if (available)
        cursor_read(&cursor, into, available);
    return (file_ptr)available;
}

static int describe_image(bfd *object, void *image, struct stat *status)
{
    (void)object;
    *status = (struct stat){.st_size = (off_t)((struct span *)image)->size};
    return 0;
}

// libbfd allocates whatever size a section claims, even one that the file does not hold.
static bool has_plausible_sizes(const struct elf_file *file)
{
    vector_each (section, &file->sections) {
        bool is_read = is_plt_section(section) || text_starts_with(section->name, ".got");
        if (is_read && (section->size > file->image.size || (section->flags & SHF_COMPRESSED)))
            return false;
    }
    return !file->is_cut_short;
}

static void add_entries_by_bfd(const struct plt_reader *reader)
{
    const struct elf_file *file = reader->file;
    static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
    struct span image = file->image;
    pthread_mutex_lock(&library_lock);
    bfd_init();
    bfd_set_error_handler(ignore_message);
    bfd *object =
        bfd_openr_iovec(file->path, NULL, open_image, &image, read_image, NULL, describe_image);
    if (object && has_plausible_sizes(file) && bfd_check_format(object, bfd_object))
        add_entries(reader, object);
    if (object)
        bfd_close(object);
    pthread_mutex_unlock(&library_lock);
}

#endif

void plt_read_entries(struct symbol_table *entries, struct arena *names,
                      const struct elf_file *file, const struct symbol_table *symbols)
{
    struct plt_reader reader = {entries, names, file, symbols};
    if (file->machine == EM_X86_64)
        add_x86_64_entries(&reader);
#if WITH_BFD
    else
        add_entries_by_bfd(&reader);
#endif
    symbol_table_finish(entries);
}

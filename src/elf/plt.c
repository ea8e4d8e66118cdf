#include "elf/plt.h"

#include "base/text.h"

bool is_plt_section(const struct elf_section *section)
{
    return section && (text_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt"));
}

#if WITH_BFD

#define PACKAGE "perf2db" // bfd.h insists on it
#include <bfd.h>
#include <pthread.h>

enum {
    X86_ENTRY_SIZE = 16
};

struct plt_reader {
    struct symbol_table *entries;
    struct arena *names;
    const struct elf_file *file;
    const struct symbol_table *symbols;
};

// libbfd calls the PLT entry of an indirect function *ABS*+0xADDRESS@plt, after its chooser.
static const char *entry_name(const struct plt_reader *reader, const char *name)
{
    static const char indirect[] = "*ABS*+0x";
    if (!text_starts_with(name, "*ABS*"))
        return arena_strdup(reader->names, name);
    if (!text_starts_with(name, indirect))
        return NULL;
    uint64_t address = strtoull(name + strlen(indirect), NULL, 16);
    const struct symbol *chooser = symbol_table_find(reader->symbols, address);
    if (!chooser || chooser->start != address)
        return NULL;
    char *text = xasprintf("%.*s@plt", (int)strcspn(chooser->name, "@"), chooser->name);
    name = arena_strdup(reader->names, text);
    free(text);
    return name;
}

static void add_entry(const struct plt_reader *reader, const asymbol *entry)
{
    uint64_t start = bfd_asymbol_value(entry);
    const struct elf_section *section = elf_file_code_section(reader->file, start);
    if (!is_plt_section(section))
        return;
    uint64_t end = section->address + section->size;
    if (reader->file->machine == EM_X86_64 || reader->file->machine == EM_386)
        end = MIN_OF(end, start + X86_ENTRY_SIZE);
    // One without a name still ends the entry before it.
    const char *name = entry_name(reader, entry->name);
    symbol_table_add(reader->entries, (struct symbol){.start = start,
                                                      .end = name ? end : start,
                                                      .name = name ? name : "",
                                                      .is_unsized = true});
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
        add_entry(reader, &entries[i]);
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

void plt_read_entries(struct symbol_table *entries, struct arena *names,
                      const struct elf_file *file, const struct symbol_table *symbols)
{
    static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
    struct span image = file->image;
    pthread_mutex_lock(&library_lock);
    bfd_init();
    bfd_set_error_handler(ignore_message);
    bfd *object =
        bfd_openr_iovec(file->path, NULL, open_image, &image, read_image, NULL, describe_image);
    if (object && has_plausible_sizes(file) && bfd_check_format(object, bfd_object))
        add_entries(&(struct plt_reader){entries, names, file, symbols}, object);
    if (object)
        bfd_close(object);
    pthread_mutex_unlock(&library_lock);
    symbol_table_finish(entries);
}

#else

void plt_read_entries(struct symbol_table *entries, struct arena *names,
                      const struct elf_file *file, const struct symbol_table *symbols)
{
    (void)names, (void)file, (void)symbols;
    symbol_table_finish(entries);
}

#endif

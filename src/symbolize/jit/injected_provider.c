// The provider for the files of `perf inject --jit`. Each holds one function, whose mapping starts
// at its first byte, and the runtime's line entries, converted to DWARF but otherwise unchanged.
#include "base/text.h"
#include "search/binary_files.h"
#include "symbolize/jit/jit_lines.h"
#include "symbolize/jit/jit_name.h"
#include "symbolize/jit/jit_providers.h"
#include "symbolize/jit/v8_inlining.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct injected_provider {
    struct dso_identity identity;
    struct dso_query query;
    struct binary *binary;
    char *problem; // why the file that was found cannot be used

    const char *symbol; // NULL if there is none
    uint64_t code_size;
    struct jit_lines lines;
    struct interner files;
};

// The build id is a hash of the machine code alone, which all of Python's trampolines share. So a
// file that was found by it must also have the recorded name, as it does in perf's cache.
static bool has_recorded_name(const struct injected_provider *provider, const char *path)
{
    char *real_path = realpath(path, NULL);
    const char *name = path_last_part(provider->identity.path);
    bool has_name = strstr(path, name) || (real_path && strstr(real_path, name));
    free(real_path);
    return has_name;
}

static void *open_provider(const struct dso_query *query)
{
    struct injected_provider *provider = xcalloc(1, sizeof *provider);
    provider->identity = *query->identity;
    provider->identity.inode_generation = 0; // perf writes 1, whatever the file has
    provider->identity.map_size = 0;         // it may include the unwind tables
    provider->query = *query;
    provider->query.identity = &provider->identity;
    provider->binary = binary_open(&provider->query);
    const struct elf_file *file = binary_runtime_file(provider->binary).file;
    if (file && !has_recorded_name(provider, file->path))
        provider->problem = xasprintf("%s was not found; %s has the same code, but may be another "
                                      "function",
                                      query->identity->path, file->path);
    return provider;
}

// The unit names no addresses, so its line table is read directly.
static void read_lines(struct injected_provider *provider, Elf *elf, uint64_t code_address)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_Off next;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *rows;
    size_t count = 0;
    if (!dwarf || dwarf_next_lines(dwarf, 0, &next, &unit, NULL, NULL, &rows, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr address;
        int line;
        bool is_end;
        const char *file = dwarf_linesrc(row, NULL, NULL);
        if (dwarf_lineaddr(row, &address) != 0 || dwarf_lineno(row, &line) != 0 ||
            dwarf_lineendsequence(row, &is_end) != 0 || is_end)
            continue;
        // An entry before the start of the code is a step backwards, of which libdw keeps 32 bits.
        vector_push(&provider->lines.all,
                    (struct jit_line){(int32_t)(address - code_address), (uint32_t)i,
                                      (uint32_t)line,
                                      interner_keep(&provider->files, file ? file : ""), 0});
    }
    dwarf_end(dwarf);
}

static void load(void *state, struct work_pool *pool)
{
    (void)pool;
    struct injected_provider *provider = state;
    const struct elf_file *file = binary_runtime_file(provider->binary).file;
    const struct elf_section *code = file ? elf_file_section(file, ".text") : NULL;
    const struct elf_section *names = file ? elf_file_section(file, ".strtab") : NULL;
    if (!code || !names || provider->problem)
        return;
    provider->symbol = string_table_at(names->content, 1); // the only name
    provider->code_size = code->size;
    if (!provider->symbol || !elf_file_debug_section(file, "line"))
        return;
    Elf *elf = elf_image_begin(file->image);
    read_lines(provider, elf, code->address);
    elf_end(elf);
    jit_lines_normalize(
        &provider->lines,
        &(struct jit_function){provider->symbol, code->size, provider->identity.path,
                               jit_name_parse(provider->symbol).runtime == RUNTIME_V8});
    SCOPED(v8_inlining_deinit) struct v8_inlining without_dump = {0};
    v8_inlining_correct(&without_dump, provider->symbol, &provider->lines);
}

static void resolve(void *state, struct workspace *workspace, uint64_t file_offset)
{
    const struct injected_provider *provider = state;
    uint64_t offset = file_offset - provider->identity.map_offset;
    workspace->has_address = binary_address(provider->binary, file_offset, &workspace->address);
    if (provider->symbol && *provider->symbol && offset < provider->code_size)
        workspace_add_jit_symbol(workspace, provider->symbol,
                                 jit_lines_find(&provider->lines, offset));
}

static struct symbol_report report(void *state)
{
    const struct injected_provider *provider = state;
    struct found_file found = binary_runtime_file(provider->binary);
    if (found.file && !provider->problem)
        return (struct symbol_report){.source = found.source, .path = found.file->path};
    return (struct symbol_report){
        .problem = provider->problem ? provider->problem : binary_problem(provider->binary),
        .remedy = "keep the files that perf inject wrote, or import the recording that it read"};
}

static struct binary *binary_of(void *state)
{
    struct injected_provider *provider = state;
    return binary_problem(provider->binary) ? NULL : provider->binary;
}

static void close_provider(void *state)
{
    struct injected_provider *provider = state;
    binary_close(provider->binary);
    jit_lines_deinit(&provider->lines);
    interner_deinit(&provider->files);
    free(provider->problem);
    free(provider);
}

const struct provider_type injected_provider_type = {.open = open_provider,
                                                     .load = load,
                                                     .resolve = resolve,
                                                     .report = report,
                                                     .binary = binary_of,
                                                     .close = close_provider};

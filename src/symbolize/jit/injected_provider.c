// The provider for the files of `perf inject --jit`. Each holds one function, whose mapping starts
// at its first byte, and the runtime's line entries, converted to DWARF but otherwise unchanged.
#include "base/text.h"
#include "search/binary_files.h"
#include "symbolize/dwarf/line_table.h"
#include "symbolize/jit/jit_lines.h"
#include "symbolize/jit/jit_name.h"
#include "symbolize/jit/jit_providers.h"
#include "symbolize/jit/v8_inlining.h"

struct injected_provider {
    struct dso_identity identity;
    struct dso_query query;
    struct binary *binary;
    char *problem; // why the file that was found cannot be used

    const char *symbol; // NULL if there is none
    uint64_t code_address, code_size;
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

static void add_line(void *context, const struct line_row *row, const char *path)
{
    struct injected_provider *provider = context;
    vector_push(&provider->lines.all,
                (struct jit_line){(int64_t)(row->address - provider->code_address),
                                  (uint32_t)provider->lines.all.count, row->line,
                                  interner_keep(&provider->files, path), 0});
}

// libdw 0.194 crashes on these line programs, which define files without a directory.
static void read_lines(struct injected_provider *provider, const struct elf_file *file)
{
    SCOPED(debug_image_deinit) struct debug_image image = {0};
    debug_image_plan(&image, file, FOR_LINES, false);
    debug_image_fill(&image, DEBUG_LINE);
    line_program_visit(&image, add_line, provider);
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
    provider->code_address = code->address;
    provider->code_size = code->size;
    if (!provider->symbol || !elf_file_debug_section(file, "line"))
        return;
    read_lines(provider, file);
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

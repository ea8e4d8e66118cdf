// simpleperf stores the symbols that its samples hit in the recording. They name what the files at
// hand do not. The layouts are in simpleperf's record_file_format.h and record_file.proto.
#include "elf/symbol_table.h"
#include "symbolize/namesakes.h"

// simpleperf's DsoType.
enum {
    TYPE_ELF = 2,
    TYPE_DEX = 3,
};

// The fields of the messages FileFeature and Symbol.
enum {
    FILE_PATH = 1,
    FILE_TYPE,
    FILE_CODE_ADDRESS,
    FILE_SYMBOL,
    FILE_ELF = 6,
    FILE_MODULE,
    SYMBOL_ADDRESS = 1,
    SYMBOL_SIZE,
    SYMBOL_NAME,
};

struct simpleperf_provider {
    const struct dso_identity *identity;
    uint64_t type;
    uint64_t code_address, code_offset; // of the first code segment
    struct symbol_table symbols;
    struct namesakes namesakes;
    struct arena names;
};

struct protobuf_field {
    uint64_t number, value;
    struct cursor content; // of a string or a message
};

// These messages have only varints, strings and messages.
static bool next_field(struct cursor *message, struct protobuf_field *field)
{
    enum {
        VARINT = 0,
        DELIMITED = 2
    };
    uint64_t key = cursor_leb128(message, false);
    *field = (struct protobuf_field){.number = key >> 3, .value = cursor_leb128(message, false)};
    if ((key & 7) == DELIMITED)
        field->content = cursor_part(message, field->value);
    return !message->overran && ((key & 7) == VARINT || (key & 7) == DELIMITED);
}

static struct protobuf_field find_field(struct cursor message, uint64_t number)
{
    for (struct protobuf_field field; next_field(&message, &field);)
        if (field.number == number)
            return field;
    return (struct protobuf_field){0};
}

static void add_symbol(struct simpleperf_provider *provider, uint64_t address, uint64_t size,
                       struct span name)
{
    if (name.size && address < address + size)
        symbol_table_add(
            &provider->symbols,
            (struct symbol){
                .start = address,
                .end = address + size,
                .binding = STB_LOCAL,
                .name = arena_strndup(&provider->names, (const char *)name.bytes, name.size)});
}

static void read_protobuf_file(struct simpleperf_provider *provider, struct cursor file)
{
    for (struct protobuf_field field; next_field(&file, &field);) {
        if (field.number == FILE_TYPE) {
            provider->type = field.value;
        } else if (field.number == FILE_CODE_ADDRESS) {
            provider->code_address = field.value;
        } else if (field.number == FILE_ELF || field.number == FILE_MODULE) {
            provider->code_offset = find_field(field.content, 1).value;
        } else if (field.number == FILE_SYMBOL) {
            struct cursor name = find_field(field.content, SYMBOL_NAME).content;
            add_symbol(provider, find_field(field.content, SYMBOL_ADDRESS).value,
                       find_field(field.content, SYMBOL_SIZE).value,
                       (struct span){name.next, name.left});
        }
    }
}

static void read_plain_file(struct simpleperf_provider *provider, struct cursor file)
{
    cursor_string(&file);
    provider->type = cursor_u32(&file);
    provider->code_address = cursor_u64(&file);
    for (uint32_t count = cursor_u32(&file); count && !file.overran; count--) {
        uint64_t address = cursor_u64(&file), size = cursor_u32(&file);
        const char *name = cursor_string(&file);
        add_symbol(provider, address, size, (struct span){(const uint8_t *)name, strlen(name)});
    }
    // The oldest versions give no offset, and take the mapping to start at the code's address.
    provider->code_offset = file.left ? cursor_u64(&file) : provider->identity->map_offset;
}

// The dso's entry of the section; empty if it has none.
static struct cursor find_file(const struct dso_origin *origin, const char *path)
{
    struct cursor files = cursor_over(origin->simpleperf_files, false);
    while (files.left) {
        struct cursor file = cursor_part(&files, cursor_u32(&files)), name = file;
        if (origin->is_protobuf)
            name = find_field(file, FILE_PATH).content;
        else if (file.left)
            name.left = strnlen((const char *)file.next, file.left);
        if (name.left && name.left == strlen(path) && memcmp(name.next, path, name.left) == 0)
            return file;
    }
    return (struct cursor){0};
}

bool simpleperf_lists(const struct dso_origin *origin, const struct dso_identity *identity)
{
    return find_file(origin, identity->path).left;
}

static void *open_provider(const struct dso_query *query)
{
    struct simpleperf_provider *provider = xcalloc(1, sizeof *provider);
    provider->identity = query->identity;
    struct cursor file = find_file(query->origin, query->identity->path);
    (query->origin->is_protobuf ? read_protobuf_file : read_plain_file)(provider, file);
    symbol_table_finish(&provider->symbols);
    symbols_by_name_init(&provider->namesakes.symbols, &provider->symbols);
    return provider;
}

static void resolve(void *state, struct workspace *workspace, uint64_t file_offset)
{
    struct simpleperf_provider *provider = state;
    uint64_t base = provider->identity->reference_address, address = file_offset;
    // The kernel's symbols have run-time addresses, and so have a module's if kallsyms gave them.
    if (base && provider->symbols.symbols.count && provider->symbols.symbols.items[0].start >= base)
        address += base;
    else if (provider->type == TYPE_DEX)
        address += address % 2; // A caller's place in bytecode is exact, but the import took off 1.
    else
        address += provider->code_address - provider->code_offset;
    const struct symbol *symbol = symbol_table_find(&provider->symbols, address);
    if (!symbol)
        return;
    workspace->has_address = provider->type == TYPE_ELF;
    workspace->address = workspace->has_address ? address : 0;
    workspace_add_symbol(workspace, symbol->name);
    namesakes_distinguish(&provider->namesakes, workspace, symbol);
}

static struct symbol_report report(void *state)
{
    const struct simpleperf_provider *provider = state;
    if (!provider->symbols.symbols.count)
        return (struct symbol_report){0};
    return (struct symbol_report){
        .source = "recording",
        .problem = "only simpleperf's list of symbols was found, which has no lines",
        .lacks_only_lines = true};
}

static void close_provider(void *state)
{
    struct simpleperf_provider *provider = state;
    symbols_by_name_deinit(&provider->namesakes.symbols);
    symbol_table_deinit(&provider->symbols);
    arena_deinit(&provider->names);
    free(provider);
}

const struct provider_type simpleperf_provider_type = {
    .open = open_provider, .resolve = resolve, .report = report, .close = close_provider};

#include "machine/dso_table.h"

#include "base/text.h"

#include "elf/zip.h"
#include <fnmatch.h>

static const char *const kind_names[DSO_KIND_COUNT] = {
    [DSO_FILE] = "file",         [DSO_VDSO] = "vdso",       [DSO_KERNEL] = "kernel",
    [DSO_MODULE] = "module",     [DSO_BPF] = "bpf",         [DSO_KSYMBOL] = "ksymbol",
    [DSO_PERF_MAP] = "perf_map", [DSO_JITDUMP] = "jitdump", [DSO_GUEST] = "guest",
    [DSO_OTHER] = "other",
};

const char *dso_kind_name(enum dso_kind kind)
{
    return kind_names[kind];
}

enum dso_kind dso_kind_from_name(const char *name)
{
    enum dso_kind kind = 0;
    while (kind < DSO_OTHER && strcmp(kind_names[kind], name) != 0)
        kind++;
    return kind;
}

bool dso_is_overwritten_perf_map(const struct dso *dso)
{
    return dso->identity.kind == DSO_OTHER && text_starts_with(dso->identity.path, "/tmp/perf-");
}

// The kernel's own name for a module, in brackets: /lib/nf-nat.ko.xz gives [nf_nat].
static void append_module_name(struct buffer *name, const char *file)
{
    const char *extension = strstr(file, ".ko");
    if (!extension) {
        buffer_append_text(name, file);
        return;
    }
    buffer_append_char(name, '[');
    for (; file < extension; file++)
        buffer_append_char(name, (char)(*file == '-' ? '_' : *file));
    buffer_append_char(name, ']');
}

// A name that is the same in every recording of the program.
static void append_name(struct buffer *name, const struct dso *dso)
{
    static const char deleted[] = " (deleted)";
    const char *file = path_last_part(dso->identity.path);
    enum dso_kind kind = dso->identity.kind;
    if (kind == DSO_PERF_MAP || kind == DSO_JITDUMP || dso_is_injected_code(file) ||
        fnmatch("*_jit_*_cache:*", file, 0) == 0 || dso_is_overwritten_perf_map(dso))
        buffer_append_text(name, "[jit]");
    else if (kind == DSO_BPF)
        buffer_append_text(name, "[bpf]");
    else if (kind == DSO_KSYMBOL)
        buffer_printf(name, "[%s]", file);
    else if (kind == DSO_MODULE || kind == DSO_GUEST)
        append_module_name(name, file);
    else
        buffer_append(name, file,
                      strlen(file) - (text_ends_with(file, deleted) ? strlen(deleted) : 0));
}

struct dso *dso_table_add(struct dso_table *table, const struct dso_identity *identity)
{
    struct dso *dso = arena_allocate(&table->arena, sizeof *dso);
    vector_push(&table->all, dso);
    *dso = (struct dso){.id = (uint32_t)table->all.count, .identity = *identity};
    SCOPED(buffer_deinit) struct buffer name = {0};
    append_name(&name, dso);
    dso->name = arena_strdup(&table->arena, buffer_text(&name));
    dso->identity.path = arena_strdup(&table->arena, identity->path);
    dso->identity.reference_symbol = arena_strdup(&table->arena, identity->reference_symbol);
    return dso;
}

// The inode is part of the key even if there is a build id. perf reads that id from the path only
// when it ends, so two files that had one path get the same.
static uint32_t intern_key(struct dso_table *table, const struct dso_identity *identity)
{
    bool has_build_id = identity->build_id.size;
    // Each library in a zip file is a dso of its own.
    uint64_t member = path_is_zip_file(identity->path) ? identity->map_offset : 0;
    uint64_t numbers[] = {identity->kind, identity->reference_address, member,
                          has_build_id ? 0 : identity->device, identity->inode};
    SCOPED(buffer_deinit) struct buffer key = {0};
    buffer_append(&key, numbers, sizeof numbers);
    buffer_append(&key, identity->build_id.bytes, sizeof identity->build_id.bytes);
    buffer_append_text(&key, identity->path);
    return intern_bytes(&table->keys, key.bytes, key.size);
}

// Whether the file was replaced between two mappings. A rebuilt file often gets its old inode
// number, with a new generation. Mappings that perf synthesized have generation 0.
static bool is_successor(const struct dso_identity *old, const struct dso_identity *new)
{
    return old->replaced_at_ns || (old->inode_generation && new->inode_generation &&
                                   old->inode_generation != new->inode_generation);
}

struct dso *dso_table_intern(struct dso_table *table, const struct dso_identity *identity)
{
    uint32_t key = intern_key(table, identity);
    if (key > table->latest_by_key.count)
        vector_push(&table->latest_by_key, NULL);
    struct dso **latest = &table->latest_by_key.items[key - 1];
    if (!*latest || is_successor(&(*latest)->identity, identity))
        *latest = dso_table_add(table, identity);

    struct dso_identity *known = &(*latest)->identity;
    if (!known->inode_generation)
        known->inode_generation = identity->inode_generation;
    if (!known->map_size) {
        known->map_offset = identity->map_offset;
        known->map_size = identity->map_size;
        known->map_address = identity->map_address;
    }
    return *latest;
}

void dso_table_deinit(struct dso_table *table)
{
    vector_deinit(&table->all);
    interner_deinit(&table->keys);
    vector_deinit(&table->latest_by_key);
    arena_deinit(&table->arena);
}

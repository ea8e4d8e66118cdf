// Each kind of dso has its own provider of names. The symbolizer opens one provider for all the
// dsos that share a key, calls it on worker threads, and remembers its answers.
#pragma once

#include "search/finder.h"
#include "symbolize/workspace.h"

struct work_pool;

// The functions are listed in the order of their calls. Those marked optional may be NULL.
struct provider_type {
    // Optional, and quick. Appends all that the answers depend on, so that the profiles of a batch
    // can share the provider. If nothing is appended, the dso gets a provider of its own.
    void (*share_key)(const struct dso_query *query, struct buffer *key);
    // Finds the files. Never NULL: a provider that found nothing still reports why. The query
    // outlives the provider.
    void *(*open)(const struct dso_query *query);
    // Optional. Reads what resolving needs; called once, and only if something is to be resolved.
    void (*load)(void *provider, struct work_pool *pool);
    // Fills in the workspace's answer, whose strings must last until close. Runs on several
    // workspaces at once, so it changes nothing that they share, or takes a lock.
    void (*resolve)(void *provider, struct workspace *workspace, uint64_t file_offset);
    // The strings last until close. Never called during another call but `binary`.
    struct symbol_report (*report)(void *provider);
    // Optional. Roughly the bytes held, for the budget. Called like `report`.
    size_t (*memory_size)(const void *provider);
    // Optional. For unwinding; may be called at any time after open.
    struct binary *(*binary)(void *provider);
    void (*close)(void *provider);
    // Its file may still be written while a pipe is read, so nothing is resolved ahead of time.
    bool waits_for_end;
};

// NULL for a kind whose code has no names. The table is in providers.c.
const struct provider_type *provider_type_of(const struct dso_identity *identity);

extern const struct provider_type elf_provider_type, named_file_provider_type;

// It serves a dso of any kind that simpleperf lists, where that kind's provider finds no name.
extern const struct provider_type simpleperf_provider_type;
bool simpleperf_lists(const struct dso_origin *origin, const struct dso_identity *identity);

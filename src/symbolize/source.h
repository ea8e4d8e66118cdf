// Each kind of dso has its own source of names. The symbolizer opens one source for all the modules
// that share a key, calls it on worker threads, and remembers its answers.
#pragma once

#include "object/finder.h"
#include "symbolize/lane.h"

struct work_pool;

// The functions are listed in the order of their calls. Those marked optional may be NULL.
struct source_type {
    // Optional, and quick. Appends all that the answers depend on, so that the profiles of a batch
    // can share the source. If nothing is appended, the module gets a source of its own.
    void (*share_key)(const struct dso_query *query, struct buffer *key);
    // Finds the files. Never NULL: a source that found nothing still reports why. The query
    // outlives the source.
    void *(*open)(const struct dso_query *query);
    // Optional. Reads what resolving needs; called once, and only if something is to be resolved.
    void (*load)(void *source, struct work_pool *pool);
    // Fills in the lane's answer, whose strings must last until close. Runs on several lanes at
    // once, so it changes nothing that they share, or takes a lock.
    void (*resolve)(void *source, struct lane *lane, uint64_t file_offset);
    // The strings last until close. Never called during another call but `binary`.
    struct symbol_report (*report)(void *source);
    // Optional. Roughly the bytes held, for the budget. Called like `report`.
    size_t (*memory_size)(const void *source);
    // Optional. For unwinding; may be called at any time after open.
    struct binary *(*binary)(void *source);
    void (*close)(void *source);
    // Its file may still be written while a pipe is read, so nothing is resolved ahead of time.
    bool waits_for_end;
};

// NULL for a kind whose code has no names. The table is in source_types.c.
const struct source_type *source_type_of(enum dso_kind kind);

extern const struct source_type elf_source_type, named_file_source_type;

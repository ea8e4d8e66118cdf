// A source together with the answers it has given and the offsets that wait for one. It opens,
// loads and resolves on the pool's workers. Any thread may call these functions.
#pragma once

#include "symbolize/source.h"

struct shared_source;

// What all the sources of a symbolizer have in common.
struct source_setting {
    struct work_pool *pool;
    struct finder *finder;
    const struct symbolizer_options *options;
};

// Copies the origin and the identity, and has a worker start the search.
struct shared_source *shared_source_new(const struct source_setting *setting,
                                        const struct source_type *type,
                                        const struct dso_origin *origin,
                                        const struct dso_identity *identity);
// Drops the work that has not begun, and waits for the rest.
void shared_source_free(struct shared_source *source);

// Queues an offset unless it is known. The workers take offsets up once there are enough.
void shared_source_expect(struct shared_source *source, uint64_t file_offset);
// Has them take up all that are queued.
void shared_source_flush(struct shared_source *source);
// Waits for the answer for an offset that was expected before a flush.
struct resolution shared_source_answer(struct shared_source *source, uint64_t file_offset);

// Waits for the search only.
struct binary *shared_source_binary(struct shared_source *source);
// These wait until no worker is on the source. The report's strings are copied into `strings`.
struct symbol_report shared_source_report(struct shared_source *source, struct arena *strings);
size_t shared_source_memory_size(struct shared_source *source);

// A provider together with the answers it has given and the offsets that wait for one. It opens,
// loads and resolves on the pool's workers. Any thread may call these functions.
#pragma once

#include "symbolize/provider.h"

struct shared_provider;

// What all the providers of a symbolizer have in common.
struct provider_setting {
    struct work_pool *pool;
    struct finder *finder;
    const struct symbolizer_options *options;
};

// Copies the origin and the identity, and has a worker start the search.
struct shared_provider *shared_provider_new(const struct provider_setting *setting,
                                            const struct provider_type *type,
                                            const struct dso_origin *origin,
                                            const struct dso_identity *identity);
// Drops the work that has not begun, and waits for the rest.
void shared_provider_free(struct shared_provider *provider);

// Queues an offset unless it is known. The workers take offsets up once there are enough.
void shared_provider_expect(struct shared_provider *provider, uint64_t file_offset);
// Has them take up all that are queued.
void shared_provider_flush(struct shared_provider *provider);
// Waits for the answer for an offset that was expected before a flush.
struct resolution shared_provider_answer(struct shared_provider *provider, uint64_t file_offset);

// Waits for the search only.
struct binary *shared_provider_binary(struct shared_provider *provider);
// These wait until no worker is on the provider. The report's strings are copied into `strings`.
struct symbol_report shared_provider_report(struct shared_provider *provider,
                                            struct arena *strings);
size_t shared_provider_memory_size(struct shared_provider *provider);

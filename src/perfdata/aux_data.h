// The hardware trace that perf copied from the kernel's AUX buffers, as it lies in a recording.
// Only the kinds that perf2db decodes are kept. Zero-initialised is empty.
#pragma once

#include "base/mapped_file.h"
#include "base/vector.h"
#include "perfdata/format.h"
#include "perfdata/record.h"

enum aux_kind {
    AUX_NONE,
    AUX_INTEL_PT = 1, // these are perf's numbers
    AUX_ARM_SPE = 4,
};

// What one AUXTRACE record holds. A buffer belongs to a processor, or else to a thread.
struct aux_chunk {
    uint32_t buffer;
    int32_t cpu, tid;
    uint64_t position;  // of its first byte, among all that the buffer has held
    uint64_t reference; // the time stamp counter when perf copied it
    const struct mapped_file *file;
    uint64_t file_offset, size; // with up to seven bytes of padding
};

// The kernel stopped tracing at this position, because the buffer was full.
struct aux_loss {
    int32_t cpu, tid;
    uint64_t position;
};

struct aux_data {
    enum aux_kind kind;
    VECTOR(uint64_t) settings; // the words of AUXTRACE_INFO, whose meaning depends on the kind
    VECTOR(struct aux_chunk) chunks;
    VECTOR(struct aux_loss) losses;
    uint64_t promised_size; // of all chunks; they are shorter if the recording is cut
    uint64_t collision_count;

    // Piped chunks wait in a temporary file.
    int spool_descriptor;
    uint64_t spool_size;
    struct mapped_file spool;
};

void aux_data_read_settings(struct aux_data *data, struct cursor body);
// Takes an AUX record, with the body and the identity from its trailer.
void aux_data_read_status(struct aux_data *data, struct cursor body, const struct record *identity);
// Takes an AUXTRACE record. False if its bytes are not wanted.
bool aux_data_begin_chunk(struct aux_data *data, struct cursor body);
// The next bytes of that chunk. They lie in `file`, or are copied if that is NULL.
MUST_CHECK struct error *aux_data_add_bytes(struct aux_data *data, const struct mapped_file *file,
                                            struct span bytes);
// Makes all chunks readable.
MUST_CHECK struct error *aux_data_finish(struct aux_data *data);
void aux_data_deinit(struct aux_data *data);

// 0 for a word that an older perf did not write.
static inline uint64_t aux_setting(const struct aux_data *data, size_t index)
{
    return index < data->settings.count ? data->settings.items[index] : 0;
}

static inline struct span aux_chunk_bytes(const struct aux_chunk *chunk)
{
    return (struct span){chunk->size ? chunk->file->content.bytes + chunk->file_offset : NULL,
                         (size_t)chunk->size};
}

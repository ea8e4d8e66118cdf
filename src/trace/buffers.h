// Joins the chunks of each AUX buffer into segments: stretches of trace of which nothing is
// missing. A decoder needs a segment in one piece, so they are put together in a mapped temporary
// file.
#pragma once

#include "perfdata/aux_data.h"

struct trace_segment {
    uint64_t offset, size; // in the temporary file
    uint64_t reference;    // the time stamp counter, not long after the segment
};

// Data was lost between any two of its segments.
struct trace_buffer {
    int32_t cpu, tid; // `cpu` is unknown for a thread's buffer
    VECTOR(struct trace_segment) segments;
};

// Zero-initialised is empty.
struct trace_buffers {
    VECTOR(struct trace_buffer) all;
    struct mapped_file file;
    uint64_t size;
    uint64_t done_size; // what the decoders have passed
};

// Snapshots of one buffer can overlap. Such a function tells where `later` repeats the end of
// `earlier`, as a position in each; false if it does not.
typedef bool overlap_finder(struct span earlier, struct span later, size_t *in_earlier,
                            size_t *in_later);

// Whether some chunk begins before the end of its buffer's last one, as only snapshots do.
bool trace_chunks_overlap(const struct aux_data *data);

// `find_overlap` is NULL unless the chunks are snapshots.
MUST_CHECK struct error *trace_buffers_join(struct trace_buffers *buffers,
                                            const struct aux_data *data,
                                            overlap_finder *find_overlap);

static inline struct span trace_segment_bytes(const struct trace_buffers *buffers,
                                              const struct trace_segment *segment)
{
    return (struct span){segment->size ? buffers->file.content.bytes + segment->offset : NULL,
                         (size_t)segment->size};
}

// A decoder has gone from `*done` to `position` in a segment. Those pages can leave memory.
void trace_buffers_pass(struct trace_buffers *buffers, const struct trace_segment *segment,
                        uint64_t *done, uint64_t position);

void trace_buffers_deinit(struct trace_buffers *buffers);

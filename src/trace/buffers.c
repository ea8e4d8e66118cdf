#include "trace/buffers.h"

#include "base/hash_map.h"
#include "base/temporary_file.h"

#include <unistd.h>

enum {
    COPY_SIZE = 1 << 20,
    RELEASE_SIZE = 256 << 10,
    CHUNK_ALIGNMENT = 8,
};

struct joiner {
    struct trace_buffers *buffers;
    int descriptor;
    VECTOR(const struct aux_chunk *) chunks; // by buffer, then in the order of the file
    VECTOR(struct aux_loss) losses;          // by owner, then by position
};

static int compare_chunks(const void *left, const void *right)
{
    const struct aux_chunk *const *a = left, *const *b = right;
    return (*a)->buffer != (*b)->buffer ? COMPARE((*a)->buffer, (*b)->buffer) : COMPARE(*a, *b);
}

static int compare_losses(const void *left, const void *right)
{
    const struct aux_loss *a = left, *b = right;
    return a->cpu != b->cpu   ? COMPARE(a->cpu, b->cpu)
           : a->tid != b->tid ? COMPARE(a->tid, b->tid)
                              : COMPARE(a->position, b->position);
}

// Leaves only what names the buffer: its processor, or else its thread.
static struct aux_loss loss_in_buffer(struct aux_loss loss, bool is_by_cpu)
{
    *(is_by_cpu ? &loss.tid : &loss.cpu) = UNKNOWN_ID;
    return loss;
}

// The position of the first loss after `position` in the chunk's buffer, or UINT64_MAX.
static uint64_t next_loss(const struct joiner *joiner, const struct aux_chunk *chunk,
                          uint64_t position)
{
    struct aux_loss key =
        loss_in_buffer((struct aux_loss){chunk->cpu, chunk->tid, position}, chunk->cpu >= 0);
    size_t count = joiner->losses.count;
    size_t next = partition_point(i, 0, count, compare_losses(&joiner->losses.items[i], &key) <= 0);
    const struct aux_loss *loss = next < count ? &joiner->losses.items[next] : NULL;
    return loss && loss->cpu == key.cpu && loss->tid == key.tid ? loss->position : UINT64_MAX;
}

static struct trace_buffer *last_buffer(const struct joiner *joiner)
{
    return &joiner->buffers->all.items[joiner->buffers->all.count - 1];
}

static void begin_segment(const struct joiner *joiner, const struct aux_chunk *chunk)
{
    vector_push(&last_buffer(joiner)->segments,
                (struct trace_segment){joiner->buffers->size, 0, chunk->reference});
}

static struct error *append(const struct joiner *joiner, const struct aux_chunk *chunk,
                            uint64_t from, uint64_t to)
{
    struct trace_buffer *buffer = last_buffer(joiner);
    for (size_t size; from < to; from += size) {
        size = (size_t)MIN_OF(to - from, COPY_SIZE);
        TRY(temporary_file_write(joiner->descriptor, joiner->buffers->size,
                                 (struct span){aux_chunk_bytes(chunk).bytes + from, size}));
        // A page fault also maps the pages before it.
        uint64_t offset = chunk->file_offset + from, reach = MIN_OF(offset, COPY_SIZE);
        mapped_file_release(chunk->file, (size_t)(offset - reach), (size_t)reach + size);
        joiner->buffers->size += size;
        buffer->segments.items[buffer->segments.count - 1].size += size;
    }
    return NULL;
}

// `next` is the buffer's next chunk, or NULL. Its position shows this one's padding, or a loss.
static struct error *append_stretch(const struct joiner *joiner, const struct aux_chunk *chunk,
                                    const struct aux_chunk *next)
{
    uint64_t size = chunk->size, from = 0;
    uint64_t distance =
        next && next->position > chunk->position ? next->position - chunk->position : size;
    if (distance < size && size - distance < CHUNK_ALIGNMENT)
        size = distance;
    for (uint64_t loss; (loss = next_loss(joiner, chunk, chunk->position + from)) != UINT64_MAX &&
                        loss - chunk->position <= size && loss - chunk->position > from;
         from = loss - chunk->position) {
        TRY(append(joiner, chunk, from, loss - chunk->position));
        begin_segment(joiner, chunk);
    }
    if (distance > size) {
        TRY(append(joiner, chunk, from, size));
        begin_segment(joiner, next);
        return NULL;
    }
    return append(joiner, chunk, from, size);
}

// `*start` is where the snapshot's news begin; it is then set for the next one.
static struct error *append_snapshot(const struct joiner *joiner, const struct aux_chunk *chunk,
                                     const struct aux_chunk *next, overlap_finder *find_overlap,
                                     size_t *start)
{
    size_t from = *start, to;
    if (next && find_overlap(aux_chunk_bytes(chunk), aux_chunk_bytes(next), &to, start))
        return append(joiner, chunk, from, to);
    *start = 0;
    TRY(append(joiner, chunk, from, chunk->size));
    if (next)
        begin_segment(joiner, next);
    return NULL;
}

static struct error *join(struct joiner *joiner, overlap_finder *find_overlap)
{
    size_t start = 0;
    for (size_t i = 0; i < joiner->chunks.count; i++) {
        const struct aux_chunk *chunk = joiner->chunks.items[i];
        const struct aux_chunk *next =
            i + 1 < joiner->chunks.count ? joiner->chunks.items[i + 1] : NULL;
        if (next && next->buffer != chunk->buffer)
            next = NULL;
        if (!i || joiner->chunks.items[i - 1]->buffer != chunk->buffer) {
            vector_push(&joiner->buffers->all,
                        (struct trace_buffer){.cpu = MAX_OF(chunk->cpu, UNKNOWN_ID),
                                              .tid = MAX_OF(chunk->tid, UNKNOWN_ID)});
            begin_segment(joiner, chunk);
        }
        TRY(find_overlap ? append_snapshot(joiner, chunk, next, find_overlap, &start)
                         : append_stretch(joiner, chunk, next));
    }
    return mapped_file_adopt(&joiner->buffers->file, joiner->descriptor, "the copy of its trace");
}

bool trace_chunks_overlap(const struct aux_data *data)
{
    SCOPED(hash_map_deinit) struct hash_map last_by_buffer = {0}; // to the index plus one
    for (size_t i = 0; i < data->chunks.count; i++) {
        const struct aux_chunk *chunk = &data->chunks.items[i];
        uint32_t *number = hash_map_at(&last_by_buffer, chunk->buffer, 0);
        const struct aux_chunk *last = *number ? &data->chunks.items[*number - 1] : NULL;
        *number = (uint32_t)i + 1;
        if (last && chunk->position + CHUNK_ALIGNMENT <= last->position + last->size)
            return true;
    }
    return false;
}

struct error *trace_buffers_join(struct trace_buffers *buffers, const struct aux_data *data,
                                 overlap_finder *find_overlap)
{
    struct joiner joiner = {.buffers = buffers};
    TRY(temporary_file_open(&joiner.descriptor));
    vector_each (chunk, &data->chunks)
        vector_push(&joiner.chunks, chunk);
    vector_each (loss, &data->losses)
        vector_push(&joiner.losses, loss_in_buffer(*loss, data->chunks.items[0].cpu >= 0));
    vector_sort(&joiner.chunks, compare_chunks);
    vector_sort(&joiner.losses, compare_losses);
    struct error *error = join(&joiner, find_overlap);
    close(joiner.descriptor);
    vector_deinit(&joiner.chunks);
    vector_deinit(&joiner.losses);
    return error;
}

void trace_buffers_pass(struct trace_buffers *buffers, const struct trace_segment *segment,
                        uint64_t *done, uint64_t position)
{
    if (position <= *done || (position - *done < RELEASE_SIZE && position < segment->size))
        return;
    uint64_t from = *done - MIN_OF(*done, RELEASE_SIZE);
    mapped_file_release(&buffers->file, (size_t)(segment->offset + from),
                        (size_t)(position - from));
    buffers->done_size += position - *done;
    *done = position;
}

void trace_buffers_deinit(struct trace_buffers *buffers)
{
    vector_each (buffer, &buffers->all)
        vector_deinit(&buffer->segments);
    vector_deinit(&buffers->all);
    mapped_file_close(&buffers->file);
}

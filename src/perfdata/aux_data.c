#include "perfdata/aux_data.h"

#include "base/temporary_file.h"

#include <unistd.h>

void aux_data_read_settings(struct aux_data *data, struct cursor body)
{
    uint32_t kind = cursor_u32(&body);
    cursor_u32(&body);
    if (data->kind || (kind != AUX_INTEL_PT && kind != AUX_ARM_SPE))
        return;
    data->kind = kind;
    while (body.left >= sizeof(uint64_t))
        vector_push(&data->settings, cursor_u64(&body));
}

void aux_data_read_status(struct aux_data *data, struct cursor body, const struct record *identity)
{
    uint64_t position = cursor_u64(&body);
    position += cursor_u64(&body);
    uint64_t flags = cursor_u64(&body);
    if (flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL) && data->kind)
        vector_push(&data->losses, (struct aux_loss){identity->cpu, identity->tid, position});
    data->collision_count += !!(flags & PERF_AUX_FLAG_COLLISION);
}

bool aux_data_begin_chunk(struct aux_data *data, struct cursor body)
{
    struct aux_chunk chunk = {0};
    uint64_t size = cursor_u64(&body);
    chunk.position = cursor_u64(&body);
    chunk.reference = cursor_u64(&body);
    chunk.buffer = cursor_u32(&body);
    chunk.tid = (int32_t)cursor_u32(&body);
    chunk.cpu = (int32_t)cursor_u32(&body);
    if (!data->kind || !size || body.overran)
        return false;
    data->promised_size += size;
    vector_push(&data->chunks, chunk);
    return true;
}

struct error *aux_data_add_bytes(struct aux_data *data, const struct mapped_file *file,
                                 struct span bytes)
{
    struct aux_chunk *chunk = &data->chunks.items[data->chunks.count - 1];
    if (!chunk->size) {
        chunk->file = file ? file : &data->spool;
        chunk->file_offset =
            file ? (uint64_t)(bytes.bytes - file->content.bytes) : data->spool_size;
    }
    if (!file) {
        if (!data->spool_size)
            TRY(temporary_file_open(&data->spool_descriptor));
        data->spool_size += bytes.size;
        TRY(temporary_file_write(data->spool_descriptor, data->spool_size - bytes.size, bytes));
    }
    chunk->size += bytes.size;
    return NULL;
}

struct error *aux_data_finish(struct aux_data *data)
{
    if (!data->spool_size)
        return NULL;
    return mapped_file_adopt(&data->spool, data->spool_descriptor, "the copy of its trace");
}

void aux_data_deinit(struct aux_data *data)
{
    mapped_file_close(&data->spool);
    if (data->spool_size)
        close(data->spool_descriptor);
    vector_deinit(&data->settings);
    vector_deinit(&data->chunks);
    vector_deinit(&data->losses);
}

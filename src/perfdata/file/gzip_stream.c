#include "perfdata/file/gzip_stream.h"

#include "base/memory.h"

void gzip_stream_init(struct gzip_stream *stream)
{
    *stream = (struct gzip_stream){0};
    if (inflateInit2(&stream->zlib, MAX_WBITS + 16) != Z_OK) // 16 asks for gzip's wrapper
        memory_exhausted();
    inflateGetHeader(&stream->zlib, &stream->header);
}

struct error *gzip_stream_read(struct gzip_stream *stream, struct span *compressed, void *into,
                               unsigned capacity, size_t *size)
{
    *size = 0;
    // Some writers pad their output with zeros.
    while (stream->is_between_members && compressed->size && !*compressed->bytes)
        *compressed = (struct span){compressed->bytes + 1, compressed->size - 1};
    if (stream->is_between_members && !compressed->size)
        return NULL;
    z_stream *zlib = &stream->zlib;
    zlib->next_in = compressed->bytes;
    zlib->avail_in = (unsigned)compressed->size;
    zlib->next_out = into;
    zlib->avail_out = capacity;
    int status = inflate(zlib, Z_NO_FLUSH);
    *compressed = (struct span){zlib->next_in, zlib->avail_in};
    *size = capacity - zlib->avail_out;
    stream->is_between_members = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        memory_exhausted();
    if (status == Z_STREAM_END)
        inflateReset(zlib);
    return status == Z_DATA_ERROR ? error_new("its gzip data is damaged: %s", zlib->msg) : NULL;
}

void gzip_stream_deinit(struct gzip_stream *stream)
{
    inflateEnd(&stream->zlib);
}

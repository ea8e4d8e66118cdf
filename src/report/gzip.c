#include "report/gzip.h"

#include <libdeflate.h>

enum {
    LEVEL = 4
};

void gzip_append(struct buffer *out, const struct buffer *content)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
    if (!compressor)
        memory_exhausted();
    size_t room = libdeflate_gzip_compress_bound(compressor, content->size);
    char *end = buffer_room(out, room);
    out->size += libdeflate_gzip_compress(compressor, content->bytes, content->size, end, room);
    libdeflate_free_compressor(compressor);
}

void gzip_write(const struct buffer *content, FILE *out)
{
    SCOPED(buffer_deinit) struct buffer compressed = {0};
    gzip_append(&compressed, content);
    fwrite(compressed.bytes, 1, compressed.size, out);
}

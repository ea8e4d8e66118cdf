// The layouts are in PKWARE's APPNOTE.TXT.
#include "elf/zip.h"

#include "base/text.h"

#include <endian.h>

enum {
    END_RECORD_SIZE = 22,
    MAX_COMMENT_SIZE = UINT16_MAX,
    DIRECTORY_ENTRY_MAGIC = 0x02014b50,
    END_RECORD_MAGIC = 0x06054b50,
};

static struct cursor cursor_at(struct span archive, uint64_t offset)
{
    struct cursor cursor = cursor_over(archive, BYTE_ORDER != LITTLE_ENDIAN);
    cursor_take(&cursor, offset);
    return cursor;
}

static struct cursor find_directory(struct span archive)
{
    for (size_t back = END_RECORD_SIZE;
         back <= MIN_OF(archive.size, (size_t)END_RECORD_SIZE + MAX_COMMENT_SIZE); back++) {
        struct cursor end = cursor_at(archive, archive.size - back);
        if (cursor_u32(&end) != END_RECORD_MAGIC)
            continue;
        cursor_take(&end, 12); // disks, counts and the directory's size
        return cursor_at(archive, cursor_u32(&end));
    }
    return (struct cursor){0};
}

// The member's own header has its own extra field, which is where the padding goes.
static struct span content_after_header(struct span archive, uint64_t header, uint32_t size)
{
    struct cursor cursor = cursor_at(archive, header + 26);
    uint64_t name_size = cursor_u16(&cursor);
    cursor_take(&cursor, name_size + cursor_u16(&cursor));
    cursor = cursor_part(&cursor, size);
    return (struct span){cursor.next, cursor.left};
}

struct span zip_stored_member(struct span archive, const char *name, uint64_t offset)
{
    struct cursor entries = find_directory(archive);
    while (cursor_u32(&entries) == DIRECTORY_ENTRY_MAGIC) {
        cursor_take(&entries, 6); // versions and flags
        bool is_compressed = cursor_u16(&entries);
        cursor_take(&entries, 12); // the time, the checksum and the compressed size
        uint32_t size = cursor_u32(&entries);
        uint64_t name_size = cursor_u16(&entries), rest_size = cursor_u16(&entries);
        rest_size += cursor_u16(&entries);
        cursor_take(&entries, 8); // the disk and attributes
        uint32_t header = cursor_u32(&entries);
        const uint8_t *own_name = cursor_take(&entries, name_size);
        cursor_take(&entries, rest_size);
        if (is_compressed || entries.overran ||
            (name && (strlen(name) != name_size || memcmp(name, own_name, name_size) != 0)))
            continue;
        struct span content = content_after_header(archive, header, size);
        if (content.size && (name || offset - (uint64_t)(content.bytes - archive.bytes) < size))
            return content;
    }
    return (struct span){0};
}

bool path_is_zip_file(const char *path)
{
    return text_ends_with(path, ".apk") || text_ends_with(path, ".zip") ||
           text_ends_with(path, ".jar");
}

#include "elf/build_id.h"

#include "base/memory.h"

#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

struct build_id build_id_from_bytes(const void *bytes, uint64_t size)
{
    struct build_id id = {.size = (uint8_t)MIN_OF(size, (uint64_t)BUILD_ID_MAX_SIZE)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

struct build_id build_id_from_text(const char *hex)
{
    struct build_id id = {0};
    if (!hex || hex[strspn(hex, hex_digits)])
        return id;
    for (; hex[0] && hex[1] && id.size < BUILD_ID_MAX_SIZE; hex += 2) {
        char pair[] = {hex[0], hex[1], '\0'};
        id.bytes[id.size++] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return id;
}

const char *build_id_to_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
    char *next = text;
    for (size_t i = 0; i < id->size; i++) {
        *next++ = hex_digits[id->bytes[i] >> 4];
        *next++ = hex_digits[id->bytes[i] & 15];
    }
    *next = '\0';
    return id->size ? text : NULL;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX_SIZE) == 0;
}

// The GNU build id of a binary.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BUILD_ID_MAX_SIZE = 20, // perf cuts longer ids to this
    BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX_SIZE + 1,
};

// The bytes past `size` are zero. Size 0 means that there is none.
struct build_id {
    uint8_t size;
    uint8_t bytes[BUILD_ID_MAX_SIZE];
};

struct build_id build_id_from_bytes(const void *bytes, uint64_t size);
// None for NULL, or for anything but hex digits.
struct build_id build_id_from_text(const char *hex);
// Fills and returns `text`; NULL if there is no id.
const char *build_id_to_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
// Ignores the zeros with which old perf pads short ids. An absent id matches nothing.
bool build_id_matches(const struct build_id *a, const struct build_id *b);

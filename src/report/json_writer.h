// Builds JSON in a buffer. Every value is followed by a comma, which json_close takes back, so no
// caller has to know which value is its first. A NULL name is for an item of an array.
#pragma once

#include "base/text.h"

static inline void json_name(struct buffer *json, const char *name)
{
    if (name)
        buffer_printf(json, "\"%s\":", name);
}

// NULL gives null.
static inline void json_text(struct buffer *json, const char *name, const char *text)
{
    json_name(json, name);
    if (text)
        text_append_json(json, text, strlen(text));
    buffer_append_text(json, text ? "," : "null,");
}

static inline void json_integer(struct buffer *json, const char *name, int64_t number)
{
    json_name(json, name);
    buffer_append_integer(json, number);
    buffer_append_char(json, ',');
}

// `bracket` is [ or {, or " for text that needs no escapes.
static inline void json_open(struct buffer *json, const char *name, char bracket)
{
    json_name(json, name);
    buffer_append_char(json, bracket);
}

// `bracket` is ], } or ".
static inline void json_close(struct buffer *json, char bracket)
{
    json->size -= json->bytes[json->size - 1] == ',';
    buffer_append_char(json, bracket);
    buffer_append_char(json, ',');
}

// Closes the outermost object.
static inline void json_end(struct buffer *json)
{
    json_close(json, '}');
    json->size--;
}

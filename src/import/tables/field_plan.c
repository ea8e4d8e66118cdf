#include "import/tables/field_plan.h"

#include "base/text.h"

#include <stdio.h>

enum {
    MAX_FORMAT_SIZE = 64 << 10, // of its list of fields
};

enum placement {
    PLACED_IN_FIELD,
    PLACED_TO_THE_END,  // an array without a length
    PLACED_BY_OFFSET,   // __data_loc: the field holds a length and an offset
    PLACED_AFTER_FIELD, // __rel_loc: the same, but the offset counts from the field's end
};

enum shape {
    SHAPE_NUMBER,
    SHAPE_TEXT,
    SHAPE_ARRAY,
};

struct step {
    char *name;
    struct buffer key; // with the punctuation on both sides
    uint32_t offset, size, number_size;
    enum placement placement;
    enum shape shape;
    bool is_signed;
};

struct field_plan {
    VECTOR(struct step) steps;
};

static bool is_number_size(uint32_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

// A line such as "field:__data_loc char[] name; offset:8; size:4; signed:0;", taken apart.
struct field {
    char type[512], name[512];
    int64_t offset, size;
    int64_t length; // of an array, if it is a plain number; else 0
    bool is_array, is_signed;
};

static bool parse_field(const char *line, struct field *field)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    char offset[6], size[6], sign[2] = "0", *type = field->type; // old kernels give no sign
    if (sscanf(line, " field:%511[^;]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01]", type, offset,
               size, sign) < 3)
        return false;
    field->is_signed = *sign == '1';
    // The brackets follow the name, or the type if the array is dynamic.
    char *brackets = strchr(type, '['), *end = type + strlen(type);
    field->is_array = brackets;
    if (brackets && end[-1] == ']') {
        end[-1] = *brackets = '\0';
        text_to_integer(brackets + 1, 1, UINT16_MAX, &field->length);
        end = brackets;
    }
    while (end > type && strchr(word, end[-1]))
        end--;
    snprintf(field->name, sizeof field->name, "%s", end);
    *end = '\0';
    return *field->name && strspn(type, word) && strspn(end - 1, " *") &&
           text_to_integer(offset, 0, INT32_MAX, &field->offset) &&
           text_to_integer(size, 0, INT32_MAX, &field->size);
}

// 0 if it is unknown.
static uint32_t element_size(const struct field *field, uint32_t long_size)
{
    if (field->length)
        return (uint32_t)(field->size / field->length);
    const struct {
        const char *name;
        uint32_t size;
    } types[] = {{"*", long_size}, {"long long", 8}, {"long", long_size}, {"short", 2}, {"char", 1},
                 {"u8", 1},        {"s8", 1},        {"u16", 2},          {"s16", 2},   {"u32", 4},
                 {"s32", 4},       {"u64", 8},       {"s64", 8},          {" int[", 4}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strstr(field->type, types[i].name))
            return types[i].size;
    return 0;
}

static struct step step_for(const struct field *field, uint32_t long_size, bool is_first)
{
    struct step step = {.offset = (uint32_t)field->offset, .size = (uint32_t)field->size};
    const char *type = field->type;
    bool is_relative = text_starts_with(type, "__rel_loc");
    bool is_dynamic = is_relative || text_starts_with(type, "__data_loc");
    if (is_dynamic && step.size == sizeof(uint32_t))
        step.placement = is_relative ? PLACED_AFTER_FIELD : PLACED_BY_OFFSET;
    else if (!step.size)
        step.placement = PLACED_TO_THE_END;
    // Arrays of unsigned bytes are no text: the kernel keeps addresses in them.
    bool is_text =
        field->is_array && strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*');
    if (!field->is_array && !is_dynamic && is_number_size(step.size))
        step.shape = SHAPE_NUMBER;
    else if (is_text && (!is_dynamic || step.size == sizeof(uint32_t)))
        step.shape = SHAPE_TEXT;
    else
        step.shape = SHAPE_ARRAY;
    uint32_t size = step.shape == SHAPE_NUMBER ? step.size
                    : field->is_array          ? element_size(field, long_size)
                                               : 0;
    // What has no known element is given byte by byte.
    step.number_size = is_number_size(size) ? size : 1;
    step.is_signed = is_number_size(size) && field->is_signed &&
                     !(is_dynamic && (strstr(type, " u") || strstr(type, "__u")));
    step.name = xstrdup(field->name);
    buffer_append_text(&step.key, is_first ? "" : ",");
    text_append_json(&step.key, field->name, strlen(field->name));
    buffer_append_char(&step.key, ':');
    return step;
}

struct field_plan *field_plan_new(const struct trace_format *format)
{
    struct field_plan *plan = xcalloc(1, sizeof *plan);
    char *copy =
        xstrndup((const char *)format->text.bytes, MIN_OF(format->text.size, MAX_FORMAT_SIZE));
    char *rest = strstr(copy, "\nformat:\n");
    rest = rest ? rest + strlen("\nformat:\n") : NULL;
    int list_count = 0; // the common fields and the event's own each end with an empty line
    for (const char *line; list_count < 2 && (line = strsep(&rest, "\n")) && rest;) {
        struct field field = {0};
        if (*line && !parse_field(line, &field))
            break;
        if (*line && list_count == 1)
            vector_push(&plan->steps, step_for(&field, format->long_size, !plan->steps.count));
        list_count += !*line;
    }
    free(copy);
    if (list_count == 2)
        return plan;
    field_plan_free(plan);
    return NULL;
}

void field_plan_free(struct field_plan *plan)
{
    if (!plan)
        return;
    vector_each (step, &plan->steps) {
        free(step->name);
        buffer_deinit(&step->key);
    }
    vector_deinit(&plan->steps);
    free(plan);
}

// Like everywhere in the database, an unsigned 64-bit value keeps its bit pattern.
static int64_t read_number(struct cursor *value, const struct step *step)
{
    switch (step->number_size) {
    case 1:
        return step->is_signed ? (int64_t)(int8_t)cursor_u8(value) : cursor_u8(value);
    case 2:
        return step->is_signed ? (int64_t)(int16_t)cursor_u16(value) : cursor_u16(value);
    case 4:
        return step->is_signed ? (int64_t)(int32_t)cursor_u32(value) : cursor_u32(value);
    default:
        return (int64_t)cursor_u64(value);
    }
}

static inline struct cursor find_value(const struct step *step, struct cursor raw)
{
    struct cursor field = raw;
    cursor_take(&field, step->offset);
    if (step->placement == PLACED_IN_FIELD)
        return cursor_part(&field, step->size);
    if (step->placement == PLACED_TO_THE_END)
        return field;
    uint32_t place = cursor_u32(&field);
    struct cursor from = step->placement == PLACED_AFTER_FIELD || field.overran ? field : raw;
    cursor_take(&from, place & 0xffff);
    return cursor_part(&from, place >> 16);
}

static void append_array(struct buffer *json, struct cursor value, const struct step *step)
{
    buffer_append_char(json, '[');
    while (value.left >= step->number_size) {
        buffer_append_integer(json, read_number(&value, step));
        if (value.left >= step->number_size)
            buffer_append_char(json, ',');
    }
    buffer_append_char(json, ']');
}

bool field_plan_run(const struct field_plan *plan, struct cursor raw, struct buffer *json)
{
    bool is_whole = true;
    // Fields do not overlap, so a format that claims otherwise cannot multiply the data.
    size_t budget = raw.left;
    buffer_append_char(json, '{');
    vector_each (step, &plan->steps) {
        buffer_append(json, step->key.bytes, step->key.size);
        struct cursor value = find_value(step, raw);
        if (UNLIKELY(value.overran || value.left > budget)) {
            buffer_append_text(json, "null");
            is_whole = false;
            continue;
        }
        budget -= value.left;
        if (step->shape == SHAPE_NUMBER)
            buffer_append_integer(json, read_number(&value, step));
        else if (step->shape == SHAPE_TEXT)
            text_append_json(json, (const char *)value.next,
                             strnlen((const char *)value.next, value.left));
        else
            append_array(json, value, step);
    }
    buffer_append_char(json, '}');
    return is_whole;
}

const struct step *field_plan_find(const struct field_plan *plan, const char *name)
{
    vector_each (step, &plan->steps)
        if (strcmp(step->name, name) == 0)
            return step;
    return NULL;
}

bool field_read_number(const struct step *field, const struct cursor *raw, int64_t *number)
{
    struct cursor value = find_value(field, *raw);
    *number = read_number(&value, field);
    return field->shape == SHAPE_NUMBER && !value.overran;
}

struct span field_read_text(const struct step *field, struct cursor raw)
{
    struct cursor value = find_value(field, raw);
    return (struct span){value.next, value.next && !value.overran
                                         ? strnlen((const char *)value.next, value.left)
                                         : 0};
}

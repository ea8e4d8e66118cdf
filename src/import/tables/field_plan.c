#include "import/tables/field_plan.h"

#include "base/text.h"

#include <event-parse.h>
#include <pthread.h>
#include <regex.h>

enum {
    MAX_FORMAT_SIZE = 64 << 10, // of its list of fields
    MAX_LINE_LENGTH = 512,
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

// libtraceevent takes arrays of u8 for text too, but the kernel keeps addresses in those.
static bool is_text(const struct tep_format_field *field)
{
    return field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
           !strstr(field->type, "unsigned") && !strchr(field->type, '*');
}

static struct step step_for(const struct tep_format_field *field, bool is_first)
{
    struct step step = {.offset = (uint32_t)field->offset, .size = (uint32_t)field->size};
    bool is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
    if (is_dynamic && step.size == sizeof(uint32_t))
        step.placement =
            field->flags & TEP_FIELD_IS_RELATIVE ? PLACED_AFTER_FIELD : PLACED_BY_OFFSET;
    else if (!step.size)
        step.placement = PLACED_TO_THE_END;
    bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
    if (!is_array && !is_dynamic && is_number_size(step.size))
        step.shape = SHAPE_NUMBER;
    else if (is_text(field) && (!is_dynamic || step.size == sizeof(uint32_t)))
        step.shape = SHAPE_TEXT;
    else
        step.shape = SHAPE_ARRAY;
    // What has no known element is given byte by byte.
    bool has_elements =
        step.shape == SHAPE_NUMBER || (is_array && is_number_size(field->elementsize));
    step.number_size = step.shape == SHAPE_NUMBER ? step.size
                       : has_elements             ? field->elementsize
                                                  : 1;
    step.is_signed = has_elements && field->flags & TEP_FIELD_IS_SIGNED &&
                     !(is_dynamic && (strstr(field->type, " u") || strstr(field->type, "__u")));
    buffer_append_text(&step.key, is_first ? "" : ",");
    text_append_json(&step.key, field->name, strlen(field->name));
    buffer_append_char(&step.key, ':');
    return step;
}

#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define TYPE_WORD "(" WORD "|__attribute__\\(\\(" WORD "(\\(\"[a-z]*\"\\))?\\)\\))"
#define BRACKETS "\\[[A-Za-z0-9_ ()*+/<-]*]"

static const char field_line[] = "^\tfield:" WORD "(([ *]+" TYPE_WORD ")*[ *]+" WORD "(" BRACKETS
                                 ")?|( " WORD ")+(" BRACKETS ")+ " WORD ");"
                                 "\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};(\tsigned:[01];)?$";

// libtraceevent trusts its input, so it gets only the lines of fields, and only well-formed ones.
// The print format is not needed, and holds expressions that the library would evaluate.
static bool copy_field_list(const struct trace_format *format, struct buffer *text)
{
    regex_t pattern;
    if (regcomp(&pattern, field_line, REG_EXTENDED | REG_NOSUB) != 0)
        memory_exhausted();
    char *copy =
        xstrndup((const char *)format->text.bytes, MIN_OF(format->text.size, MAX_FORMAT_SIZE));
    char *rest = strstr(copy, "\nformat:\n");
    buffer_append_text(text, "name: event\nID: 1\nformat:\n");
    rest = rest ? rest + strlen("\nformat:\n") : NULL;
    int list_count = 0; // the common fields and the event's own each end with an empty line
    for (const char *line; list_count < 2 && (line = strsep(&rest, "\n")) && rest;) {
        if (*line && (strlen(line) > MAX_LINE_LENGTH || regexec(&pattern, line, 0, NULL, 0) != 0))
            break;
        list_count += !*line;
        buffer_printf(text, "%s\n", line);
    }
    buffer_append_text(text, "print fmt: \"\"\n");
    free(copy);
    regfree(&pattern);
    return list_count == 2;
}

struct field_plan *field_plan_new(const struct trace_format *format)
{
    static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER; // its state is global
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!copy_field_list(format, &text))
        return NULL;
    pthread_mutex_lock(&parser_lock);
    tep_set_loglevel(TEP_LOG_NONE);
    struct tep_handle *parser = tep_alloc();
    if (!parser)
        memory_exhausted();
    tep_set_long_size(parser, format->long_size);
    struct tep_event *event = NULL;
    struct field_plan *plan = NULL;
    if (tep_parse_format(parser, &event, buffer_text(&text), text.size, "recorded") == 0 && event) {
        plan = xcalloc(1, sizeof *plan);
        for (const struct tep_format_field *field = event->format.fields; field;
             field = field->next)
            vector_push(&plan->steps, step_for(field, !plan->steps.count));
    }
    tep_free(parser);
    pthread_mutex_unlock(&parser_lock);
    return plan;
}

void field_plan_free(struct field_plan *plan)
{
    if (!plan)
        return;
    vector_each (step, &plan->steps)
        buffer_deinit(&step->key);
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

static struct cursor find_value(const struct step *step, struct cursor raw)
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

#include "symbolize/jit/jit_name.h"

static void append_range(struct buffer *out, struct text_range text)
{
    if (text.next)
        buffer_append(out, text.next, text_range_length(text));
}

static void append_java_class(struct buffer *out, struct text_range path)
{
    for (const char *at = path.next; at < path.end; at++)
        buffer_append(out, *at == '/' ? "." : at, 1);
}

bool jit_name_append_nameless(struct buffer *out, const struct jit_name *name, size_t file_length)
{
    struct text_range file = name->file;
    if (file_length)
        file.next = file.end - file_length;
    // Every Python file has its own <module> and <lambda>.
    if (name->runtime == RUNTIME_PYTHON && *name->function.next == '<') {
        append_range(out, name->function);
        buffer_append_text(out, " (");
        append_range(out, file);
    } else if (name->runtime == RUNTIME_V8 && !text_range_length(name->function)) {
        buffer_append_text(out, name->position.next ? "(anonymous " : "(anonymous");
        append_range(out, file);
        buffer_append_text(out, name->position.next ? ":" : "");
        append_range(out, name->position);
    } else {
        return false;
    }
    buffer_append_char(out, ')');
    return true;
}

void jit_name_append(struct buffer *out, const struct jit_name *name)
{
    size_t length = text_range_length(name->file);
    const char *slash = length ? memrchr(name->file.next, '/', length) : NULL;
    if (jit_name_append_nameless(out, name, slash ? (size_t)(name->file.end - slash - 1) : length))
        return;
    if (text_range_length(name->type)) {
        append_java_class(out, name->type);
        buffer_append_char(out, '.');
    }
    append_range(out, name->function);
}

// Takes one type off a descriptor, as section 4.3 of the JVM's specification defines it.
static void append_java_type(struct buffer *out, struct text_range *rest)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = 0;
    for (; rest->next < rest->end && *rest->next == '['; rest->next++)
        dimensions++;
    const char *letter = rest->next < rest->end ? strchr(letters, *rest->next++) : NULL;
    if (letter) {
        buffer_append_text(out, primitives[letter - letters]);
    } else {
        const char *semicolon = memchr(rest->next, ';', text_range_length(*rest));
        append_java_class(out, (struct text_range){rest->next, semicolon ? semicolon : rest->end});
        rest->next = semicolon ? semicolon + 1 : rest->end;
    }
    while (dimensions--)
        buffer_append_text(out, "[]");
}

void jit_name_append_parameters(struct buffer *out, const struct jit_name *name)
{
    if (name->runtime != RUNTIME_JVMTI || !text_range_length(name->parameters)) {
        append_range(out, name->parameters);
        return;
    }
    buffer_append_char(out, '(');
    for (struct text_range rest = {name->parameters.next + 1, name->parameters.end - 1};
         rest.next < rest.end;) {
        append_java_type(out, &rest);
        buffer_append_text(out, rest.next < rest.end ? ", " : "");
    }
    buffer_append_char(out, ')');
}

bool jit_name_is_baseline(const struct jit_name *name)
{
    return text_range_length(name->tier) && *name->tier.next == '^';
}

bool jit_name_is_optimized(const struct jit_name *name)
{
    return text_range_length(name->tier) && *name->tier.next != '~' && *name->tier.next != '^';
}

bool jit_name_is_from_maglev(const struct jit_name *name)
{
    size_t length = text_range_length(name->tier);
    return length && memchr(name->tier.next, '+', length);
}

static bool parts_are_equal(struct text_range a, struct text_range b)
{
    size_t length = text_range_length(a);
    return length == text_range_length(b) && (!length || memcmp(a.next, b.next, length) == 0);
}

bool jit_symbols_are_one_function(const char *a, const char *b)
{
    struct jit_name x = jit_name_parse(a), y = jit_name_parse(b);
    return parts_are_equal(x.type, y.type) && parts_are_equal(x.function, y.function) &&
           parts_are_equal(x.parameters, y.parameters) && parts_are_equal(x.file, y.file) &&
           parts_are_equal(x.position, y.position) && parts_are_equal(x.serial, y.serial);
}

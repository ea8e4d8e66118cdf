#include "symbolize/jit/jit_name.h"

#include "base/text.h"

#include <ctype.h>

// KIND:TIER FUNCTION SCRIPT:LINE:COLUMN, such as "JS:*fib /app/main.js:1:13".
struct v8_symbol {
    struct text_range tier, function, script; // the position follows the script
};

static void append_range(struct buffer *out, const char *start, const char *end)
{
    buffer_append(out, start, (size_t)(end - start));
}

// The start of the last part of a path that ends at `end`.
static const char *file_name_start(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    return slash ? slash + 1 : path;
}

static const char *after_v8_kind(const char *symbol)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(symbol, kinds[i]))
            return symbol + strlen(kinds[i]);
    return NULL;
}

// `end` moved back over a colon and digits, if they are there.
static const char *before_number(const char *start, const char *end)
{
    const char *digits = end;
    while (digits > start && isdigit((uint8_t)digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == ':' ? digits - 1 : end;
}

static bool parse_v8(const char *symbol, struct v8_symbol *parts)
{
    const char *tier = after_v8_kind(symbol);
    if (!tier)
        return false;
    // A leading o marks on-stack replacement, and a trailing ' code made for one closure.
    const char *name = tier + (tier[0] == 'o' && (tier[1] == '*' || tier[1] == '+'));
    if (*name && strchr("~^+*", *name))
        name += 1 + (name[1] == '\'');
    const char *end = name + strlen(name);
    const char *position = before_number(name, before_number(name, end));
    // Both a function's name ("get size") and a path may hold spaces.
    const char *space = strstr(name, " /");
    space = space ? space : strrchr(name, ' ');
    *parts = (struct v8_symbol){{tier, name}, {name, end}, {end, end}};
    if (space && space < position && position < end) {
        parts->function.end = space;
        parts->script = (struct text_range){space + 1, position};
    }
    return true;
}

static bool append_v8(struct buffer *out, const char *symbol)
{
    static const char *const wasm_tiers[] = {"-liftoff", "-turbofan"};
    struct v8_symbol parts;
    if (!parse_v8(symbol, &parts))
        return false;
    if (parts.function.next == parts.function.end) {
        // Only its place tells one anonymous function from another.
        const char *place = file_name_start(parts.script.next, parts.script.end);
        buffer_printf(out, "(anonymous%s%s)", *place ? " " : "", place);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(wasm_tiers); i++)
        if (!*parts.function.end && text_ends_with(parts.function.next, wasm_tiers[i]))
            parts.function.end -= strlen(wasm_tiers[i]);
    append_range(out, parts.function.next, parts.function.end);
    return true;
}

// In "py::QUALIFIED_NAME:FILE", the colon before the file.
static const char *python_separator(const char *symbol)
{
    return text_starts_with(symbol, "py::") ? strchr(symbol + strlen("py::"), ':') : NULL;
}

static bool append_python(struct buffer *out, const char *symbol)
{
    const char *separator = python_separator(symbol);
    if (!separator)
        return false;
    const char *name = symbol + strlen("py::");
    append_range(out, name, separator);
    // Every file has its own <module> and <lambda>.
    if (*name == '<')
        buffer_printf(out, " (%s)", path_last_part(separator + 1));
    return true;
}

// A hidden class, such as a lambda's, ends in its address, which differs from run to run.
static void append_java_path(struct buffer *out, const char *next, const char *end)
{
    const ptrdiff_t address_length = sizeof "/0x0000000800c01000" - 1;
    while (next < end) {
        bool is_separator = *next == '/' || *next == '.';
        if (is_separator && end - next >= address_length && text_starts_with(next + 1, "0x") &&
            strspn(next + 3, "0123456789abcdef") == 16) {
            next += address_length;
            continue;
        }
        buffer_append(out, is_separator ? "." : next, 1);
        next++;
    }
}

// "long pkg.Main.fib(int)", from HotSpot's own perf map.
static bool append_hotspot(struct buffer *out, const char *symbol)
{
    const char *space = strchr(symbol, ' ');
    if (!space || space != symbol + strcspn(symbol, " :(<") || !text_ends_with(symbol, ")"))
        return false;
    const char *name = space + 1, *end = name + strcspn(name, " :(");
    if (*end != '(' || !memchr(name, '.', (size_t)(end - name)))
        return false;
    append_java_path(out, name, end);
    return true;
}

// "Lpkg/Main;fib(I)J" from perf's JVMTI agent, or "Lpkg/Main;::fib" from perf-map-agent.
static bool append_jvmti(struct buffer *out, const char *symbol)
{
    const char *semicolon = symbol + strcspn(symbol, "; (");
    if (symbol[0] != 'L' || *semicolon != ';')
        return false;
    const char *method = semicolon + 1 + strspn(semicolon + 1, ":");
    append_java_path(out, symbol + 1, semicolon);
    buffer_append_char(out, '.');
    append_range(out, method, method + strcspn(method, "("));
    return true;
}

// "instance void [Assembly] Space.Type::Method(int32)[QuickJitted]".
static bool append_dotnet(struct buffer *out, const char *symbol)
{
    const char *scope = strstr(symbol, "::"), *tier = strrchr(symbol, '[');
    if (!scope || !tier || tier < scope || tier[-1] != ')' || !text_ends_with(tier, "]"))
        return false;
    const char *type = scope;
    while (type > symbol && type[-1] != ' ')
        type--;
    const char *parameters = strchr(scope, '(');
    append_range(out, type, parameters ? parameters : tier);
    return true;
}

bool jit_name_append(struct buffer *out, const char *symbol)
{
    return append_v8(out, symbol) || append_python(out, symbol) || append_hotspot(out, symbol) ||
           append_jvmti(out, symbol) || append_dotnet(out, symbol);
}

struct text_range jit_name_file(const char *symbol)
{
    struct v8_symbol parts;
    if (parse_v8(symbol, &parts))
        return parts.script;
    const char *separator = python_separator(symbol), *end = symbol + strlen(symbol);
    return (struct text_range){separator ? separator + 1 : end, end};
}

bool jit_name_is_optimized(const char *symbol)
{
    struct v8_symbol parts;
    return parse_v8(symbol, &parts) && parts.tier.next < parts.tier.end &&
           *parts.tier.next != '~' && *parts.tier.next != '^';
}

// One function for each runtime's form. Names and paths may hold any character, so each part is
// found from the side on which the form leaves no doubt.
#include "base/text.h"
#include "symbolize/jit/jit_name.h"

#include <ctype.h>

static const char *after_prefix(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

// `end` moved back over a separator and digits, if they are there.
static const char *before_number(const char *start, const char *end, char separator)
{
    const char *digits = end;
    while (digits > start && isdigit((uint8_t)digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == separator ? digits - 1 : end;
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

// The space before the script. A path may hold spaces, and a name even " /", as in "GET /users".
// But a folder's name does not end in a space, and a URL has none.
static const char *v8_separator(const char *name, const char *end)
{
    const char *last = memrchr(name, ' ', (size_t)(end - name));
    const char *colon = last ? memchr(last, ':', (size_t)(end - last)) : NULL;
    if (!last || (colon && (text_starts_with(colon, "://") || text_starts_with(last, " node:"))))
        return last;
    for (const char *space = last; space; space = memrchr(name, ' ', (size_t)(space - name)))
        if (space[1] == '/')
            return space;
    return last;
}

// KIND:TIER FUNCTION SCRIPT:LINE:COLUMN, such as "JS:*fib /app/main.js:1:13".
static bool parse_v8(const char *symbol, const char *end, struct jit_name *parts)
{
    static const char *const wasm_tiers[] = {"-liftoff", "-turbofan"};
    const char *tier = after_v8_kind(symbol);
    if (!tier)
        return false;
    // A leading o marks on-stack replacement, and a trailing ' code made for one closure.
    const char *name = tier + (tier[0] == 'o' && (tier[1] == '*' || tier[1] == '+'));
    if (*name && strchr("~^+*", *name))
        name += 1 + (name[1] == '\'');
    *parts = (struct jit_name){RUNTIME_V8, .tier = {tier, name}, .function = {name, end}};
    const char *position = before_number(name, before_number(name, end, ':'), ':');
    const char *space = position < end ? v8_separator(name, position) : NULL;
    if (space) {
        parts->function.end = space;
        parts->file = (struct text_range){space + 1, position};
        parts->position = (struct text_range){position + 1, end};
    }
    for (size_t i = 0; i < COUNT_OF(wasm_tiers) && !space; i++)
        if (text_ends_with(name, wasm_tiers[i]))
            parts->function.end -= strlen(wasm_tiers[i]);
    return true;
}

// "py::QUALIFIED_NAME:FILE". Generated code may have a colon in its name.
static bool parse_python(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *name = after_prefix(symbol, "py::"), *first = name ? strchr(name, ':') : NULL;
    if (!first)
        return false;
    const char *colon = first;
    while (colon && colon[1] != '/' && colon[1] != '<')
        colon = strchr(colon + 1, ':');
    colon = colon ? colon : first;
    *parts = (struct jit_name){RUNTIME_PYTHON, .function = {name, colon}, .file = {colon + 1, end}};
    return true;
}

// "[JIT] METHOD@FILE:LINE", from YJIT. The unary operators are called +@ and -@.
static bool parse_ruby(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *name = after_prefix(symbol, "[JIT] "), *at = name ? strchr(name, '@') : NULL;
    const char *line = at ? before_number(at, end, ':') : end;
    if (line == end)
        return false;
    at += at[1] == '@';
    *parts = (struct jit_name){RUNTIME_RUBY, .function = {name, at}, .file = {at + 1, line},
                               .position = {line + 1, end}};
    return true;
}

// "JIT$FUNCTION", or "TRACE-NUMBER$FUNCTION$LINE" for a trace that starts in it. Stubs have "$$".
static bool parse_php(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *name = after_prefix(symbol, "JIT$"), *trace = after_prefix(symbol, "TRACE-");
    if (trace && trace[strspn(trace, "0123456789-")] == '$') {
        name = strchr(trace, '$') + 1;
        end = before_number(name, end, '$');
    }
    *parts = (struct jit_name){RUNTIME_PHP, .function = {name, end}};
    return name && *name != '$';
}

// "julia_FUNCTION_NUMBER", with other prefixes for the other calling conventions. The wrappers
// that convert between those keep their prefix.
static bool parse_julia(const char *symbol, const char *end, struct jit_name *parts)
{
    static const char *const prefixes[] = {"julia_", "japi1_", "japi3_"};
    const char *name = text_starts_with(symbol, "jfptr_") ? symbol : NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes) && !name; i++)
        name = after_prefix(symbol, prefixes[i]);
    const char *number = name ? before_number(name, end, '_') : end;
    *parts = (struct jit_name){RUNTIME_JULIA, .function = {name, number}, .serial = {number, end}};
    return number < end;
}

// "$MODULE:FUNCTION/ARITY" in a perf map, and without the dollar sign in a jitdump. The code in
// front of a function's entry point is listed with a suffix.
static bool parse_erlang(const char *symbol, const char *end, struct jit_name *parts)
{
    static const char prologue[] = "-CodeInfoPrologue";
    end -= text_ends_with(symbol, prologue) ? strlen(prologue) : 0;
    *parts = (struct jit_name){RUNTIME_ERLANG, .function = {symbol + (*symbol == '$'), end}};
    return strchr(symbol, ':') && before_number(symbol, end, '/') < end;
}

// A hidden class, such as a lambda's, ends in its address.
static void take_class_address(struct jit_name *parts)
{
    const size_t length = sizeof "/0x0000000800c01000" - 1;
    if (text_range_length(parts->type) <= length)
        return;
    const char *address = parts->type.end - length;
    if (strchr("/.", *address) && text_starts_with(address + 1, "0x") &&
        strspn(address + 3, "0123456789abcdef") == 16) {
        parts->serial = (struct text_range){address, parts->type.end};
        parts->type.end = address;
    }
}

// "long pkg.Main.fib(int)", from HotSpot's own perf map. Kotlin allows spaces and parentheses in
// a method's name, but no dot.
static bool parse_hotspot(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *space = symbol + strcspn(symbol, " :(<"), *open = strrchr(symbol, '(');
    if (*space != ' ' || !open || end[-1] != ')')
        return false;
    const char *dot = memrchr(space, '.', (size_t)(open - space));
    if (!dot || space + 1 + strcspn(space + 1, " :(") < dot)
        return false;
    *parts = (struct jit_name){RUNTIME_HOTSPOT, .type = {space + 1, dot},
                               .function = {dot + 1, open}, .parameters = {open, end}};
    take_class_address(parts);
    return true;
}

// "Lpkg/Main;fib(I)J" from perf's JVMTI agent, or "Lpkg/Main;::fib" from perf-map-agent.
static bool parse_jvmti(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *semicolon = symbol + strcspn(symbol, "; (");
    if (symbol[0] != 'L' || *semicolon != ';')
        return false;
    const char *method = semicolon + 1 + strspn(semicolon + 1, ":");
    const char *open = strrchr(method, '('), *close = open ? strchr(open, ')') : NULL;
    *parts = (struct jit_name){RUNTIME_JVMTI, .type = {symbol + 1, semicolon},
                               .function = {method, close ? open : end}};
    if (close)
        parts->parameters = (struct text_range){open, close + 1};
    take_class_address(parts);
    return true;
}

// The bracket that `close` closes, or NULL.
static const char *opening_of(const char *start, const char *close, char bracket)
{
    size_t depth = 0;
    for (const char *at = close; at > start; at--) {
        depth += *at == *close;
        if (*at == bracket && !--depth)
            return at;
    }
    return NULL;
}

// "instance void [Assembly] Space.Type::Method(int32)[QuickJitted]". The tier can be turned off.
static bool parse_dotnet(const char *symbol, const char *end, struct jit_name *parts)
{
    const char *scope = strstr(symbol, "::");
    const char *tier = scope && end[-1] == ']' ? strrchr(symbol, '[') : end;
    if (!scope || !tier || tier < scope || tier[-1] != ')')
        return false;
    const char *open = opening_of(scope, tier - 1, '('), *type = NULL;
    for (const char *at = symbol; (at = strstr(at, " [")) && at < scope && !type; at++) {
        const char *close = at + 2 + strcspn(at + 2, "[]");
        type = text_starts_with(close, "] ") && close < scope ? close + 2 : NULL;
    }
    *parts =
        (struct jit_name){RUNTIME_DOTNET, .function = {type, open}, .parameters = {open, tier}};
    return type && open;
}

struct jit_name jit_name_parse(const char *symbol)
{
    static bool (*const parsers[])(const char *, const char *, struct jit_name *) = {
        parse_v8,     parse_python,  parse_ruby,  parse_php,    parse_julia,
        parse_erlang, parse_hotspot, parse_jvmti, parse_dotnet,
    };
    const char *end = symbol + strlen(symbol);
    struct jit_name parts;
    for (size_t i = 0; i < COUNT_OF(parsers); i++)
        if (parsers[i](symbol, end, &parts) &&
            (text_range_length(parts.function) || parts.runtime == RUNTIME_V8))
            return parts;
    return (struct jit_name){RUNTIME_UNKNOWN, .function = {symbol, end}};
}

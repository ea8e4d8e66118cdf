#include "symbolize/function_name.h"

#include "base/text.h"

#include <ctype.h>
#include <setjmp.h>

// libiberty.h would declare functions that base/memory.h has too; demangle.h needs none of it.
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

enum {
    MAX_MANGLED_LENGTH = 16 << 10,   // the demangler's stack grows with it
    MAX_DEMANGLED_LENGTH = 64 << 10, // a short symbol can stand for an enormous name
};

static const char plt_mark[] = "@plt";

// Without the ending of a PLT entry, which mold spells in its own way.
static size_t length_before_plt_mark(const char *symbol)
{
    static const char *const marks[] = {plt_mark, "$plt", "$pltgot"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_ends_with(symbol, marks[i]))
            return strlen(symbol) - strlen(marks[i]);
    return strlen(symbol);
}

// What gcc, LLVM and Go append to a copy or part of a function, with or without a number.
static const char *const clone_suffixes[] = {
    ".part",  ".isra",   ".constprop",   ".cold",   ".lto_priv", ".llvm", ".localalias",
    ".clone", ".__uniq", ".specialized", ".__part", ".argprom",  ".abi0",
};

static size_t without_clone_suffix(const char *symbol, size_t length)
{
    size_t end = length;
    while (end && isdigit((unsigned char)symbol[end - 1]))
        end--;
    end = end && end < length && symbol[end - 1] == '.' ? end - 1 : length;
    const char *dot = memrchr(symbol, '.', end);
    if (!dot || dot == symbol)
        return length;
    size_t suffix_length = end - (size_t)(dot - symbol);
    for (size_t i = 0; i < COUNT_OF(clone_suffixes); i++)
        if (strlen(clone_suffixes[i]) == suffix_length &&
            memcmp(dot, clone_suffixes[i], suffix_length) == 0)
            return (size_t)(dot - symbol);
    return length;
}

// Most symbols have no version, suffix or mark, and every symbol of a binary may come here.
static size_t plain_length(const char *symbol)
{
    return strcspn(symbol, "@$.");
}

static size_t bare_length(const char *symbol)
{
    if (!symbol[plain_length(symbol)])
        return strlen(symbol);
    size_t length = symbol[0] ? 1 + strcspn(symbol + 1, "@") : 0;
    length = MIN_OF(length, length_before_plt_mark(symbol));
    for (size_t shorter; (shorter = without_clone_suffix(symbol, length)) < length;)
        length = shorter;
    return length;
}

size_t symbol_base_length(const char *symbol)
{
    size_t length = plain_length(symbol);
    if (!symbol[length])
        return length;
    return symbol[length_before_plt_mark(symbol)] ? strlen(symbol) : bare_length(symbol);
}

bool symbol_is_mangled(const char *symbol)
{
    if (symbol[0] != '_')
        return false;
    return symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((unsigned char)symbol[2])) ||
           (symbol[1] == 'D' && isdigit((unsigned char)symbol[2]));
}

bool symbol_is_rust(const char *symbol)
{
    static const size_t hash_length = sizeof "17h0123456789abcdefE" - 1;
    size_t length = bare_length(symbol);
    return symbol_is_mangled(symbol) &&
           (symbol[1] == 'R' || (length > hash_length && symbol[length - 1] == 'E' &&
                                 text_starts_with(symbol + length - hash_length, "17h")));
}

bool symbol_mentions_internal(const char *symbol)
{
    for (const char *mark = symbol; *mark && (mark = strchr(mark + 1, 'L'));)
        if (isdigit((unsigned char)mark[1]))
            return true;
    return strstr(symbol, "_GLOBAL__N") || strstr(symbol, "$_"); // the latter is clang's lambda
}

struct demangling {
    struct buffer *out;
    size_t start;
    jmp_buf too_long;
};

static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (demangling->out->size - demangling->start + length > MAX_DEMANGLED_LENGTH)
        longjmp(demangling->too_long, 1);
    buffer_append(demangling->out, piece, length);
}

// Rust comes first, because its older symbols are valid C++ ones that end in a hash.
static bool demangle_rust_or_cpp(struct buffer *out, const char *symbol, int cpp_options)
{
    struct demangling demangling = {.out = out, .start = out->size};
    if (setjmp(demangling.too_long))
        return false;
    if (rust_demangle_callback(symbol, 0, append_piece, &demangling))
        return true;
    out->size = demangling.start;
    // By default it refuses symbols over 1,024 bytes, which templates often exceed.
    return cplus_demangle_v3_callback(symbol, cpp_options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append_piece, &demangling);
}

// The D demangler always gives the parameters, and after them perhaps " const" or the like.
static size_t length_before_parameters(const char *name)
{
    const char *last = strrchr(name, ')');
    if (!last || strchr(last, '.'))
        return strlen(name);
    size_t at = (size_t)(last - name);
    for (int depth = 1; at && depth;) {
        at--;
        depth += (name[at] == ')') - (name[at] == '(');
    }
    return at ? at : strlen(name);
}

static bool demangle_d(struct buffer *out, const char *symbol, bool has_parameters)
{
    char *name = dlang_demangle(symbol, 0);
    if (!name)
        return false;
    buffer_append(out, name, has_parameters ? strlen(name) : length_before_parameters(name));
    free(name);
    return true;
}

// Such as camlStdlib__List__map_236, or since OCaml 5.1 camlStdlib__List.map_236.
static bool is_ocaml(const char *symbol)
{
    return text_starts_with(symbol, "caml") && isupper((unsigned char)symbol[4]) &&
           (strstr(symbol, "__") || strpbrk(symbol, ".$")) &&
           !symbol[length_before_plt_mark(symbol)];
}

size_t symbol_stem_length(const char *symbol)
{
    if (!is_ocaml(symbol))
        return symbol_base_length(symbol);
    const char *number = strrchr(symbol, '_');
    bool is_numbered = number && number[1] && !number[1 + strspn(number + 1, "0123456789")];
    return is_numbered ? (size_t)(number - symbol) : strlen(symbol);
}

// A character that no symbol may have is written as $ and two hexadecimal digits.
static void demangle_ocaml(struct buffer *out, const char *symbol)
{
    const char *end = symbol + symbol_stem_length(symbol);
    for (const char *at = symbol + strlen("caml"); at < end; at++) {
        if (at[0] == '_' && at[1] == '_' && at + 1 < end) {
            buffer_append_char(out, '.');
            at++;
        } else if (at[0] == '$' && strspn(at + 1, "0123456789abcdef") >= 2 && at[1] != '0') {
            buffer_append_char(out, (char)strtol((char[]){at[1], at[2], 0}, NULL, 16));
            at += 2;
        } else {
            buffer_append_char(out, *at);
        }
    }
}

static void append_name(struct buffer *out, const char *symbol, int cpp_options)
{
    if (is_ocaml(symbol)) {
        demangle_ocaml(out, symbol);
        return;
    }
    size_t length = bare_length(symbol), start = out->size;
    bool is_demangled = false;
    if ((symbol_is_mangled(symbol) || !strcmp(symbol, "_Dmain")) && length <= MAX_MANGLED_LENGTH) {
        char *bare = xstrndup(symbol, length);
        is_demangled = bare[1] == 'D' ? demangle_d(out, bare, cpp_options & DMGL_PARAMS)
                                      : demangle_rust_or_cpp(out, bare, cpp_options);
        free(bare);
    }
    if (!is_demangled) {
        out->size = start;
        buffer_append(out, symbol, length);
    }
    if (symbol[length_before_plt_mark(symbol)])
        buffer_append_text(out, plt_mark);
}

void function_name_append(struct buffer *out, const char *symbol)
{
    append_name(out, symbol, 0);
}

void function_signature_append(struct buffer *out, const char *symbol)
{
    append_name(out, symbol, DMGL_PARAMS | DMGL_RET_DROP);
}

bool constructor_symbol_append(struct buffer *out, const char *linkage_name)
{
    size_t start = out->size, length = strlen(linkage_name);
    // The same two characters can be part of an identifier, so the demangler has the last word.
    for (size_t at = 1; at < length && length <= MAX_MANGLED_LENGTH; at++) {
        char kind = linkage_name[at - 1];
        if (linkage_name[at] != '4' || (kind != 'C' && kind != 'D'))
            continue;
        buffer_append(out, linkage_name, length);
        char *symbol = buffer_text(out) + start;
        symbol[at] = '2';
        if (kind == 'C' ? is_gnu_v3_mangled_ctor(linkage_name) == gnu_v3_unified_ctor &&
                              is_gnu_v3_mangled_ctor(symbol) == gnu_v3_base_object_ctor
                        : is_gnu_v3_mangled_dtor(linkage_name) == gnu_v3_unified_dtor &&
                              is_gnu_v3_mangled_dtor(symbol) == gnu_v3_base_object_dtor)
            return true;
        out->size = start;
    }
    return false;
}

// The command is scanned once, name by name. An argument may itself be a shell script, JSON, a URI
// or a connection string, so what stands around a name decides where its value ends. In doubt, more
// is masked rather than less.
#include "secrets/secrets.h"

#include "base/buffer.h"
#include "secrets/secret_names.h"

#include <ctype.h>

enum {
    MAX_LOOKAHEAD = 1024,     // for the @ of a URI; it keeps the scan linear
    SHORTEST_USER_TOKEN = 20, // a URI's user that is this long, and has no password, is a token
};

struct command_scan {
    const char *start, *end; // a NUL stands before the start, and two at the end
    const char *copied;      // what is before this has been written
    struct buffer out;
    bool has_arguments;                 // NULs separate them
    const char *argument;               // the start of the present one, or NULL if that is a script
    const struct secret_option *option; // of the program that was named last
};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_blank(char c)
{
    return !c || isspace((unsigned char)c);
}

static const char *name_end(const char *at)
{
    while (isalnum((unsigned char)*at) || is_one_of(*at, "_.-"))
        at++;
    return at;
}

// Returns `to`.
static const char *mask(struct command_scan *scan, const char *from, const char *to)
{
    if (from < to) {
        buffer_append(&scan->out, scan->copied, (size_t)(from - scan->copied));
        buffer_append_text(&scan->out, "***");
        scan->copied = to;
    }
    return to;
}

// The length of a quotation mark, with the backslashes that it has in nested text; 0 for none.
static size_t quote_length(const char *at)
{
    size_t length = 0;
    while (length < 7 && at[length] == '\\')
        length++;
    return is_one_of(at[length], "'\"") ? length + 1 : 0;
}

static const char *closing_quote(const char *at, const char *quote, size_t length)
{
    while (*at && strncmp(at, quote, length) != 0)
        at += *at == '\\' && at[1] && *quote != '\'' ? 2 : 1;
    return at;
}

// Where a shell would end the word, or at one of `stops`.
static const char *word_end(const char *at, const char *stops)
{
    while (!is_blank(*at) && !is_one_of(*at, stops)) {
        if (is_one_of(*at, "'\"") && is_blank(at[1]))
            break;
        if (is_one_of(*at, "'\"")) {
            at = closing_quote(at + 1, at, 1);
            at += *at != '\0';
        } else if (*at == ';' && is_blank(at[1])) {
            break;
        } else {
            at += *at == '\\' && at[1] ? 2 : 1;
        }
    }
    return at;
}

static const char *mask_value(struct command_scan *scan, const char *name, const char *value,
                              const char *stops)
{
    if (!*stops && scan->has_arguments && (name == scan->argument || !value[-1]))
        return mask(scan, value, value + strlen(value));
    if (value[0] == '$' && is_one_of(value[1], "({"))
        return value;
    size_t length = quote_length(value);
    if (length) {
        const char *close = closing_quote(value + length, value, length);
        const char *after = *close ? close + length : close;
        bool goes_on =
            !is_blank(*after) && !is_one_of(*after, ",;)]}\"") && !is_one_of(*after, stops);
        if (goes_on)
            return mask(scan, value, word_end(after, stops));
        mask(scan, value + length, close);
        return after;
    }
    if (!*stops && is_one_of(name[-1], "'\""))
        return mask(scan, value, closing_quote(value, name - 1, 1));
    return mask(scan, value, word_end(value, stops));
}

// The value of an option that stands alone, or NULL.
static const char *next_word(const struct command_scan *scan, const char *at)
{
    if (at >= scan->end || !is_blank(*at))
        return NULL;
    at += *at ? strspn(at, " \t") : 1;
    return at >= scan->end || is_one_of(*at, "-;|&") ? NULL : at;
}

// The functions that follow return where the scan goes on, or NULL if they do not apply.

// `at` follows the "://".
static const char *mask_user_info(struct command_scan *scan, const char *at)
{
    const char *colon = NULL, *sign = NULL;
    for (const char *c = at;
         c < at + MAX_LOOKAHEAD && !is_blank(*c) && *c != '"' && strncmp(c, "://", 3) != 0; c++) {
        // People leave / and @ unescaped in passwords, but digits before a / are a port.
        bool is_in_password =
            colon && (c == colon + 1 || colon + 1 + strspn(colon + 1, "0123456789") != c);
        if ((*c == '?' && sign) || (is_one_of(*c, "/?[") && !is_in_password))
            break;
        colon = !colon && !sign && *c == ':' ? c : colon;
        sign = *c == '@' ? c : sign;
    }
    if (sign && colon)
        return mask(scan, colon + 1 == sign ? at : colon + 1, colon + 1 == sign ? colon : sign);
    return sign && sign - at >= SHORTEST_USER_TOKEN ? mask(scan, at, sign) : at;
}

// Go's MySQL driver takes user:password@tcp(host).
static const char *mask_data_source(struct command_scan *scan, const char *colon)
{
    for (const char *c = colon; *colon == ':' && c < colon + MAX_LOOKAHEAD && !is_blank(*c); c++)
        if (strncmp(c, "@tcp(", 5) == 0 || strncmp(c, "@unix(", 6) == 0)
            return mask(scan, colon + 1, c);
    return NULL;
}

static const char *mask_program_option(struct command_scan *scan, const char *name, size_t length)
{
    const struct secret_option *option = scan->option;
    if (!option || !is_blank(name[-1]))
        return NULL;
    bool is_long = option->user_end && word_is_in(" --user --proxy-user ", name, length);
    if (!is_long && strncmp(name, option->option, 2) != 0)
        return NULL;
    const char *value = name + (is_long ? length : 2);
    if (is_blank(*value) && (option->is_attached || !(value = next_word(scan, value))))
        return NULL;
    // What sshpass runs has a -p of its own.
    scan->option = option->user_end ? option : NULL;
    if (!option->user_end)
        return mask_value(scan, name, value, "");
    const char *end =
        value[-1] || !scan->has_arguments ? word_end(value, "") : value + strlen(value);
    const char *password = memchr(value, option->user_end, (size_t)(end - value));
    return password ? mask(scan, password + 1, end - !!(quote_length(value) && end[-1] == *value))
                    : end;
}

// NAME=VALUE, "NAME": VALUE, a header, --NAME VALUE, or SQL's PASSWORD 'VALUE'.
static const char *mask_named_value(struct command_scan *scan, const char *name, size_t length)
{
    const char *end = name + length;
    bool is_in_query = is_one_of(name[-1], "?&");
    bool is_sql = word_is_in(" by ", name, length) && name - scan->start >= 11 &&
                  strncasecmp(name - 11, "identified ", 11) == 0;
    if (!is_sql && !is_secret_name(name, length, is_in_query))
        return NULL;
    bool is_quoted = quote_length(end);
    const char *sign = end + quote_length(end), *value;
    sign += strspn(sign, " ");
    const char *stops = "";
    if (*sign == '=') {
        value = sign + 1 + (sign[1] == '>');
        value += sign > end ? strspn(value, " ") : 0;
        stops = is_in_query ? "&" : name[-1] == ';' ? ";" : name[-1] == ',' ? "," : "";
    } else if (*sign == ':') {
        // Events, C++ names, paths, ports and the tags of images have colons too.
        if (!is_quoted && (is_one_of(name[-1], ":/") || sign[1] == ':' ||
                           (isdigit((unsigned char)sign[1]) && name_end(sign + 1) - sign <= 6)))
            return NULL;
        value = sign + 1 + strspn(sign + 1, " ");
        if (is_quoted && is_one_of(*value, "{["))
            return NULL;
    } else if (*name == '-' ? !(value = next_word(scan, end))
                            : *end != ' ' || !quote_length(value = sign)) {
        return NULL;
    }
    // A shell's PWD is a folder, and an encoder's -pass is a count.
    if ((word_is_in(" pwd ", name, length) && *value == '/') ||
        (word_is_in(" -pass --pass ", name, length) && isdigit((unsigned char)*value) &&
         is_blank(value[1])))
        return NULL;
    const char *scheme_end = name_end(value);
    if (*scheme_end == ' ' && word_is_in(" basic bearer digest negotiate token apikey ", value,
                                         (size_t)(scheme_end - value)))
        value = scheme_end + strspn(scheme_end, " ");
    return mask_value(scan, name, value, is_quoted ? ",}" : stops);
}

static const char *scan_name(struct command_scan *scan, const char *name)
{
    const char *end = name_end(name), *next;
    size_t length = (size_t)(end - name);
    if (strncmp(end, "://", 3) == 0)
        return mask_user_info(scan, end + 3);
    if (is_secret_word(name, length))
        return mask(scan, name, end);
    if ((next = mask_program_option(scan, name, length)) || (next = mask_data_source(scan, end)) ||
        (next = mask_named_value(scan, name, length)))
        return next;
    if (word_is_in(" bearer ", name, length) && *end == ' ')
        return mask(scan, end + 1, word_end(end + 1, "'\"\\"));
    const struct secret_option *option = is_blank(*end) ? secret_option_of(name, length) : NULL;
    // A user or database may be called like a program.
    if (option && !(scan->option && scan->option->is_attached))
        scan->option = option;
    return end;
}

// The argument after -c, -lc or -e is a script.
static bool introduces_script(const char *argument)
{
    return argument && word_is_in(" -c -lc -ec -xc -euc -exc -e ", argument, strlen(argument));
}

static char *mask_all(const char *text, size_t size, bool has_arguments)
{
    char *copy = xcalloc(size + 3, 1);
    memcpy(copy + 1, text, size);
    struct command_scan scan = {.start = copy + 1,
                                .end = copy + 1 + size,
                                .copied = copy + 1,
                                .has_arguments = has_arguments,
                                .argument = copy + 1};
    for (const char *at = scan.start; at < scan.end;) {
        if (!*at)
            scan.argument = introduces_script(scan.argument) ? NULL : at + 1;
        if (!scan.argument && is_one_of(*at, ";|"))
            scan.option = NULL;
        at = name_end(at) > at ? scan_name(&scan, at) : at + 1;
    }
    buffer_append(&scan.out, scan.copied, (size_t)(scan.end - scan.copied));
    free(copy);
    for (size_t i = 0; i < scan.out.size; i++)
        if (!scan.out.bytes[i])
            scan.out.bytes[i] = ' ';
    return buffer_take(&scan.out);
}

char *secrets_mask_arguments(const char *arguments, size_t size)
{
    return mask_all(size ? arguments : "", size - !!size, true);
}

char *secrets_mask(const char *command)
{
    return command ? mask_all(command, strlen(command), false) : NULL;
}

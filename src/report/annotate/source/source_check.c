#include "report/annotate/source/source_check.h"

#include "base/clock.h"
#include "base/text.h"
#include "search/evidence.h"

#include <ctype.h>
#include <libgen.h>

// From libiberty, whose package has no header for it.
void *md5_buffer(const char *bytes, size_t size, void *digest);

bool source_next_line(struct span *rest, struct span *line)
{
    if (!rest->bytes || !rest->size)
        return false;
    size_t size = 0;
    while (size < rest->size && rest->bytes[size] != '\n' && rest->bytes[size] != '\r')
        size++;
    *line = (struct span){rest->bytes, size};
    size += size + 1 < rest->size && memcmp(rest->bytes + size, "\r\n", 2) == 0;
    size += size < rest->size;
    *rest = (struct span){rest->bytes + size, rest->size - size};
    return true;
}

static bool has_digest(const char *bytes, size_t size, const uint8_t expected[16])
{
    uint32_t digest[4];
    md5_buffer(bytes ? bytes : "", size, digest);
    return memcmp(digest, expected, sizeof digest) == 0;
}

bool source_matches_checksum(const struct source_file *file, struct span text)
{
    if (!file->has_md5)
        return false;
    bool matches = has_digest((const char *)text.bytes, text.size, file->md5);
    // A checkout or an editor may have changed how lines end, which moves none of them.
    static const char *const endings[] = {"\n", "\r\n"};
    for (size_t i = 0; i < COUNT_OF(endings) && !matches && text.size; i++) {
        SCOPED(buffer_deinit) struct buffer plain = {0};
        size_t mark = text_byte_order_mark_size((const char *)text.bytes, text.size);
        for (struct span rest = {text.bytes + mark, text.size - mark}, line;
             source_next_line(&rest, &line);) {
            buffer_append(&plain, line.bytes, line.size);
            buffer_append_text(&plain, endings[i]);
        }
        matches = has_digest(plain.bytes, plain.size, file->md5);
    }
    return matches;
}

static bool is_word_byte(int byte)
{
    return isalnum(byte) || byte == '_';
}

// The f of f<T>, and of Go's pkg.f. It is empty for a lambda, an operator and the like.
static struct span identifier_of(const char *name)
{
    const char *start = name, *end = name;
    int depth = 0;
    for (const char *at = name; *at && (depth || !strchr("( ", *at)); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && (*at == ':' || *at == '.'))
            start = end = at + 1;
        else if (!depth && at == end && is_word_byte((unsigned char)*at))
            end++;
    }
    bool is_plain = !strchr(name, '{') && !strstr(name, "operator");
    return (struct span){(const uint8_t *)start, is_plain ? (size_t)(end - start) : 0};
}

// Whether the line has the word and, if `as_call`, a parenthesis after it.
static bool has_word(struct span line, struct span word, bool as_call)
{
    const uint8_t *end = line.bytes + line.size;
    for (const uint8_t *at = line.bytes;
         (at = memmem(at, (size_t)(end - at), word.bytes, word.size)); at++) {
        const uint8_t *after = at + word.size;
        if ((at > line.bytes && is_word_byte(at[-1])) || (after < end && is_word_byte(*after)))
            continue;
        after += after < end && *after == ' ';
        if (!as_call || (after < end && *after == '('))
            return true;
    }
    return false;
}

static bool may_start_function(struct span line)
{
    return line.size && is_word_byte(line.bytes[0]) && memchr(line.bytes, '(', line.size);
}

// Whether the paths end in the same folder and file.
static bool have_same_ending(const char *a, const char *b)
{
    size_t left = strlen(a), right = strlen(b), slashes = 0;
    while (left && right && slashes < 2 && a[--left] == b[--right])
        slashes += a[left] == '/';
    return slashes == 2;
}

// Whether the function is no longer on the line that the debug info gives. Its name may be missing
// from that line because a macro makes it up. So it has moved only if that line starts no function
// at all, and either the name stands on another line, or the file was found by its name alone.
static bool has_function_moved(struct declaration declaration, struct span text,
                               bool may_be_namesake)
{
    struct span word = declaration.line ? identifier_of(declaration.function) : (struct span){0},
                line;
    bool is_elsewhere = may_be_namesake && word.size;
    for (uint32_t number = 1; word.size && source_next_line(&text, &line); number++) {
        if (number == declaration.line && (has_word(line, word, false) || may_start_function(line)))
            return false;
        is_elsewhere |= has_word(line, word, true);
    }
    return is_elsewhere;
}

// The build was made no later than this.
static int64_t built_by_ns(const struct build *build, const struct source_file *file)
{
    struct stat status;
    return file->debug_path && stat(file->debug_path, &status) == 0
               ? MIN_OF(timespec_ns(status.st_mtim), build->recorded_at_ns)
               : build->recorded_at_ns;
}

// In a folder that was made after the build, every file may be newer without having been edited.
static bool may_be_fresh_copy(const char *path, int64_t built_ns, bool is_at_own_path)
{
    char *copy = xstrdup(path);
    int64_t birth_ns = file_birth_ns(dirname(copy));
    free(copy);
    return birth_ns ? birth_ns > built_ns : !is_at_own_path;
}

#define UNLESS_TRUSTED "; --trust-sources shows it all the same"

struct source_verdict source_judge(const struct build *build, const struct source_file *file,
                                   const struct mapped_file *content, const char *path,
                                   bool trusts_user)
{
    if (source_matches_checksum(file, content->content))
        return (struct source_verdict){SOURCE_VERIFIED,
                                       "its checksum is the one that was compiled"};
    if (file->has_md5)
        return (struct source_verdict){
            SOURCE_CHANGED, "it has changed: its checksum is not the one that was compiled"};
    uint32_t line_count = 0;
    for (struct span rest = content->content, line; source_next_line(&rest, &line);)
        line_count++;
    if (line_count < file->last_line)
        return (struct source_verdict){SOURCE_CHANGED,
                                       "it has changed: it ends before lines that the build has"};
    if (!path)
        return (struct source_verdict){
            SOURCE_UNPROVEN,
            "debuginfod gave it for this build, but no checksum proves it unchanged"};
    int64_t built_ns = built_by_ns(build, file);
    bool is_newer = timespec_ns(content->status.st_mtim) > built_ns;
    bool is_at_own_path = text_equal(path, file->path);
    if (!trusts_user && (is_newer || !is_at_own_path) &&
        has_function_moved(file->declaration, content->content,
                           !have_same_ending(path, file->path)))
        return (struct source_verdict){
            SOURCE_CHANGED, "it has changed: a function is not at its line" UNLESS_TRUSTED};
    if (!is_newer)
        return (struct source_verdict){
            SOURCE_UNPROVEN, file->debug_path
                                 ? "it is older than the build, but no checksum proves it unchanged"
                                 : "it is older than the recording, but without the binary nothing "
                                   "proves it unchanged"};
    if (!trusts_user && !may_be_fresh_copy(path, built_ns, is_at_own_path))
        return (struct source_verdict){SOURCE_CHANGED,
                                       "it was changed after the build" UNLESS_TRUSTED};
    return (struct source_verdict){
        SOURCE_NEWER,
        "it is newer than the build, and nothing proves that it is the text that was compiled"};
}

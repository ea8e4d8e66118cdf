#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/options/symbol_options.h"
#include "store/store.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 20,
    MAX_WORD_LENGTH = 64,
};

static const char separators[] = " \t\r\n,";

struct resolve_job {
    struct symbolizer *symbolizer;
    struct dso_symbols *symbols;
    bool takes_offsets, shows_linkage_names;
    VECTOR(uint64_t) numbers; // read, and not yet answered
};

static struct error *add_number(struct resolve_job *job, const char *word)
{
    word += text_byte_order_mark_size(word, strlen(word));
    char *end;
    errno = 0;
    uint64_t number = strtoull(word, &end, 16);
    if (!isxdigit((unsigned char)word[0]) || *end || errno)
        return error_new("'%.*s' is not a hexadecimal address", MAX_WORD_LENGTH, word);
    vector_push(&job->numbers, number);
    return NULL;
}

static void append_field(struct buffer *out, const char *text)
{
    buffer_append_char(out, '\t');
    text = text ? text : "??";
    text_append_printable(out, text, strlen(text));
}

static void append_resolution(struct buffer *out, const struct resolve_job *job, uint64_t number,
                              const struct resolution *resolution)
{
    for (uint32_t i = 0; i < MAX_OF(resolution->frame_count, 1U); i++) {
        struct source_frame frame =
            resolution->frame_count ? resolution->frames[i] : (struct source_frame){0};
        buffer_printf(out, "0x%" PRIx64, number);
        append_field(out, frame.name);
        append_field(out, frame.file);
        buffer_append_char(out, ':');
        buffer_append_integer(out, frame.line);
        if (job->shows_linkage_names)
            append_field(out, frame.linkage_name);
        buffer_append_text(out, i + 1 < resolution->frame_count ? "\t(inlined)\n" : "\n");
    }
}

static void print_answers(struct resolve_job *job)
{
    size_t count = job->numbers.count;
    struct lookup *lookups = xcalloc(count + 1, sizeof *lookups);
    const struct binary *binary = dso_symbols_binary(job->symbols);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = job->numbers.items[i];
        if (!job->takes_offsets || binary_address(binary, address, &address))
            lookups[i] = (struct lookup){.symbols = job->symbols, .file_offset = address};
    }
    symbolizer_resolve(job->symbolizer, lookups, count);
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.size = 0;
        append_resolution(&text, job, job->numbers.items[i], &lookups[i].result);
        fwrite(text.bytes, 1, text.size, stdout);
    }
    fflush(stdout);
    free(lookups);
    job->numbers.count = 0;
}

// Reads the words of `input`, and leaves in it only the last if that may go on.
static struct error *take_words(struct resolve_job *job, struct buffer *input, bool is_whole)
{
    char *word = buffer_text(input), *end = word + input->size;
    if (memchr(word, 0, input->size))
        return error_new("not text in ASCII or UTF-8");
    while ((word += strspn(word, separators)) < end) {
        size_t length = strcspn(word, separators);
        if (word + length == end && !is_whole && length <= MAX_WORD_LENGTH)
            break;
        word[length] = '\0';
        TRY(add_number(job, word));
        word = MIN_OF(word + length + 1, end);
    }
    input->size = (size_t)(end - word);
    memmove(input->bytes, word, input->size);
    return NULL;
}

// Answers whatever has arrived, so that another program can hold a conversation with it.
static struct error *answer_standard_input(struct resolve_job *job)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    for (ssize_t size = 1; size > 0 && !ferror(stdout);) {
        size = read(STDIN_FILENO, buffer_room(&input, READ_SIZE), READ_SIZE);
        if (size < 0)
            return error_from_errno("standard input");
        input.size += (size_t)size;
        struct error *error = take_words(job, &input, size == 0);
        print_answers(job);
        TRY(error_wrap(error, "standard input"));
    }
    return NULL;
}

static struct error *resolve_in(struct resolve_job *job, const char *path)
{
    const struct binary *binary = dso_symbols_binary(job->symbols);
    if (!binary)
        return error_new("%s", dso_symbols_report(job->symbols).problem);
    if (job->takes_offsets && !binary_runtime_image(binary).size)
        return error_new("%s: a debug file has no file offsets: name the binary itself", path);
    if (job->numbers.count)
        print_answers(job);
    else
        TRY(answer_standard_input(job));
    struct symbol_report report = dso_symbols_report(job->symbols);
    if (report.problem)
        message_note("%s; %s", report.problem, report.remedy);
    return NULL;
}

static struct error *resolve_with_options(struct resolve_job *job,
                                          const struct arguments *arguments)
{
    SCOPED(symbol_options_deinit) struct symbolizer_options options;
    TRY(symbol_options_init(&options, arguments));
    const char *path = arguments->operands.items[0];
    if (store_is_misplaced_target(path))
        return error_new("resolve takes a binary; `perf2db symbolize` takes a database");
    job->symbolizer = symbolizer_new(&options);
    job->symbols = dso_symbols_open_file(job->symbolizer, path);
    struct error *error = resolve_in(job, path);
    dso_symbols_close(job->symbols);
    symbolizer_free(job->symbolizer);
    return error;
}

static enum exit_status run_resolve(const struct arguments *arguments)
{
    struct resolve_job job = {.takes_offsets = arguments_has(arguments, "offsets"),
                              .shows_linkage_names = arguments_has(arguments, "linkage-names")};
    struct error *misuse = arguments->operands.count ? NULL : error_new("name a BINARY");
    for (size_t i = 1; i < arguments->operands.count && !misuse; i++)
        misuse = add_number(&job, arguments->operands.items[i]);
    enum exit_status status = misuse ? exit_with_usage(arguments, misuse)
                                     : exit_with(resolve_with_options(&job, arguments));
    vector_deinit(&job.numbers);
    return status;
}

static const struct option_spec resolve_option_specs[] = {
    {"offsets", 0, NULL, "the numbers are offsets in the file, like locations.file_offset"},
    {"linkage-names", 0, NULL, "add a column with each function's raw symbol"},
    {"no-inline", 0, NULL, "give only the function that is out of line"},
    {0},
};

const struct command resolve_command = {
    .name = "resolve",
    .usage = "[OPTION]... BINARY [ADDRESS]...",
    .summary = "Print the function, file, line and inline stack of addresses in a binary",
    .details = "Addresses are hexadecimal ELF virtual addresses, as addr2line takes them, and are\n"
               "read from standard input when none is given. Each frame is one line, innermost\n"
               "first, with tabs between the address, the function and FILE:LINE.",
    .options = {resolve_option_specs, symbol_option_specs},
    .run = run_resolve,
};

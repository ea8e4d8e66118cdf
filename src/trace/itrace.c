#include "trace/itrace.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    DEFAULT_BRANCH_COUNT = 64,
    LARGEST_SIZE = 1024,
};

static const uint64_t longest_period = 1000000000000;

static const struct {
    char letter;
    bool is_supported;
    const char *meaning;
} options[] = {
    {'b', true, "single branches"},
    {'c', true, "calls"},
    {'r', true, "returns"},
    {'w', true, "ptwrite"},
    {'p', true, "power events"},
    {'e', true, "errors"},
    {'f', true, "first-level cache events"},
    {'m', true, "last-level cache events"},
    {'t', true, "TLB events"},
    {'a', true, "remote accesses"},
    {'M', true, "memory events"},
    {'i', true, "instruction samples"},
    {'g', true, "call chains"},
    {'l', true, "last branches"},
    {'x', false, "transactions"},
    {'o', false, "aux-output samples"},
    {'I', false, "interrupt events"},
    {'d', false, "a debug log"},
    {'G', false, "call chains for other events"},
    {'L', false, "last branches for other events"},
    {'s', false, "skipping the first events"},
    {'q', false, "quicker decoding"},
    {'A', false, "approximate IPC"},
    {'Z', false, "ignoring timestamps"},
};

// The count of options if there is no such letter.
static size_t index_of(char letter)
{
    size_t index = 0;
    while (index < COUNT_OF(options) && options[index].letter != letter)
        index++;
    return index;
}

static void skip_separators(const char **text)
{
    *text += strspn(*text, " ,");
}

static bool read_number(const char **text, uint64_t *number)
{
    skip_separators(text);
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *number = strtoull(*text, &end, 10);
    *text = end;
    skip_separators(text);
    return true;
}

static struct error *read_period(struct itrace *itrace, const char **text)
{
    static const struct {
        const char *name;
        enum period_unit unit;
        uint64_t factor;
    } units[] = {{"i", PERIOD_INSTRUCTIONS, 1},
                 {"t", PERIOD_TICKS, 1},
                 {"ms", PERIOD_NANOSECONDS, 1000000},
                 {"us", PERIOD_NANOSECONDS, 1000},
                 {"ns", PERIOD_NANOSECONDS, 1}};
    uint64_t number;
    if (!read_number(text, &number))
        return NULL;
    if (number > longest_period)
        return error_new("the period of i is over %" PRIu64, longest_period);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        bool is_implied = !**text && i == COUNT_OF(units) - 1;
        if (!is_implied && !text_starts_with(*text, units[i].name))
            continue;
        *text += is_implied ? 0 : strlen(units[i].name);
        // As in perf, a period of 0 in any unit means every instruction.
        itrace->unit = number ? units[i].unit : PERIOD_INSTRUCTIONS;
        itrace->period = number ? number * units[i].factor : 1;
        return NULL;
    }
    return error_new("the period of i takes one of the units i, t, ms, us and ns");
}

static struct error *read_size(const char **text, char letter, uint32_t *size)
{
    uint64_t number;
    if (!read_number(text, &number))
        return NULL;
    if (!number || number > LARGEST_SIZE)
        return error_new("%c takes a size from 1 to %d", letter, LARGEST_SIZE);
    *size = (uint32_t)number;
    return NULL;
}

static struct error *read_options(struct itrace *itrace, const char *text, bool *is_given)
{
    for (skip_separators(&text); *text; skip_separators(&text)) {
        char letter = *text++;
        size_t index = index_of(letter);
        if (index == COUNT_OF(options))
            return error_new("'%s' does not begin with one of perf's letters", text - 1);
        if (!options[index].is_supported)
            return error_new(
                "%c (%s) is not supported: import the output of `perf inject --itrace`", letter,
                options[index].meaning);
        if (letter == 'e' && (*text == '+' || *text == '-'))
            return error_new("the flags of e are not supported: all errors are counted");
        is_given[index] = true;
        if (letter == 'i')
            TRY(read_period(itrace, &text));
        if (letter == 'l')
            itrace->branch_count = DEFAULT_BRANCH_COUNT;
        if (letter == 'g' || letter == 'l')
            TRY(read_size(&text, letter,
                          letter == 'g' ? &itrace->stack_depth : &itrace->branch_count));
    }
    return NULL;
}

struct error *itrace_parse(struct itrace *itrace, const char *text)
{
    *itrace = (struct itrace){0};
    bool is_given[COUNT_OF(options) + 1] = {0};
    TRY(error_wrap(read_options(itrace, text, is_given), "--itrace %s", text));
    char *end = itrace->letters;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (is_given[i])
            *end++ = options[i].letter;
    if (end == itrace->letters)
        return error_new("--itrace needs letters, such as cr for calls or i100us for samples");
    if ((itrace_has(itrace, 'g') || itrace_has(itrace, 'l')) && !itrace_has(itrace, 'i'))
        return error_new("--itrace %s: g and l add to the samples of i, which is missing", text);
    return NULL;
}

struct error *itrace_check(const struct itrace *itrace, const char *letters, const char *trace_name)
{
    char unfit = itrace->letters[strspn(itrace->letters, letters)];
    if (!unfit)
        return NULL;
    return error_new("--itrace: %c (%s) does not apply to %s, which takes the letters %s", unfit,
                     options[index_of(unfit)].meaning, trace_name, letters);
}

void itrace_describe(const struct itrace *itrace, struct buffer *text)
{
    static const char *const units[] = {
        [PERIOD_INSTRUCTIONS] = "i", [PERIOD_TICKS] = "t", [PERIOD_NANOSECONDS] = "ns"};
    if (*itrace->letters)
        buffer_append_text(text, " --itrace ");
    for (const char *letter = itrace->letters; *letter; letter++) {
        buffer_append_char(text, *letter);
        if (*letter == 'i' && itrace->unit)
            buffer_printf(text, "%" PRIu64 "%s", itrace->period, units[itrace->unit]);
        if (*letter == 'g' && itrace->stack_depth)
            buffer_printf(text, "%" PRIu32, itrace->stack_depth);
        if (*letter == 'l')
            buffer_printf(text, "%" PRIu32, itrace->branch_count);
    }
}

#include "profile/select/filter.h"

#include "base/mapped_file.h"
#include "base/text.h"
#include "profile/select/time_range.h"

#include <ctype.h>
#include <inttypes.h>

const char *filter_option(enum filter_kind kind)
{
    static const char *const names[FILTER_KIND_COUNT] = {
        [FILTER_COMMS] = "comms",
        [FILTER_DSOS] = "dsos",
        [FILTER_SYMBOLS] = "symbols",
        [FILTER_EVENT] = "event",
        [FILTER_PID] = "pid",
        [FILTER_TID] = "tid",
        [FILTER_CPU] = "cpu",
        [FILTER_TIME] = "time",
        [FILTER_HOST_ONLY] = "host-only",
        [FILTER_GUEST_ONLY] = "guest-only",
    };
    return names[kind];
}

static struct span trimmed(const char *text, size_t size)
{
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    for (; size && isspace((unsigned char)*text); size--)
        text++;
    return (struct span){(const uint8_t *)text, size};
}

// One name a line.
static struct error *add_names_of_file(struct filter *filter, const char *path)
{
    SCOPED(mapped_file_close) struct mapped_file file;
    TRY(mapped_file_open(&file, path));
    if (!file.content.size)
        return NULL;
    if (memchr(file.content.bytes, 0, file.content.size))
        return error_new("%s: not UTF-8 text; save it as that, with one name a line", path);
    char *text = xstrndup((const char *)file.content.bytes, file.content.size);
    char *rest = text + text_byte_order_mark_size(text, file.content.size);
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        struct span name = trimmed(line, strlen(line));
        if (name.size)
            intern_bytes(&filter->items, name.bytes, name.size);
    }
    free(text);
    return NULL;
}

static void add_range(struct filter *filter, struct filter_range range, char *spelling)
{
    vector_push(&filter->ranges, range);
    intern_text(&filter->items, spelling);
    free(spelling);
}

static struct error *add_numbers(struct filter *filter, char *item)
{
    char *dash = strchr(item, '-');
    if (dash)
        *dash = '\0';
    int64_t first, last;
    if (!text_to_integer(item, 0, INT32_MAX, &first) ||
        !text_to_integer(dash ? dash + 1 : item, first, INT32_MAX, &last))
        return error_new("expected numbers or ranges, such as 1,4-7");
    add_range(filter, (struct filter_range){(uint64_t)first, (uint64_t)last, false},
              first == last ? xasprintf("%" PRId64, first)
                            : xasprintf("%" PRId64 "-%" PRId64, first, last));
    return NULL;
}

static struct error *add_item(struct filter *filter, enum filter_kind kind, char *item)
{
    static const char file_prefix[] = "file://";
    if (kind == FILTER_PID || kind == FILTER_TID || kind == FILTER_CPU)
        return add_numbers(filter, item);
    if (kind == FILTER_TIME) {
        struct filter_range range;
        TRY(time_range_parse(item, &range));
        add_range(filter, range, time_range_to_text(range));
    } else if (text_starts_with(item, file_prefix)) {
        TRY(add_names_of_file(filter, item + strlen(file_prefix)));
    } else {
        intern_text(&filter->items, item);
    }
    return NULL;
}

// The length of the first item. Commas belong to it within a C++ name's brackets, between the
// slashes of an event such as cpu/event=1,umask=2/, and in a range of seconds.
static size_t item_length(enum filter_kind kind, const char *list)
{
    if (kind == FILTER_TIME)
        return strcspn(list, strchr(list, '%') ? ", " : " ");
    int depth = 0;
    size_t length = 0;
    for (; list[length] && (list[length] != ',' || depth > 0); length++) {
        if (kind == FILTER_EVENT && list[length] == '/')
            depth = !depth;
        if (kind == FILTER_SYMBOLS && list[length] == '<' && strchr(list + length, '>'))
            depth++;
        if (kind == FILTER_SYMBOLS && list[length] == '>' && depth)
            depth--;
    }
    return length;
}

struct error *filters_add(struct filters *filters, enum filter_kind kind, const char *value)
{
    struct filter *filter = &filters->of[kind];
    filter->is_set = true;
    if (kind == FILTER_HOST_ONLY || kind == FILTER_GUEST_ONLY)
        return NULL;
    struct error *error = NULL;
    for (const char *rest = value; *rest && !error; rest += *rest != '\0') {
        size_t length = item_length(kind, rest);
        struct span span = trimmed(rest, length);
        char *item = xstrndup((const char *)span.bytes, span.size);
        error = span.size ? add_item(filter, kind, item) : NULL;
        free(item);
        rest += length;
    }
    if (!error && !filter->items.strings.count)
        error = error_new("it names nothing");
    return error_wrap(error, "--%s '%s'", filter_option(kind), value);
}

static uint64_t time_at(struct time_span span, uint64_t billionths)
{
    uint64_t length = span.last_ns - span.first_ns;
    return span.first_ns + length / WHOLE_RECORDING * billionths +
           length % WHOLE_RECORDING * billionths / WHOLE_RECORDING;
}

struct filter_range filter_range_within(struct filter_range range, struct time_span span)
{
    if (!range.is_relative)
        return range;
    // Parts that meet share no sample.
    return (struct filter_range){time_at(span, range.first),
                                 time_at(span, range.last) - (range.last < WHOLE_RECORDING), false};
}

bool filter_has_number(const struct filter *filter, struct time_span span, uint64_t number)
{
    vector_each (given, &filter->ranges) {
        struct filter_range range = filter_range_within(*given, span);
        if (number >= range.first && number <= range.last)
            return true;
    }
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void filter_append_items(const struct filter *filter, char separator, struct buffer *text)
{
    VECTOR(const char *) items = {0};
    vector_each (item, &filter->items.strings)
        vector_push(&items, item->bytes);
    vector_sort(&items, compare_items);
    for (size_t i = 0; i < items.count; i++)
        buffer_printf(text, "%c%s", i ? separator : ' ', items.items[i]);
    vector_deinit(&items);
}

void filters_describe(const struct filters *filters, struct buffer *text)
{
    for (enum filter_kind kind = 0; kind < FILTER_KIND_COUNT; kind++) {
        const struct filter *filter = &filters->of[kind];
        if (!filter->is_set)
            continue;
        buffer_printf(text, " --%s", filter_option(kind));
        filter_append_items(filter, kind == FILTER_TIME ? ' ' : ',', text);
    }
}

void filters_deinit(struct filters *filters)
{
    for (size_t kind = 0; kind < FILTER_KIND_COUNT; kind++) {
        interner_deinit(&filters->of[kind].items);
        vector_deinit(&filters->of[kind].ranges);
    }
}

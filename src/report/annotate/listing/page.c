#include "report/annotate/listing/page.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    MAX_TEXT_WIDTH = 200
};

void page_end_line(struct page *page)
{
    while (page->line.size && page->line.bytes[page->line.size - 1] == ' ')
        page->line.size--;
    SCOPED(buffer_deinit) struct buffer printable = {0};
    text_append_printable(&printable, buffer_text(&page->line), page->line.size);
    fprintf(page->listing->out, "%s\n", buffer_text(&printable));
    page->line.size = 0;
}

void page_append_text(struct page *page, const char *text)
{
    size_t length = strlen(text),
           kept = page->listing->is_full ? length : MIN_OF(length, MAX_TEXT_WIDTH);
    while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
        kept--;
    buffer_printf(&page->line, "%.*s%s", (int)kept, text, kept < length ? "..." : "");
}

double page_share_of(const struct page *page, struct cost cost)
{
    return 100 * (double)cost.period / (double)MAX_OF(page->listing->whole_period, 1);
}

void page_append_costs(struct page *page, const struct code_costs *costs)
{
    if (costs && costs->self.samples)
        buffer_printf(&page->line, "%8" PRIu64 " %6.2f%%", costs->self.samples,
                      page_share_of(page, costs->self));
    else
        buffer_printf(&page->line, "%16s", "");
    if (costs && costs->total.samples)
        buffer_printf(&page->line, " %6.2f%% ", page_share_of(page, costs->total));
    else
        buffer_printf(&page->line, "%9s", "");
}

bool page_is_costly(const struct page *page, const struct code_costs *costs)
{
    return page->listing->is_full ||
           (costs->self.samples && costs->self.period >= page->own_period / 100) ||
           (costs->total.samples && costs->total.period >= page->build->costs.total.period / 100);
}

void page_close_gap(struct page *page, struct gap *gap)
{
    if (gap->is_open) {
        page_append_costs(page, &(struct code_costs){.self = gap->self});
        page_print_line(page, "%6s", "...");
    }
    *gap = (struct gap){0};
}

void page_append_place(struct page *page, const char *function, uint32_t file_id, uint32_t line)
{
    struct build *build = page->build;
    if (function)
        page_append_text(page, function);
    if (file_id)
        buffer_printf(&page->line, "%s%s", function ? " at " : "",
                      path_last_part(build->files.items[file_id - 1].path));
    if (line)
        buffer_printf(&page->line, ":%" PRIu32, line);
    const char *text = source_search_line(page->listing->sources, build, file_id, line);
    if (text) {
        buffer_append_text(&page->line, ":  ");
        page_append_text(page, text + strspn(text, " "));
    }
}

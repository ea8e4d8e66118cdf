#include "report/annotate/listing/page.h"
#include "symbolize/function_name.h"

#include <inttypes.h>

static bool is_near_cost(const struct page *page, const struct instruction *instruction,
                         const struct instruction *first, const struct instruction *end)
{
    for (ptrdiff_t i = MAX_OF(-CONTEXT, first - instruction); i <= CONTEXT && i < end - instruction;
         i++)
        if (page_is_costly(page, &instruction[i].costs))
            return true;
    return false;
}

// The instructions of one symbol. If none is costly, they are only added to `others`.
static void print_part(struct page *page, const struct instruction *first,
                       const struct instruction *end, struct gap *others)
{
    size_t annotated = 0;
    struct code_costs sum = {0};
    for (const struct instruction *at = first; at < end; at++) {
        annotated += at->is_annotated;
        cost_add(&sum.self, at->costs.self);
        cost_add(&sum.total, at->costs.total);
    }
    if (!page_is_costly(page, &sum)) {
        others->is_open = true;
        cost_add(&others->self, sum.self);
        return;
    }
    page_end_line(page);
    buffer_printf(&page->line, " samples    self   total  %s | ",
                  first->part ? "address" : " offset");
    SCOPED(buffer_deinit) struct buffer name = {0};
    if (first->part && symbol_is_mangled(first->part)) {
        function_name_append(&name, first->part);
        buffer_append_text(&name, first->part + symbol_base_length(first->part));
    } else {
        buffer_append_text(&name, first->part ? first->part : "(code that is not here)");
    }
    page_append_text(page, buffer_text(&name));
    page_end_line(page);
    struct gap gap = {0};
    for (const struct instruction *at = first, *shown = NULL; at < end; at++) {
        if (!at->is_annotated ||
            (annotated > SHORT_FUNCTION && !is_near_cost(page, at, first, end))) {
            gap.is_open = true;
            cost_add(&gap.self, at->costs.self);
            continue;
        }
        page_close_gap(page, &gap);
        if (at->line && (!shown || shown->line != at->line || shown->file_id != at->file_id)) {
            buffer_printf(&page->line, "%33s : ", "");
            page_append_place(page, NULL, at->file_id, at->line);
            page_end_line(page);
        }
        page_append_costs(page, &at->costs);
        buffer_printf(&page->line, "%8" PRIx64 " |     ", at->part ? at->address : at->offset);
        page_append_text(page, at->text ? at->text : "");
        page_end_line(page);
        shown = at;
    }
    page_close_gap(page, &gap);
}

void page_print_instructions(struct page *page)
{
    const struct instruction *first = page->build->instructions.items,
                             *end = first + page->build->instructions.count;
    struct gap others = {0};
    for (const struct instruction *next; first < end; first = next) {
        for (next = first; next < end && next->part == first->part;)
            next++;
        print_part(page, first, next, &others);
    }
    if (others.is_open) {
        page_end_line(page);
        page_append_costs(page, &(struct code_costs){.self = others.self});
        page_print_line(page, "in other symbols");
    }
}

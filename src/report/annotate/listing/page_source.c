#include "base/text.h"
#include "report/annotate/listing/page.h"

#include <inttypes.h>

enum {
    MAX_INDENT = 12
};

static const struct site *site_at(const struct page *page, const uint32_t *id)
{
    return &page->build->sites.items[*id - 1];
}

// Prints the site at `ids` and what is inlined there, or adds them to the gap, and gives the next.
static const uint32_t *print_site(struct page *page, const uint32_t *ids, const uint32_t *end,
                                  struct gap *gap)
{
    const struct site *site = site_at(page, ids);
    if (gap) {
        cost_add(&gap->self, site->costs.self);
    } else {
        const char *text =
            source_search_line(page->listing->sources, page->build, site->file_id, site->line);
        page_append_costs(page, &site->costs);
        if (site->line)
            buffer_printf(&page->line, "%6" PRIu32 " | ", site->line);
        page_append_text(page, !site->line ? "       | (code without a line)" : text ? text : "");
        page_end_line(page);
    }
    struct gap rest = {0};
    bool has_shown_any = false;
    for (ids++; ids < end && (site = site_at(page, ids))->parent_id; ids++) {
        bool is_shown = !gap && page_is_costly(page, &site->costs);
        if (!is_shown) {
            cost_add(gap ? &gap->self : &rest.self, site->costs.self);
            continue;
        }
        has_shown_any = true;
        page_append_costs(page, &site->costs);
        buffer_printf(&page->line, "%6s : %*s> ", "",
                      2 * (int)MIN_OF(site_depth(page->build, site), MAX_INDENT), "");
        page_append_place(page, site->function ? site->function : "[unknown]", site->file_id,
                          site->line);
        page_end_line(page);
    }
    if (rest.self.samples) {
        page_append_costs(page, &(struct code_costs){.self = rest.self});
        page_print_line(page, "%6s :   > %sinlined code", "", has_shown_any ? "other " : "");
    }
    return ids;
}

// Debug info does not tell where a function ends, so this looks for a brace below its start.
static uint32_t guess_last_line(const struct source_file *file, uint32_t declared_line)
{
    const char *first = file->lines.items[declared_line - 1];
    if (strchr(first, '{') && text_ends_with(first, "}"))
        return declared_line;
    for (uint32_t line = declared_line + 1; line <= file->lines.count; line++) {
        const char *text = file->lines.items[line - 1];
        size_t indent = strspn(text, " ");
        if (text[indent] == '}' && indent <= strspn(first, " "))
            return line;
    }
    return 0;
}

// For each line number of the text, whether to show it. The caller frees the result.
static bool *choose_lines(const struct page *page, const struct source_file *file,
                          const uint32_t *ids, const uint32_t *end)
{
    uint32_t count = file ? (uint32_t)file->lines.count : 0, start = 0, last = 0;
    bool *is_shown = xcalloc(count + 1, sizeof *is_shown), is_costly_line = false;
    // Going backwards, what is inlined at a line comes before the line.
    while (count && end-- > ids) {
        const struct site *site = site_at(page, end);
        is_costly_line |= page_is_costly(page, &site->costs);
        if (site->parent_id)
            continue;
        if (site->declared_line != start) {
            start = site->declared_line;
            last = start && start <= count ? guess_last_line(file, start) : 0;
        }
        uint32_t from = site->line > CONTEXT ? site->line - CONTEXT : 1, to = site->line + CONTEXT;
        if (start && start <= site->line && site->line <= last) {
            bool is_whole = page->listing->is_full || last - start < SHORT_FUNCTION;
            from = is_whole ? start : MAX_OF(from, start);
            to = is_whole ? last : MIN_OF(to, last);
            is_shown[start] |= is_costly_line;
        }
        for (; is_costly_line && site->line && from <= MIN_OF(to, count); from++)
            is_shown[from] = true;
        is_costly_line = false;
    }
    return is_shown;
}

static bool has_costly_site(const struct page *page, const uint32_t *ids, const uint32_t *end)
{
    do {
        if (page_is_costly(page, &site_at(page, ids)->costs))
            return true;
    } while (++ids < end && site_at(page, ids)->parent_id);
    return false;
}

static const char *verb_for(const struct source_file *file)
{
    return file->state > SOURCE_CHANGED ? "Shown:" : "Not shown:";
}

// The sites from `ids` to `end` are those of one file.
static void print_file(struct page *page, const uint32_t *ids, const uint32_t *end)
{
    const struct source_file *file =
        source_search_file(page->listing->sources, page->build, site_at(page, ids)->file_id);
    page_end_line(page);
    bool has_lines = false;
    for (const uint32_t *id = ids; id < end; id++)
        has_lines |= !site_at(page, id)->parent_id && site_at(page, id)->line;
    if (file && has_lines) {
        page_print_line(page, "%s %s (%s)", verb_for(file),
                        file->found_path ? file->found_path : file->path, file->remark);
    }
    if (file)
        page->is_file_told[site_at(page, ids)->file_id - 1] = true;
    page_print_line(page, " samples    self   total   line | %s",
                    file ? file->path : "(no source file)");
    size_t count = file ? file->lines.count : 0;
    bool *is_shown = choose_lines(page, file, ids, end), has_begun = false;
    struct gap gap = {0};
    for (size_t line = 0; ids < end || line <= count; line++) {
        if (line > count)
            line = site_at(page, ids)->line;
        bool has_site = ids < end && site_at(page, ids)->line == line;
        bool is_wanted =
            line && line <= count ? is_shown[line] : has_site && has_costly_site(page, ids, end);
        if (is_wanted)
            page_close_gap(page, &gap);
        else
            gap.is_open |= has_site || (has_begun && line);
        has_begun |= is_wanted && line;
        if (has_site) {
            ids = print_site(page, ids, end, is_wanted ? NULL : &gap);
        } else if (is_wanted) {
            page_append_costs(page, NULL);
            buffer_printf(&page->line, "%6zu | ", line);
            page_append_text(page, file->lines.items[line - 1]);
            page_end_line(page);
        }
    }
    gap.is_open = gap.self.samples;
    page_close_gap(page, &gap);
    free(is_shown);
}

void page_print_source(struct page *page)
{
    uint32_t *order = listing_order_sites(page->build);
    const uint32_t *end = order + page->build->sites.count;
    for (const uint32_t *first = order, *next; first < end; first = next) {
        for (next = first + 1;
             next < end && (site_at(page, next)->parent_id ||
                            site_at(page, next)->file_id == site_at(page, first)->file_id);)
            next++;
        print_file(page, first, next);
    }
    free(order);
}

void page_print_other_files(struct page *page)
{
    const struct source_file *files = page->build->files.items;
    size_t count = page->build->files.count;
    for (size_t first = 0; first < count; first++) {
        if (files[first].state == SOURCE_UNSOUGHT || page->is_file_told[first])
            continue;
        page_end_line(page);
        page_print_line(page, "%s the files below (%s)", verb_for(&files[first]),
                        files[first].remark);
        for (size_t i = first; i < count; i++) {
            if (page->is_file_told[i] || !text_equal(files[i].remark, files[first].remark))
                continue;
            page->is_file_told[i] = true;
            page_print_line(page, "  %s",
                            files[i].found_path ? files[i].found_path : files[i].path);
        }
    }
}

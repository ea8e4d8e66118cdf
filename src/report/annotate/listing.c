#include "report/annotate/listing.h"

#include "base/text.h"
#include "report/selection/description.h"
#include "symbolize/function_name.h"

#include <inttypes.h>

enum {
    CONTEXT = 2,         // lines or instructions around a costly one
    SHORT_FUNCTION = 60, // lines or instructions; up to this, a function is shown whole
    MAX_NAMED_FUNCTIONS = 5,
    MAX_TEXT_WIDTH = 200,
    MAX_INDENT = 12,
};

// The listing of one build.
struct page {
    const struct listing *listing;
    struct build *build;
    uint64_t own_period; // of the functions' instructions, inlined ones included
    bool *is_file_told;  // by id, less one
    struct buffer line;
};

// What was left out since the last row.
struct gap {
    bool is_open;
    struct cost self;
};

static void end_line(struct page *page)
{
    while (page->line.size && page->line.bytes[page->line.size - 1] == ' ')
        page->line.size--;
    SCOPED(buffer_deinit) struct buffer printable = {0};
    text_append_printable(&printable, buffer_text(&page->line), page->line.size);
    fprintf(page->listing->out, "%s\n", buffer_text(&printable));
    page->line.size = 0;
}

#define print_line(page, ...) (buffer_printf(&(page)->line, __VA_ARGS__), end_line(page))

static void append_text(struct page *page, const char *text)
{
    size_t length = strlen(text),
           kept = page->listing->is_full ? length : MIN_OF(length, MAX_TEXT_WIDTH);
    while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
        kept--;
    buffer_printf(&page->line, "%.*s%s", (int)kept, text, kept < length ? "..." : "");
}

static double share_of(const struct page *page, struct cost cost)
{
    return 100 * (double)cost.period / (double)MAX_OF(page->listing->whole_period, 1);
}

// `tally` may be NULL.
static void append_costs(struct page *page, const struct tally *tally)
{
    if (tally && tally->self.samples)
        buffer_printf(&page->line, "%8" PRIu64 " %6.2f%%", tally->self.samples,
                      share_of(page, tally->self));
    else
        buffer_printf(&page->line, "%16s", "");
    if (tally && tally->total.samples)
        buffer_printf(&page->line, " %6.2f%% ", share_of(page, tally->total));
    else
        buffer_printf(&page->line, "%9s", "");
}

// It has a hundredth of the cost of the functions' own code, or of their total.
static bool is_costly(const struct page *page, const struct tally *tally)
{
    return page->listing->is_full ||
           (tally->self.samples && tally->self.period >= page->own_period / 100) ||
           (tally->total.samples && tally->total.period >= page->build->tally.total.period / 100);
}

static void close_gap(struct page *page, struct gap *gap)
{
    if (gap->is_open) {
        append_costs(page, &(struct tally){.self = gap->self});
        print_line(page, "%6s", "...");
    }
    *gap = (struct gap){0};
}

static void append_place(struct page *page, const char *function, uint32_t file_id, uint32_t line)
{
    struct build *build = page->build;
    if (function)
        append_text(page, function);
    if (file_id)
        buffer_printf(&page->line, "%s%s", function ? " at " : "",
                      path_last_part(build->files.items[file_id - 1].path));
    if (line)
        buffer_printf(&page->line, ":%" PRIu32, line);
    const char *text = source_search_line(page->listing->sources, build, file_id, line);
    if (text) {
        buffer_append_text(&page->line, ":  ");
        append_text(page, text + strspn(text, " "));
    }
}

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
        cost_add(&gap->self, site->tally.self);
    } else {
        const char *text =
            source_search_line(page->listing->sources, page->build, site->file_id, site->line);
        append_costs(page, &site->tally);
        if (site->line)
            buffer_printf(&page->line, "%6" PRIu32 " | ", site->line);
        append_text(page, !site->line ? "       | (code without a line)" : text ? text : "");
        end_line(page);
    }
    struct gap rest = {0};
    bool has_shown_any = false;
    for (ids++; ids < end && (site = site_at(page, ids))->parent_id; ids++) {
        bool is_shown = !gap && is_costly(page, &site->tally);
        if (!is_shown) {
            cost_add(gap ? &gap->self : &rest.self, site->tally.self);
            continue;
        }
        has_shown_any = true;
        append_costs(page, &site->tally);
        buffer_printf(&page->line, "%6s : %*s> ", "",
                      2 * (int)MIN_OF(site_depth(page->build, site), MAX_INDENT), "");
        append_place(page, site->function ? site->function : "[unknown]", site->file_id,
                     site->line);
        end_line(page);
    }
    if (rest.self.samples) {
        append_costs(page, &(struct tally){.self = rest.self});
        print_line(page, "%6s :   > %sinlined code", "", has_shown_any ? "other " : "");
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
        is_costly_line |= is_costly(page, &site->tally);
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
        if (is_costly(page, &site_at(page, ids)->tally))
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
    end_line(page);
    if (file) {
        print_line(page, "%s %s (%s)", verb_for(file),
                   file->found_path ? file->found_path : file->path, file->remark);
        page->is_file_told[site_at(page, ids)->file_id - 1] = true;
    }
    print_line(page, " samples    self   total   line | %s",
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
            close_gap(page, &gap);
        else
            gap.is_open |= has_site || (has_begun && line);
        has_begun |= is_wanted && line;
        if (has_site) {
            ids = print_site(page, ids, end, is_wanted ? NULL : &gap);
        } else if (is_wanted) {
            append_costs(page, NULL);
            buffer_printf(&page->line, "%6zu | ", line);
            append_text(page, file->lines.items[line - 1]);
            end_line(page);
        }
    }
    gap.is_open = gap.self.samples;
    close_gap(page, &gap);
    free(is_shown);
}

static void print_source(struct page *page)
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

static bool is_near_cost(const struct page *page, const struct instruction *instruction,
                         const struct instruction *first, const struct instruction *end)
{
    for (ptrdiff_t i = MAX_OF(-CONTEXT, first - instruction); i <= CONTEXT && i < end - instruction;
         i++)
        if (is_costly(page, &instruction[i].tally))
            return true;
    return false;
}

// The instructions of one symbol. If none is costly, they are only added to `others`.
static void print_part(struct page *page, const struct instruction *first,
                       const struct instruction *end, struct gap *others)
{
    size_t annotated = 0;
    struct tally sum = {0};
    for (const struct instruction *at = first; at < end; at++) {
        annotated += at->is_annotated;
        cost_add(&sum.self, at->tally.self);
        cost_add(&sum.total, at->tally.total);
    }
    if (!is_costly(page, &sum)) {
        others->is_open = true;
        cost_add(&others->self, sum.self);
        return;
    }
    end_line(page);
    buffer_printf(&page->line, " samples    self   total  %s | ",
                  first->part ? "address" : " offset");
    SCOPED(buffer_deinit) struct buffer name = {0};
    if (first->part && symbol_is_mangled(first->part)) {
        function_name_append(&name, first->part);
        buffer_append_text(&name, first->part + symbol_base_length(first->part));
    } else {
        buffer_append_text(&name, first->part ? first->part : "(code that is not here)");
    }
    append_text(page, buffer_text(&name));
    end_line(page);
    struct gap gap = {0};
    for (const struct instruction *at = first, *shown = NULL; at < end; at++) {
        if (!at->is_annotated ||
            (annotated > SHORT_FUNCTION && !is_near_cost(page, at, first, end))) {
            gap.is_open = true;
            cost_add(&gap.self, at->tally.self);
            continue;
        }
        close_gap(page, &gap);
        if (at->line && (!shown || shown->line != at->line || shown->file_id != at->file_id)) {
            buffer_printf(&page->line, "%33s : ", "");
            append_place(page, NULL, at->file_id, at->line);
            end_line(page);
        }
        append_costs(page, &at->tally);
        buffer_printf(&page->line, "%8" PRIx64 " |     ", at->part ? at->address : at->offset);
        append_text(page, at->text ? at->text : "");
        end_line(page);
        shown = at;
    }
    close_gap(page, &gap);
}

static void print_instructions(struct page *page)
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
        end_line(page);
        append_costs(page, &(struct tally){.self = others.self});
        print_line(page, "in other symbols");
    }
}

static void print_heading(struct page *page)
{
    const struct build *build = page->build;
    const struct annotation *annotation = page->listing->annotation;
    append_text(page,
                build->functions.count > 1 ? annotation->function : build->functions.items[0].name);
    buffer_printf(&page->line, " in %s", build->name);
    if (annotation->builds.count > 1) {
        buffer_printf(&page->line, " (%s%.12s, ", build->build_id_text ? "build " : "",
                      build->build_id_text ? build->build_id_text : "no build id");
        profile_ids_describe(&build->profiles, &page->line);
        buffer_append_char(&page->line, ')');
    }
    buffer_printf(&page->line, ": self %.2f%%", share_of(page, build->tally.self));
    if (page->own_period > build->tally.self.period)
        buffer_printf(&page->line, " (%.2f%% with inlined code)",
                      share_of(page, (struct cost){.period = page->own_period}));
    print_line(page, ", total %.2f%%", share_of(page, build->tally.total));
    size_t count = build->functions.count,
           shown = page->listing->is_full ? count : MIN_OF(count, MAX_NAMED_FUNCTIONS);
    for (size_t i = 0; count > 1 && i < shown; i++) {
        append_costs(page, &build->functions.items[i].tally);
        append_text(page, build->functions.items[i].name);
        end_line(page);
    }
    if (shown < count)
        print_line(page, "%25sand %zu more", "", count - shown);
}

// Tells of the inlined code's files too whether they are the ones that were compiled.
static void print_other_files(struct page *page)
{
    const struct source_file *files = page->build->files.items;
    size_t count = page->build->files.count;
    for (size_t first = 0; first < count; first++) {
        if (files[first].state == SOURCE_UNSOUGHT || page->is_file_told[first])
            continue;
        end_line(page);
        print_line(page, "%s the files below (%s)", verb_for(&files[first]), files[first].remark);
        for (size_t i = first; i < count; i++) {
            if (page->is_file_told[i] || !text_equal(files[i].remark, files[first].remark))
                continue;
            page->is_file_told[i] = true;
            print_line(page, "  %s", files[i].found_path ? files[i].found_path : files[i].path);
        }
    }
}

static void print_notes(struct page *page)
{
    const struct build *build = page->build;
    bool lacks_lines = false;
    vector_each (site, &build->sites)
        lacks_lines |= !site->file_id;
    if (lacks_lines)
        print_line(page, "Lines are missing: %s%s%s.",
                   build->problem ? build->problem : "the profile has none for this code",
                   build->remedy ? "; " : "", build->remedy ? build->remedy : "");
    if (build->kind == DSO_KERNEL && build->instructions.count && !build->code_problem)
        print_line(page, "These are the image's instructions; a kernel patches some as it runs.");
    if (build->kind == DSO_JITDUMP && build->instructions.count && !build->code_problem)
        print_line(page, "These are the instructions as compiled; a runtime may patch some later.");
}

void listing_print(const struct listing *listing)
{
    vector_each (build, &listing->annotation->builds) {
        struct page page = {.listing = listing,
                            .build = build,
                            .is_file_told = xcalloc(build->files.count + 1, sizeof(bool))};
        vector_each (site, &build->sites)
            page.own_period += site->tally.self.period;
        if (build > listing->annotation->builds.items)
            end_line(&page);
        print_heading(&page);
        print_source(&page);
        if (build->instructions.count)
            print_instructions(&page);
        print_other_files(&page);
        print_notes(&page);
        free(page.is_file_told);
        buffer_deinit(&page.line);
    }
}

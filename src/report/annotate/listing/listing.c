#include "report/annotate/listing/page.h"
#include "report/selection/description.h"

enum {
    MAX_NAMED_FUNCTIONS = 5,
    MAX_LISTED_BUILDS = 5,
};

static void print_heading(struct page *page)
{
    const struct build *build = page->build;
    const struct annotation *annotation = page->listing->annotation;
    page_append_text(page, build->functions.count > 1 ? annotation->function
                                                      : build->functions.items[0].name);
    buffer_printf(&page->line, " in %s", build->name);
    if (annotation->builds.count > 1) {
        buffer_printf(&page->line, " (%s%.12s, ", build->build_id_text ? "build " : "",
                      build->build_id_text ? build->build_id_text : "no build id");
        profile_ids_describe(&build->profiles, &page->line);
        buffer_append_char(&page->line, ')');
    }
    buffer_printf(&page->line, ": self %.2f%%", page_share_of(page, build->costs.self));
    if (page->own_period > build->costs.self.period)
        buffer_printf(&page->line, " (%.2f%% with inlined code)",
                      page_share_of(page, (struct cost){.period = page->own_period}));
    page_print_line(page, ", total %.2f%%", page_share_of(page, build->costs.total));
    size_t count = build->functions.count,
           shown = page->listing->is_full ? count : MIN_OF(count, MAX_NAMED_FUNCTIONS);
    for (size_t i = 0; count > 1 && i < shown; i++) {
        page_append_costs(page, &build->functions.items[i].costs);
        page_append_text(page, build->functions.items[i].name);
        page_end_line(page);
    }
    if (shown < count)
        page_print_line(page, "%25sand %zu more", "", count - shown);
}

static void print_notes(struct page *page)
{
    const struct build *build = page->build;
    bool lacks_lines = false;
    vector_each (site, &build->sites)
        lacks_lines |= !site->line && (build->problem || !site->file_id);
    if (lacks_lines)
        page_print_line(page, "Lines are missing: %s%s%s.",
                        build->problem ? build->problem : "the profile has none for this code",
                        build->remedy ? "; " : "", build->remedy ? build->remedy : "");
    if (build->kind == DSO_KERNEL && build->instructions.count && !build->code_problem)
        page_print_line(page,
                        "These are the image's instructions; a kernel patches some as it runs.");
    if (build->kind == DSO_JITDUMP && build->instructions.count && !build->code_problem)
        page_print_line(page,
                        "These are the instructions as compiled; a runtime may patch some later.");
}

void listing_print(const struct listing *listing)
{
    vector_each (build, &listing->annotation->builds) {
        struct page page = {.listing = listing,
                            .build = build,
                            .is_file_told = xcalloc(build->files.count + 1, sizeof(bool))};
        vector_each (site, &build->sites)
            page.own_period += site->costs.self.period;
        if (build > listing->annotation->builds.items)
            page_end_line(&page);
        print_heading(&page);
        if (listing->is_full || build - listing->annotation->builds.items < MAX_LISTED_BUILDS) {
            page_print_source(&page);
            if (build->instructions.count)
                page_print_instructions(&page);
            page_print_other_files(&page);
            print_notes(&page);
        } else {
            page_print_line(&page, "--full lists this build too.");
        }
        free(page.is_file_told);
        buffer_deinit(&page.line);
    }
}

#include "report/annotate/annotation.h"

#include "base/text.h"

#include "report/selection/subjects.h"

#include <ctype.h>

void annotation_init(struct annotation *annotation, const char *function, const char *dso,
                     bool wants_instructions, struct symbolizer *symbolizer)
{
    *annotation = (struct annotation){function, dso, wants_instructions, .symbolizer = symbolizer};
}

// The id of a source file, which is added if it is new. 0 for NULL.
static uint32_t build_add_file(struct build *build, const char *path)
{
    uint32_t id = intern_text(&build->paths, path);
    if (id > build->files.count)
        vector_push(&build->files, (struct source_file){.path = interner_text(&build->paths, id)});
    return id;
}

uint32_t build_learn_file(struct build *build, const struct source_frame *frame)
{
    if (!frame->file)
        return 0;
    SCOPED(buffer_deinit) struct buffer stored = {0};
    text_append_utf8(&stored, frame->file, strlen(frame->file));
    uint32_t id = build_add_file(build, buffer_text(&stored));
    struct source_file *file = &build->files.items[id - 1];
    if (!file->debug_path) {
        file->debug_path = interner_keep(&build->text, build->report.path);
        file->is_debug_file_downloaded = text_equal(build->report.source, "debuginfod");
    }
    file->last_line = MAX_OF(file->last_line, frame->line);
    struct source_evidence evidence =
        frame->evidence ? *frame->evidence : (struct source_evidence){0};
    // Assemblers write zeros for a file of which they were given no checksum.
    static const uint8_t zeros[sizeof file->md5];
    if (evidence.md5 && memcmp(evidence.md5, zeros, sizeof zeros) != 0) {
        file->has_md5 = true;
        memcpy(file->md5, evidence.md5, sizeof file->md5);
    }
    // An edit shifts every function below it, so the lowest function in the file is the best one by
    // which to notice an edit.
    if (evidence.declared_name && evidence.declared_line > file->declaration.line)
        file->declaration = (struct declaration){
            interner_keep(&build->text, evidence.declared_name), evidence.declared_line};
    return id;
}

// Whether a < after this text opens template arguments, unlike that of operator< or <T as U>::f.
static bool takes_arguments(struct buffer *text)
{
    if (!text->size)
        return false;
    char last = text->bytes[text->size - 1];
    return (isalnum((unsigned char)last) || strchr("_)] ", last)) &&
           !text_ends_with(buffer_text(text), "operator");
}

// Instantiations share their lines, so they are shown as one: std::sort<int*> as std::sort.
static const char *keep_plain_name(struct build *build, const char *name)
{
    if (!name)
        return NULL;
    SCOPED(buffer_deinit) struct buffer plain = {0};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '<' && (depth || takes_arguments(&plain)))
            depth++;
        else if (depth)
            depth -= *at == '>' && at[-1] != '-';
        else
            buffer_append_char(&plain, *at);
    }
    return interner_keep(&build->text, depth ? name : buffer_text(&plain));
}

// The line on which the stored frame's function is declared, if the debug info at hand has a frame
// with the same file and line; else 0.
static uint32_t declared_line_of(const struct source_frame *stored, const struct resolution *now)
{
    for (uint32_t i = 0; i < now->frame_count; i++)
        if (now->frames[i].evidence && now->frames[i].line == stored->line &&
            text_equal(now->frames[i].file, stored->file))
            return now->frames[i].evidence->declared_line;
    return 0;
}

uint32_t build_add_site(struct build *build, uint32_t parent_id, const struct source_frame *frame,
                        const struct resolution *now)
{
    struct site site = {.parent_id = parent_id,
                        .file_id = build_add_file(build, frame->file),
                        .line = frame->line,
                        .function = keep_plain_name(build, frame->name)};
    if (site.file_id) {
        struct source_file *file = &build->files.items[site.file_id - 1];
        file->last_line = MAX_OF(file->last_line, site.line);
    }
    uint64_t key[] = {parent_id, site.file_id, site.line, parent_id ? (uintptr_t)site.function : 0};
    uint32_t id = intern_bytes(&build->site_keys, key, sizeof key);
    if (id > build->sites.count)
        vector_push(&build->sites, site);
    if (!build->sites.items[id - 1].declared_line)
        build->sites.items[id - 1].declared_line = declared_line_of(frame, now);
    return id;
}

uint32_t build_add_function(struct build *build, const char *name)
{
    uint32_t id = intern_text(&build->function_names, name);
    if (id > build->functions.count)
        vector_push(&build->functions,
                    (struct annotated_function){.name = interner_text(&build->function_names, id)});
    return id;
}

bool annotation_covers(const struct annotation *annotation, const char *name)
{
    return name && (annotation->function ? function_name_matches(annotation->function, name)
                                         : text_equal(annotation->hottest_function, name));
}

static void build_deinit(struct build *build)
{

    vector_each (file, &build->files)
        vector_deinit(&file->lines);
    vector_deinit(&build->profiles);
    vector_deinit(&build->functions);
    vector_deinit(&build->sites);
    vector_deinit(&build->files);
    vector_deinit(&build->instructions);
    interner_deinit(&build->function_names);
    interner_deinit(&build->paths);
    interner_deinit(&build->site_keys);
    hash_map_deinit(&build->instruction_ids);
    interner_deinit(&build->text);
}

void annotation_deinit(struct annotation *annotation)
{
    vector_each (build, &annotation->builds)
        build_deinit(build);
    vector_deinit(&annotation->builds);
    interner_deinit(&annotation->build_keys);
    free(annotation->hottest_function);
    free(annotation->hottest_dso);
}

#include "report/annotate/annotation.h"

#include "base/text.h"
#include "report/annotate/machine_code.h"
#include "report/selection/subjects.h"

uint32_t build_add_file(struct build *build, const char *path)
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
    file->is_in_debug_info = true;
    file->last_line = MAX_OF(file->last_line, frame->line);
    // Assemblers write zeros for a file of which they were given no checksum.
    static const uint8_t zeros[sizeof file->md5];
    if (frame->file_md5 && memcmp(frame->file_md5, zeros, sizeof zeros) != 0) {
        file->has_md5 = true;
        memcpy(file->md5, frame->file_md5, sizeof file->md5);
    }
    // An edit anywhere above a function moves it, so the last one tells the most.
    if (frame->name && frame->declared_line > file->declaration.line)
        file->declaration = (struct declaration){frame->name, frame->declared_line};
    return id;
}

bool annotation_covers(const struct annotation *annotation, const char *name)
{
    return name && (annotation->function ? function_name_matches(annotation->function, name)
                                         : text_equal(annotation->hottest_function, name));
}

static void build_deinit(struct build *build)
{
    machine_code_close(build->code);
    dso_symbols_close(build->symbols);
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

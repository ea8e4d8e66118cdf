#include "import/frames.h"

#include "base/text.h"

struct function_index {
    struct interner signatures;
    struct hash_map ids;
};

// Only a mangled symbol tells overloads apart. Its clone suffix or version does not count.
static uint32_t signature_id(struct function_index *index, const char *linkage_name)
{
    if (!linkage_name ||
        !(text_starts_with(linkage_name, "_Z") || text_starts_with(linkage_name, "_D")))
        return 0;
    return intern_bytes(&index->signatures, linkage_name, strcspn(linkage_name, ".@"));
}

// Of the symbols of one function the shortest stands for it: foo rather than foo.cold.
static bool is_plainer(const char *symbol, const char *other)
{
    if (!symbol || !other || symbol == other)
        return !other;
    size_t length = strlen(symbol), other_length = strlen(other);
    return length < other_length || (length == other_length && strcmp(symbol, other) < 0);
}

static uint32_t intern_function(struct frames *frames, struct function_index *index,
                                uint32_t dso_id, const struct source_frame *source)
{
    uint32_t name_id = intern_text(&frames->names, source->name);
    if (!name_id)
        return 0;
    uint64_t key = (uint64_t)name_id << 32 | signature_id(index, source->linkage_name);
    uint32_t id = hash_map_number(&index->ids, key, dso_id);
    if (id > frames->functions.count)
        vector_push(&frames->functions, (struct function){dso_id, name_id, NULL});
    struct function *function = &frames->functions.items[id - 1];
    if (is_plainer(source->linkage_name, function->linkage_name))
        function->linkage_name = source->linkage_name;
    return id;
}

void frames_init(struct frames *frames, const struct locations *locations,
                 const struct resolved *resolved)
{
    *frames = (struct frames){0};
    struct function_index index = {0};
    vector_push(&frames->ends, 0);
    for (size_t i = 0; i < locations->all.count; i++) {
        const struct resolution *result = &resolved->lookups[i].result;
        for (uint32_t depth = 0; depth < result->frame_count; depth++) {
            const struct source_frame *source = &result->frames[depth];
            struct frame frame = {.file_id = intern_text(&frames->files, source->file),
                                  .line = source->line};
            frame.function_id =
                intern_function(frames, &index, locations->all.items[i].dso_id, source);
            vector_push(&frames->all, frame);
        }
        vector_push(&frames->ends, (uint32_t)frames->all.count);
    }
    interner_deinit(&index.signatures);
    hash_map_deinit(&index.ids);
}

void frames_write(const struct frames *frames, struct load *load)
{
    vector_each (file, &frames->files.strings)
        load_add(load, &(struct files_row){.path = file->bytes});
    vector_each (function, &frames->functions)
        load_add(load,
                 &(struct functions_row){.dso_id = function->dso_id,
                                         .name = interner_text(&frames->names, function->name_id),
                                         .linkage_name = function->linkage_name});
    for (uint32_t location_id = 1; location_id < frames->ends.count; location_id++) {
        size_t count;
        const struct frame *frame = frames_at(frames, location_id, &count);
        for (size_t depth = 0; depth < count; depth++, frame++)
            load_add(load, &(struct frames_row){.location_id = location_id,
                                                .inline_depth = (int64_t)depth,
                                                .is_inlined = depth + 1 < count,
                                                .function_id = frame->function_id,
                                                .file_id = frame->file_id,
                                                .line = null_if_zero(frame->line)});
    }
}

void frames_deinit(struct frames *frames)
{
    vector_deinit(&frames->all);
    vector_deinit(&frames->ends);
    vector_deinit(&frames->functions);
    interner_deinit(&frames->names);
    interner_deinit(&frames->files);
}

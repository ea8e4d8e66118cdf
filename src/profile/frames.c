#include "profile/frames.h"

#include "base/text.h"

// Only a mangled symbol tells overloads apart. Its clone suffix or version does not count.
static uint32_t signature_id(struct frames *frames, const char *linkage_name)
{
    if (!linkage_name ||
        !(text_starts_with(linkage_name, "_Z") || text_starts_with(linkage_name, "_D")))
        return 0;
    return intern_bytes(&frames->signatures, linkage_name, strcspn(linkage_name, ".@"));
}

// Of the symbols of one function the shortest stands for it: foo rather than foo.cold.
static bool is_plainer(const char *symbol, const char *other)
{
    if (!symbol || !other)
        return !other;
    size_t length = strlen(symbol), other_length = strlen(other);
    return length < other_length || (length == other_length && strcmp(symbol, other) < 0);
}

static uint32_t intern_function(struct frames *frames, uint32_t dso_id,
                                const struct source_frame *named)
{
    uint32_t name_id = intern_text(&frames->names, named->name);
    if (!name_id)
        return 0;
    uint64_t key = (uint64_t)name_id << 32 | signature_id(frames, named->linkage_name);
    uint32_t *id = hash_map_at(&frames->function_ids, key, dso_id);
    if (!*id) {
        vector_push(&frames->functions, (struct function){dso_id, name_id, NULL});
        *id = (uint32_t)frames->functions.count;
    }
    struct function *function = &frames->functions.items[*id - 1];
    if (is_plainer(named->linkage_name, function->linkage_name))
        function->linkage_name = arena_strdup(&frames->linkage_names, named->linkage_name);
    return *id;
}

void frames_add_location(struct frames *frames, uint32_t dso_id, const struct source_frame *named,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        vector_push(&frames->all,
                    (struct frame){intern_function(frames, dso_id, &named[i]),
                                   intern_text(&frames->files, named[i].file), named[i].line});
    vector_push(&frames->ends, (uint32_t)frames->all.count);
}

struct source_frame frames_describe(const struct frames *frames, const struct frame *frame)
{
    struct function function =
        frame->function_id ? frames->functions.items[frame->function_id - 1] : (struct function){0};
    return (struct source_frame){.name = interner_text(&frames->names, function.name_id),
                                 .linkage_name = function.linkage_name,
                                 .file = interner_text(&frames->files, frame->file_id),
                                 .line = frame->line};
}

void frames_deinit(struct frames *frames)
{
    vector_deinit(&frames->all);
    vector_deinit(&frames->ends);
    vector_deinit(&frames->functions);
    interner_deinit(&frames->names);
    interner_deinit(&frames->files);
    arena_deinit(&frames->linkage_names);
    interner_deinit(&frames->signatures);
    hash_map_deinit(&frames->function_ids);
}

#include "symbolize/inlined_statics.h"

#include "symbolize/namesakes.h"

// The static functions of some lookups, by dso and name.
struct statics {
    struct interner names;
    struct hash_map numbers;
    VECTOR(VECTOR(const char *)) files; // those that define a function of that name
};

// The function's number, from 1, or 0 if it is not static.
static uint32_t note_static(struct statics *statics, const struct lookup *lookup,
                            const struct source_frame *frame)
{
    if (!frame->name || !frame->local_to || !frame->local_to[0])
        return 0;
    uint32_t number = hash_map_number(&statics->numbers, (uintptr_t)lookup->symbols,
                                      intern_text(&statics->names, frame->name));
    if (number > statics->files.count)
        memset(vector_add(&statics->files), 0, sizeof *statics->files.items);
    vector_each (file, &statics->files.items[number - 1])
        if (strcmp(*file, frame->local_to) == 0)
            return number;
    vector_push(&statics->files.items[number - 1], frame->local_to);
    return number;
}

static void rename_statics(struct statics *statics, struct lookup *lookup, struct arena *storage)
{
    struct resolution *result = &lookup->result;
    for (uint32_t i = 0; i < result->frame_count; i++) {
        uint32_t number = note_static(statics, lookup, &result->frames[i]);
        if (!number || statics->files.items[number - 1].count < 2)
            continue;
        struct source_frame *frames =
            arena_copy(storage, result->frames, result->frame_count * sizeof *frames);
        SCOPED(buffer_deinit) struct buffer name = {0};
        buffer_append_text(&name, frames[i].name);
        namesakes_append_file(&name, frames[i].local_to, statics->files.items[number - 1].items,
                              statics->files.items[number - 1].count);
        frames[i].name = arena_strdup(storage, buffer_text(&name));
        result->frames = frames;
    }
}

void distinguish_inlined_statics(struct lookup *lookups, size_t count,
                                 struct arena *(*storage_of)(struct dso_symbols *))
{
    struct statics statics = {0};
    bool has_namesakes = false;
    for (const struct lookup *lookup = lookups; lookup < lookups + count; lookup++) {
        for (uint32_t i = 0; i < lookup->result.frame_count; i++) {
            uint32_t number = note_static(&statics, lookup, &lookup->result.frames[i]);
            has_namesakes |= number && statics.files.items[number - 1].count > 1;
        }
    }
    for (size_t i = 0; has_namesakes && i < count; i++)
        if (lookups[i].symbols)
            rename_statics(&statics, &lookups[i], storage_of(lookups[i].symbols));
    vector_each (files, &statics.files)
        vector_deinit(files);
    vector_deinit(&statics.files);
    interner_deinit(&statics.names);
    hash_map_deinit(&statics.numbers);
}

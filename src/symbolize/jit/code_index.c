#include "symbolize/jit/code_index.h"

#include "symbolize/jit/jit_name.h"

#include <xxhash.h>

enum {
    SEVERAL_SCRIPTS = 2 // no hash has this value, since each is made odd
};

static void note_script(struct code_index *index, const char *symbol)
{
    struct text_range script = jit_name_parse(symbol).file;
    size_t length = text_range_length(script);
    uint32_t hash = XXH32(script.next, length, 0) | 1;
    uint32_t *known = hash_map_at(&index->scripts_by_length, length, 0);
    *known = !*known || *known == hash ? hash : SEVERAL_SCRIPTS;
}

void code_index_init(struct code_index *index, const struct jit_dump *dump, const char *path)
{
    *index = (struct code_index){.dump = dump, .path = path, .end_offset = dump->first_record};
    // Threads may write their records between another's DEBUG_INFO and LOAD.
    struct hash_map waiting = {0}; // by code address: an index into `offsets`, plus one
    VECTOR(size_t) offsets = {0};
    struct jit_record record;
    for (size_t start = index->end_offset; jit_dump_next(dump, &index->end_offset, &record);
         start = index->end_offset) {
        if (record.type == JIT_DEBUG_INFO) {
            vector_push(&offsets, start);
            *hash_map_at(&waiting, record.address, 0) = (uint32_t)offsets.count;
        }
        if (record.type != JIT_LOAD || !record.code_offset)
            continue;
        struct indexed_code code = {record.code_offset, start, 0};
        uint32_t number = hash_map_get(&waiting, record.address, 0);
        if (number && offsets.items) {
            code.debug_info_offset = offsets.items[number - 1];
            offsets.items[number - 1] = 0;
        }
        if (code.debug_info_offset && dump->is_from_v8)
            note_script(index, record.name);
        vector_push(&index->codes, code);
    }
    hash_map_deinit(&waiting);
    vector_deinit(&offsets);
}

// The length of the code's script path, or 0 if the code may have inlined another script whose path
// is as long. An inlined function was hot, so it was compiled itself and its script has been noted.
static size_t unambiguous_script_length(const struct code_index *index, const char *symbol)
{
    struct jit_name name = jit_name_parse(symbol);
    size_t length = text_range_length(name.file);
    bool is_shared = hash_map_get(&index->scripts_by_length, length, 0) == SEVERAL_SCRIPTS;
    return is_shared && jit_name_is_optimized(&name) ? 0 : length;
}

static bool record_at(const struct code_index *index, size_t offset, enum jit_record_type type,
                      struct jit_record *record)
{
    return offset && jit_dump_next(index->dump, &offset, record) && record->type == type;
}

struct jit_symbol code_index_find(struct code_index *index, uint64_t file_offset)
{
    size_t count = vector_count_up_to(&index->codes, code_offset, file_offset);
    const struct indexed_code *code = count ? &index->codes.items[count - 1] : NULL;
    struct jit_record load, debug_info;
    if (!code || !record_at(index, code->load_offset, JIT_LOAD, &load) || !*load.name ||
        file_offset - code->code_offset >= load.code_size)
        return (struct jit_symbol){0};
    struct jit_symbol place = {.symbol = load.name};
    if (!record_at(index, code->debug_info_offset, JIT_DEBUG_INFO, &debug_info))
        return place;
    struct jit_function function = {load.name, load.code_size, index->path,
                                    index->dump->is_from_v8};
    if (index->lines_owner != code)
        index->are_lines_readable =
            jit_lines_read(&index->lines, index->dump, &debug_info, &function,
                           unambiguous_script_length(index, load.name));
    index->lines_owner = code;
    place.has_unreadable_lines = !index->are_lines_readable;
    const struct jit_line *line = jit_lines_find(&index->lines, file_offset - code->code_offset);
    if (line)
        place.line = *line;
    return place;
}

void code_index_deinit(struct code_index *index)
{
    vector_deinit(&index->codes);
    hash_map_deinit(&index->scripts_by_length);
    jit_lines_deinit(&index->lines);
}

#include "symbolize/jit/code_index.h"

#include "symbolize/jit/jit_name.h"

static bool record_at(const struct code_index *index, size_t offset, enum jit_record_type type,
                      struct jit_record *record)
{
    return offset && jit_dump_next(index->dump, &offset, record) && record->type == type;
}

static void note_v8_positions(struct code_index *index, bool is_baseline)
{
    struct jit_record load, debug_info;
    vector_each (code, &index->codes) {
        if (!record_at(index, code->debug_info_offset, JIT_DEBUG_INFO, &debug_info) ||
            !record_at(index, code->load_offset, JIT_LOAD, &load))
            continue;
        struct jit_name name = jit_name_parse(load.name);
        if (jit_name_is_baseline(&name) == is_baseline &&
            jit_lines_read(&index->lines, index->dump, &debug_info, load.name))
            v8_inlining_add(&index->inlining, load.name, &index->lines);
    }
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
        vector_push(&index->codes, code);
    }
    hash_map_deinit(&waiting);
    vector_deinit(&offsets);
    if (dump->is_from_v8) {
        note_v8_positions(index, true);
        note_v8_positions(index, false);
    }
}

static bool read_lines(struct code_index *index, const struct jit_record *load,
                       const struct jit_record *debug_info)
{
    struct jit_function function = {load->name, load->code_size, index->path,
                                    index->dump->is_from_v8};
    if (!jit_lines_read(&index->lines, index->dump, debug_info, load->name) ||
        !jit_lines_normalize(&index->lines, &function))
        return false;
    index->has_baseline = v8_inlining_correct(&index->inlining, load->name, &index->lines);
    return true;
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
    if (index->lines_owner != code)
        index->are_lines_readable = read_lines(index, &load, &debug_info);
    index->lines_owner = code;
    place.has_unreadable_lines = !index->are_lines_readable;
    const struct jit_line *line = jit_lines_find(&index->lines, file_offset - code->code_offset);
    if (line && line->line)
        place.line = *line;
    place.has_unknown_script = line && !line->line && index->dump->is_from_v8;
    place.lacks_baseline = place.has_unknown_script && !index->has_baseline;
    return place;
}

void code_index_deinit(struct code_index *index)
{
    vector_deinit(&index->codes);
    v8_inlining_deinit(&index->inlining);
    jit_lines_deinit(&index->lines);
}

// The field numbers are those of profile.proto in github.com/google/pprof.
#include "report/export/exports.h"

#include "base/text.h"
#include "store/query.h"

#include <libdeflate.h>

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
};

enum {
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    ENTRY_ID = 1, // of a mapping, location or function
    MAPPING_LIMIT = 3,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
};

struct pprof {
    struct interner *texts;
    struct hash_map string_ids, mapping_ids, function_ids;
    uint32_t location_count;
    struct buffer profile, sample, location, entry, part;
};

static void put_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_char(out, (char)(value | 0x80));
    buffer_append_char(out, (char)value);
}

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

// Leaves `content` empty.
static void put_message(struct buffer *out, unsigned field, struct buffer *content)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, content->size);
    buffer_append(out, content->bytes, content->size);
    content->size = 0;
}

// The index of a text in the string table, where 0 is the empty string.
static uint32_t string_of(struct pprof *pprof, uint32_t text)
{
    size_t count = pprof->string_ids.count;
    uint32_t id = text ? hash_map_number(&pprof->string_ids, text, 0) : 0;
    if (id > count) {
        SCOPED(buffer_deinit) struct buffer content = {0};
        buffer_append_text(&content, interner_text(pprof->texts, text));
        put_message(&pprof->profile, PROFILE_STRING, &content);
    }
    return id;
}

static uint32_t string_of_text(struct pprof *pprof, const char *text)
{
    return string_of(pprof, intern_text(pprof->texts, text));
}

// Addresses are the binary's own, so a mapping starts at 0. It claims to be symbolized, because
// pprof would otherwise name its code after whatever file has that path today.
static uint32_t mapping_of(struct pprof *pprof, const struct code_dso *dso)
{
    size_t count = pprof->mapping_ids.count;
    uint32_t id = hash_map_number(&pprof->mapping_ids, dso->path, dso->build_id);
    if (id > count) {
        put_number(&pprof->entry, ENTRY_ID, id);
        put_number(&pprof->entry, MAPPING_LIMIT, UINT64_MAX);
        put_number(&pprof->entry, MAPPING_PATH, string_of(pprof, dso->path));
        put_number(&pprof->entry, MAPPING_BUILD_ID, string_of(pprof, dso->build_id));
        for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
            put_number(&pprof->entry, flag, true);
        put_message(&pprof->profile, PROFILE_MAPPING, &pprof->entry);
    }
    return id;
}

static uint32_t function_of(struct pprof *pprof, const struct code_frame *frame)
{
    size_t count = pprof->function_ids.count;
    uint64_t names = (uint64_t)frame->name << 32 | frame->linkage_name;
    uint32_t id = hash_map_number(&pprof->function_ids, names, frame->file);
    if (id > count) {
        put_number(&pprof->entry, ENTRY_ID, id);
        put_number(&pprof->entry, FUNCTION_NAME, string_of(pprof, frame->name));
        // pprof rewrites a name that equals the system name, dropping whatever is in brackets.
        if (frame->linkage_name != frame->name)
            put_number(&pprof->entry, FUNCTION_SYSTEM_NAME, string_of(pprof, frame->linkage_name));
        put_number(&pprof->entry, FUNCTION_FILE, string_of(pprof, frame->file));
        put_message(&pprof->profile, PROFILE_FUNCTION, &pprof->entry);
    }
    return id;
}

static uint32_t add_location(struct pprof *pprof, const struct stack_table *table, uint32_t index)
{
    const struct code_location *location = &table->locations.items[index];
    put_number(&pprof->location, ENTRY_ID, ++pprof->location_count);
    if (location->dso)
        put_number(&pprof->location, LOCATION_MAPPING,
                   mapping_of(pprof, &table->dsos.items[location->dso]));
    put_number(&pprof->location, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < MAX_OF(location->frame_count, 1); i++) {
        struct code_frame frame = {0};
        if (location->frame_count)
            frame = table->frames.items[location->first_frame + i];
        if (!frame.name)
            frame.name = stack_table_placeholder(table, location->dso);
        uint32_t function = function_of(pprof, &frame);
        put_number(&pprof->entry, LINE_FUNCTION, function);
        put_number(&pprof->entry, LINE_NUMBER, frame.line);
        put_message(&pprof->location, LOCATION_LINE, &pprof->entry);
    }
    put_message(&pprof->profile, PROFILE_LOCATION, &pprof->location);
    return pprof->location_count;
}

static void add_sample(struct pprof *pprof, const struct stack_table *table,
                       const struct stack_cost *cost, uint32_t *location_ids)
{
    uint32_t stack = (uint32_t)cost->stack;
    do {
        uint32_t location = table->stacks.items[stack].location;
        if (!location_ids[location])
            location_ids[location] = add_location(pprof, table, location);
        put_varint(&pprof->part, location_ids[location]);
    } while ((stack = table->stacks.items[stack].parent));
    put_message(&pprof->sample, SAMPLE_LOCATIONS, &pprof->part);
    put_varint(&pprof->part, cost->cost.samples);
    put_varint(&pprof->part, cost->cost.period);
    put_message(&pprof->sample, SAMPLE_VALUES, &pprof->part);
    if (cost->thread) {
        put_number(&pprof->part, LABEL_KEY, string_of_text(pprof, "thread"));
        put_number(&pprof->part, LABEL_TEXT, string_of(pprof, cost->thread));
        put_message(&pprof->sample, SAMPLE_LABEL, &pprof->part);
    }
    put_message(&pprof->profile, PROFILE_SAMPLE, &pprof->sample);
}

// pprof takes the first mapping for the program. The first file that was mapped is the best guess.
static void add_main_mapping(struct pprof *pprof, const struct stack_table *table)
{
    vector_each (dso, &table->dsos) {
        const char *name = interner_text(pprof->texts, dso->name);
        if (name && name[0] != '[' && !strstr(name, ".so") && !strstr(name, ".ko")) {
            mapping_of(pprof, dso);
            return;
        }
    }
}

static void add_profile(void *context, const struct profile_stacks *stacks)
{
    uint32_t *location_ids = xcalloc(stacks->table->locations.count, sizeof *location_ids);
    add_main_mapping(context, stacks->table);
    for (size_t i = 0; i < stacks->cost_count; i++)
        add_sample(context, stacks->table, &stacks->costs[i], location_ids);
    free(location_ids);
}

static void add_value_type(struct pprof *pprof, enum profile_field field, const char *name,
                           const char *unit)
{
    put_number(&pprof->entry, VALUE_TYPE_NAME, string_of_text(pprof, name));
    put_number(&pprof->entry, VALUE_TYPE_UNIT, string_of_text(pprof, unit));
    put_message(&pprof->profile, field, &pprof->entry);
}

static struct error *add_duration(struct pprof *pprof, const struct stack_source *source)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT CAST(sum(p.duration_ns) AS BIGINT) FROM profiles p"
                             " JOIN events e ON e.profile_id = p.id WHERE e.id IN (");
    selection_append_ids(&source->selection, SIDE_CHOSEN, &sql);
    buffer_append_char(&sql, ')');
    struct query *query;
    TRY(query_start(source->store, buffer_text(&sql), NULL, 0, &query));
    const struct value *row = query_next(query);
    if (row && row[0].type == VALUE_INTEGER)
        put_number(&pprof->profile, PROFILE_DURATION, (uint64_t)row[0].integer);
    return query_finish(query);
}

static void write_gzipped(const struct buffer *content, FILE *out)
{
    enum {
        LEVEL = 4
    };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
    if (!compressor)
        memory_exhausted();
    size_t room = libdeflate_gzip_compress_bound(compressor, content->size);
    char *bytes = xmalloc(room);
    fwrite(bytes, 1,
           libdeflate_gzip_compress(compressor, content->bytes, content->size, bytes, room), out);
    free(bytes);
    libdeflate_free_compressor(compressor);
}

static void pprof_deinit(struct pprof *pprof)
{
    hash_map_deinit(&pprof->string_ids);
    hash_map_deinit(&pprof->mapping_ids);
    hash_map_deinit(&pprof->function_ids);
    buffer_deinit(&pprof->profile);
    buffer_deinit(&pprof->sample);
    buffer_deinit(&pprof->location);
    buffer_deinit(&pprof->entry);
    buffer_deinit(&pprof->part);
}

struct error *export_pprof(struct stack_source *source, FILE *out)
{
    SCOPED(pprof_deinit) struct pprof pprof = {.texts = &source->texts};
    const struct selection *selection = &source->selection;
    const char *unit = text_equal(selection->unit, "nanoseconds") ? selection->unit : "count";
    put_message(&pprof.profile, PROFILE_STRING, &(struct buffer){0});
    add_value_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_value_type(&pprof, PROFILE_SAMPLE_TYPE, selection->event, unit);
    add_value_type(&pprof, PROFILE_PERIOD_TYPE, selection->event, unit);
    TRY(add_duration(&pprof, source));
    TRY(stack_source_visit(source, add_profile, &pprof));
    write_gzipped(&pprof.profile, out);
    return NULL;
}

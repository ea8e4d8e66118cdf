// The field numbers are those of profile.proto in github.com/google/pprof.
#include "report/export/exports.h"

#include "base/text.h"
#include "report/gzip.h"

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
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
    struct interner strings;
    struct hash_map mapping_ids, function_ids;
    uint32_t location_count;
    uint64_t duration_ns;
    uint64_t start_ns; // the earliest since 1970, or 0
    bool is_start_guessed;
    struct buffer profile, sample, location, entry, part;
};

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_append_varint(out, field << 3);
    buffer_append_varint(out, value);
}

// Leaves `content` empty.
static void put_message(struct buffer *out, unsigned field, struct buffer *content)
{
    buffer_append_varint(out, field << 3 | 2);
    buffer_append_varint(out, content->size);
    buffer_append(out, content->bytes, content->size);
    content->size = 0;
}

// The index of a text in the string table, where 0 is the empty string.
static uint32_t string_of(struct pprof *pprof, const char *text)
{
    size_t count = pprof->strings.strings.count;
    uint32_t id = intern_text(&pprof->strings, text);
    if (id > count) {
        SCOPED(buffer_deinit) struct buffer content = {0};
        buffer_append_text(&content, text);
        put_message(&pprof->profile, PROFILE_STRING, &content);
    }
    return id;
}

// Addresses are the binary's own, so a mapping starts at 0. It claims to be symbolized, because
// pprof would otherwise name its code after whatever file has that path today.
static uint32_t mapping_of(struct pprof *pprof, const struct dsos_row *dso)
{
    size_t count = pprof->mapping_ids.count;
    uint32_t path = string_of(pprof, dso->path), build_id = string_of(pprof, dso->build_id);
    uint32_t id = hash_map_number(&pprof->mapping_ids, path, build_id);
    if (id > count) {
        put_number(&pprof->entry, ENTRY_ID, id);
        put_number(&pprof->entry, MAPPING_LIMIT, UINT64_MAX);
        put_number(&pprof->entry, MAPPING_PATH, path);
        put_number(&pprof->entry, MAPPING_BUILD_ID, build_id);
        for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
            put_number(&pprof->entry, flag, true);
        put_message(&pprof->profile, PROFILE_MAPPING, &pprof->entry);
    }
    return id;
}

static uint32_t function_of(struct pprof *pprof, struct source_frame frame)
{
    size_t count = pprof->function_ids.count;
    uint32_t name = string_of(pprof, frame.name), symbol = string_of(pprof, frame.linkage_name);
    uint32_t file = string_of(pprof, frame.file);
    uint32_t id = hash_map_number(&pprof->function_ids, (uint64_t)name << 32 | symbol, file);
    if (id > count) {
        put_number(&pprof->entry, ENTRY_ID, id);
        put_number(&pprof->entry, FUNCTION_NAME, name);
        // pprof rewrites a name that equals the system name, dropping whatever is in brackets.
        if (symbol != name)
            put_number(&pprof->entry, FUNCTION_SYSTEM_NAME, symbol);
        put_number(&pprof->entry, FUNCTION_FILE, file);
        put_message(&pprof->profile, PROFILE_FUNCTION, &pprof->entry);
    }
    return id;
}

static uint32_t add_location(struct pprof *pprof, const struct profile *profile, uint32_t id)
{
    const struct dsos_row *dso = profile_location_dso(profile, id);
    put_number(&pprof->location, ENTRY_ID, ++pprof->location_count);
    if (dso)
        put_number(&pprof->location, LOCATION_MAPPING, mapping_of(pprof, dso));
    int64_t address = id ? profile->addresses.items[id - 1] : 0;
    put_number(&pprof->location, LOCATION_ADDRESS,
               address == SQL_NULL ? profile->locations.items[id - 1].offset : (uint64_t)address);
    SCOPED(buffer_deinit) struct buffer scratch = {0};
    size_t count;
    for (const struct frame *frame = frames_at(&profile->frames, id, &count); count--; frame++) {
        struct source_frame named = frames_describe(&profile->frames, frame);
        named.name = profile_frame_name(profile, id, frame, &scratch);
        uint32_t function = function_of(pprof, named);
        put_number(&pprof->entry, LINE_FUNCTION, function);
        put_number(&pprof->entry, LINE_NUMBER, frame->line);
        put_message(&pprof->location, LOCATION_LINE, &pprof->entry);
    }
    put_message(&pprof->profile, PROFILE_LOCATION, &pprof->location);
    return pprof->location_count;
}

static void add_sample(struct pprof *pprof, const struct scoped_profile *stacks,
                       const struct cost_entry *entry, uint32_t *location_ids)
{
    const struct call_tree *tree = &stacks->profile->tree;
    uint32_t stack = entry->key.stack_id;
    do {
        uint32_t location = call_tree_location_id(tree, stack);
        if (!location_ids[location])
            location_ids[location] = add_location(pprof, stacks->profile, location);
        buffer_append_varint(&pprof->part, location_ids[location]);
    } while (stack && (stack = tree->nodes.items[stack - 1].parent_id));
    put_message(&pprof->sample, SAMPLE_LOCATIONS, &pprof->part);
    buffer_append_varint(&pprof->part, entry->cost.samples);
    buffer_append_varint(&pprof->part, entry->cost.period);
    put_message(&pprof->sample, SAMPLE_VALUES, &pprof->part);
    const char *thread = scoped_thread_name(stacks, entry);
    if (thread) {
        put_number(&pprof->part, LABEL_KEY, string_of(pprof, "thread"));
        put_number(&pprof->part, LABEL_TEXT, string_of(pprof, thread));
        put_message(&pprof->sample, SAMPLE_LABEL, &pprof->part);
    }
    put_message(&pprof->profile, PROFILE_SAMPLE, &pprof->sample);
}

static bool is_program(const struct dsos_row *dso)
{
    return text_equal(dso->kind, "file") && dso->name[0] != '[' &&
           !text_ends_with(dso->name, ".so") && !strstr(dso->name, ".so.");
}

// pprof takes the first mapping for the program. The first file that was mapped is the best guess.
static void add_main_mapping(struct pprof *pprof, const struct profile *profile)
{
    vector_each (dso, &profile->dsos)
        if (is_program(dso)) {
            mapping_of(pprof, dso);
            return;
        }
}

static struct error *add_profile(void *context, const struct scoped_profile *stacks)
{
    struct pprof *pprof = context;
    uint32_t *location_ids = xcalloc(stacks->profile->locations.count + 1, sizeof *location_ids);
    pprof->duration_ns += zero_if_null(stacks->profile->header.duration_ns);
    uint64_t start_ns = zero_if_null(stacks->profile->header.started_at);
    if (start_ns && (!pprof->start_ns || start_ns < pprof->start_ns)) {
        pprof->start_ns = start_ns;
        pprof->is_start_guessed = !stacks->profile->header.started_at_is_exact;
    }
    add_main_mapping(pprof, stacks->profile);
    vector_each (entry, &stacks->costs->entries)
        add_sample(pprof, stacks, entry, location_ids);
    free(location_ids);
    return NULL;
}

static void add_value_type(struct pprof *pprof, enum profile_field field, const char *name,
                           const char *unit)
{
    put_number(&pprof->entry, VALUE_TYPE_NAME, string_of(pprof, name));
    put_number(&pprof->entry, VALUE_TYPE_UNIT, string_of(pprof, unit));
    put_message(&pprof->profile, field, &pprof->entry);
}

static void pprof_deinit(struct pprof *pprof)
{
    interner_deinit(&pprof->strings);
    hash_map_deinit(&pprof->mapping_ids);
    hash_map_deinit(&pprof->function_ids);
    buffer_deinit(&pprof->profile);
    buffer_deinit(&pprof->sample);
    buffer_deinit(&pprof->location);
    buffer_deinit(&pprof->entry);
    buffer_deinit(&pprof->part);
}

struct error *export_pprof(struct scope *scope, bool by_thread, FILE *out)
{
    SCOPED(pprof_deinit) struct pprof pprof = {0};
    const struct selection *selection = &scope->selection;
    const char *unit = text_equal(selection->unit, "nanoseconds") ? selection->unit : "count";
    put_message(&pprof.profile, PROFILE_STRING, &(struct buffer){0});
    add_value_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_value_type(&pprof, PROFILE_SAMPLE_TYPE, selection->event, unit);
    add_value_type(&pprof, PROFILE_PERIOD_TYPE, selection->event, unit);
    TRY(scope_visit(scope, by_thread, add_profile, &pprof));
    put_number(&pprof.profile, PROFILE_DURATION, pprof.duration_ns);
    put_number(&pprof.profile, PROFILE_TIME, pprof.start_ns);
    if (pprof.is_start_guessed)
        put_number(&pprof.profile, PROFILE_COMMENT,
                   string_of(&pprof, "The time is guessed from the recording's file."));
    // The mean, since perf varies the period to hold a frequency.
    struct cost kept = scope->kept[SIDE_CHOSEN];
    put_number(&pprof.profile, PROFILE_PERIOD, kept.period / kept.samples);
    gzip_write(&pprof.profile, out);
    return NULL;
}

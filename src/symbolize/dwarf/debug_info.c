#include "base/text.h"
#include "search/debug_search.h"
#include "symbolize/dwarf/definitions.h"
#include "symbolize/dwarf/internal_symbols.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/dwarf/scope_names.h"
#include "symbolize/dwarf/scopes.h"
#include "symbolize/dwarf/units.h"

#include <elfutils/version.h>

enum {
    MAX_INLINE_DEPTH = 1024,
    MAX_UNITS_AT_ONE_ADDRESS = 4, // every unit that uses a C++ inline function may claim its code
    READER_BYTES_PER_UNIT = 8 << 10, // roughly what libdw holds
};

struct debug_info *debug_info_new(const struct dso_query *query, const struct elf_file *file,
                                  const struct symbol_table *symbols, unsigned workspace_count)
{
    struct debug_info *info = xcalloc(1, sizeof *info + workspace_count * sizeof(struct reader));
    info->symbols = symbols;
    info->reader_count = workspace_count;
    for (unsigned i = 0; i < workspace_count; i++)
        info->readers[i].info = info;
    pthread_mutex_init(&info->internal_symbols.lock, NULL);
    pthread_mutex_init(&info->ranges_lock, NULL);
    pthread_mutex_init(&info->definitions_lock, NULL);
    info->supplement = find_supplement(query, file);
    // If libdw saw the link, it would take whatever file is there.
    debug_image_plan(&info->image, file, FOR_LINES, supplement_path(file) && !info->supplement);
    if (info->supplement)
        debug_image_plan(&info->supplement_image, info->supplement, FOR_LINES, false);
    uint64_t cache_size = query->search->disk_cache_size;
    cached_image_fetch(&info->cached, &info->image, cache_size);
    unit_cache_init(&info->unit_cache, &info->cached);
    if (info->supplement)
        cached_image_fetch(&info->cached_supplement, &info->supplement_image, cache_size);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    for (unsigned i = 0; i < info->reader_count; i++)
        reader_close(&info->readers[i]);
    units_deinit(info);
    internal_symbols_deinit(&info->internal_symbols);
    unit_cache_deinit(&info->unit_cache);
    cached_image_deinit(&info->cached);
    cached_image_deinit(&info->cached_supplement);
    debug_image_deinit(&info->image);
    debug_image_deinit(&info->supplement_image);
    elf_file_close(info->supplement);
    buffer_deinit(&info->problem);
    pthread_mutex_destroy(&info->ranges_lock);
    pthread_mutex_destroy(&info->definitions_lock);
    interner_deinit(&info->all_definitions);
    hash_map_deinit(&info->sequence_counts);
    error_free(info->damage);
    free(info);
}

size_t debug_info_step_count(void)
{
    return 2 * DEBUG_SECTION_COUNT + 1;
}

void debug_info_prepare(struct debug_info *info, size_t step)
{
    // Nothing takes nearly as long as inflating .debug_info, so the second step helps with that.
    size_t part = step ? step - 1 : 0;
    if (step == 1)
        debug_image_prefault(&info->image, DEBUG_INFO);
    else
        debug_image_fill(part % 2 ? &info->supplement_image : &info->image,
                         (enum debug_section)(part / 2));
}

void debug_info_index(struct debug_info *info)
{
    struct reader *reader = &info->readers[0];
    info->damage =
        error_first(debug_image_check(&info->image), debug_image_check(&info->supplement_image));
    if (!info->damage) {
        cached_image_store(&info->cached);
        cached_image_store(&info->cached_supplement);
    }
    if (!info->damage && (!reader_open(reader) || !units_index(reader)))
        info->damage = error_new("%s: its DWARF is damaged", info->image.file->path);
    // For split DWARF, reader_open must open the file by its path instead.
    if (info->has_skeletons)
        reader_close(reader);
}

static void reverse_frames(struct workspace *workspace)
{
    struct source_frame *first = workspace->frames.items,
                        *last = first + workspace->frames.count - 1;
    for (; first < last; first++, last--) {
        struct source_frame frame = *first;
        *first = *last;
        *last = frame;
    }
}

static struct source_frame frame_of(struct reader *reader, struct unit *unit,
                                    const struct code_scope *scope)
{
    struct function_names names = scope_names(reader, unit, scope);
    return (struct source_frame){
        .name = names.name, .linkage_name = names.linkage_name, .local_to = names.local_to};
}

// Gives the workspace's reader, and the unit at `address` or NULL.
static struct unit *begin_at(struct debug_info *info, struct workspace *workspace, uint64_t address,
                             struct reader **reader)
{
    *reader = &info->readers[workspace->index];
    (*reader)->workspace = workspace;
    return info->units.count && reader_open(*reader) ? unit_at(*reader, address) : NULL;
}

struct source_frame debug_info_function_at(struct debug_info *info, struct workspace *workspace,
                                           uint64_t address)
{
    struct reader *reader;
    struct unit *unit = begin_at(info, workspace, address, &reader);
    struct code_scope *scope = unit ? scope_child_at(reader, unit, &unit->root, address) : NULL;
    return scope ? frame_of(reader, unit, scope) : (struct source_frame){0};
}

// The first of the ranges that start at `start`; the others follow it.
static size_t first_range_at(const struct range_index *index, uint64_t start)
{
    return partition_point(i, 0, index->ranges.count, index->ranges.items[i].start < start);
}

static void add_functions_of_unit(struct reader *reader, struct unit *unit, uint64_t entry,
                                  struct source_frames *functions)
{
    if (!scope_child_at(reader, unit, &unit->root, entry))
        return;
    const struct range_index *index = &unit->root.child_ranges;
    for (size_t i = first_range_at(index, entry);
         i < index->ranges.count && index->ranges.items[i].start == entry; i++)
        vector_push(functions,
                    frame_of(reader, unit, &unit->root.children[index->ranges.items[i].value]));
}

void debug_info_functions_starting_at(struct debug_info *info, struct workspace *workspace,
                                      uint64_t entry, struct source_frames *functions)
{
    struct reader *reader;
    struct unit *unit = begin_at(info, workspace, entry, &reader);
    if (!unit)
        return;
    add_functions_of_unit(reader, unit, entry, functions);
    const struct range_index *index = &info->listed_ranges;
    size_t first = first_range_at(index, entry);
    size_t end = MIN_OF(index->ranges.count, first + MAX_UNITS_AT_ONE_ADDRESS);
    for (size_t i = first; i < end && index->ranges.items[i].start == entry; i++)
        add_functions_of_unit(reader, &info->units.items[index->ranges.items[i].value], entry,
                              functions);
}

const struct interner *debug_info_definitions_near(struct debug_info *info,
                                                   struct workspace *workspace, uint64_t address,
                                                   enum definition_scope where,
                                                   struct interner *scratch)
{
    struct reader *reader;
    struct unit *unit = begin_at(info, workspace, address, &reader);
    struct code_scope *scope = unit ? scope_child_at(reader, unit, &unit->root, address) : NULL;
    Dwarf_Die die;
    if (!scope || !reader_scope_die(reader, unit, scope, &die))
        return NULL;
    // With LTO the compiler too folds across units, and origins lie in other units than their code.
    Dwarf_Die origin = die;
    die_move_to_origin(&origin);
    if (where == ALL_UNITS ||
        (where == COMPILED_TOGETHER && origin.cu != die.cu && !info->supplement))
        return all_definitions(reader);
    definitions_of_unit(reader, unit, scratch);
    return scratch;
}

// The frame of a scope, which may be NULL, at a line of one of the unit's files.
static struct source_frame frame_at_line(struct reader *reader, struct unit *unit,
                                         const struct code_scope *scope, uint32_t file,
                                         uint32_t line)
{
    struct source_frame frame = scope ? frame_of(reader, unit, scope) : (struct source_frame){0};
    frame.file = unit_file_path(reader, unit, file);
    frame.line = frame.file ? line : 0;
    if (!frame.file || !reader->workspace->describes_sources)
        return frame;
    struct source_evidence *evidence =
        arena_allocate(&reader->workspace->strings.arena, sizeof *evidence);
    *evidence =
        (struct source_evidence){.md5 = unit_lines(reader, unit)->header.files.items[file].md5};
    frame.evidence = evidence;
    Dwarf_Die die;
    if (!scope || !reader_scope_die(reader, unit, scope, &die))
        return frame;
    // libdw does not name file 0, which in DWARF 5 is the unit's own.
    const char *declared_in = dwarf_decl_file(&die);
    if (declared_in ? text_equal(path_last_part(declared_in), path_last_part(frame.file)) : !file)
        *evidence = (struct source_evidence){evidence->md5, die_text(&die, DW_AT_name),
                                             (uint32_t)die_number(&die, DW_AT_decl_line)};
    return frame;
}

void debug_info_resolve(struct debug_info *info, struct workspace *workspace, uint64_t address)
{
    struct reader *reader;
    struct unit *unit = begin_at(info, workspace, address, &reader);
    if (!unit)
        return;
    // The functions that contain an inlined call are at the line of that call.
    struct code_scope *scope = scope_child_at(reader, unit, &unit->root, address);
    for (struct code_scope *call; scope && workspace->frames.count < MAX_INLINE_DEPTH &&
                                  (call = scope_child_at(reader, unit, scope, address));
         scope = call) {
        vector_push(&workspace->frames,
                    frame_at_line(reader, unit, scope, call->call_file, call->call_line));
        if (workspace->no_inline)
            return;
    }
    struct line_row row = line_table_find(unit_lines(reader, unit), address);
    struct source_frame frame = frame_at_line(reader, unit, scope, row.file, row.line);
    if (frame.name || frame.file || workspace->frames.count) {
        vector_push(&workspace->frames, frame);
        reverse_frames(workspace);
    }
}

static const char *explain_missing_split_file(struct debug_info *info, const struct unit *unit)
{
    Dwarf_Die skeleton;
    bool has_skeleton = reader_open(&info->readers[0]) &&
                        dwarf_offdie(info->readers[0].main.dwarf, unit->die_offset, &skeleton);
    char *path = has_skeleton ? split_file_path(&skeleton) : NULL;
    buffer_printf(&info->problem,
                  "inlined functions are missing, because the split DWARF file %s is absent, "
                  "unreadable or from another build",
                  path ? path : "of a unit");
    free(path);
    return _ELFUTILS_PREREQ(0, 191) ? "put the .dwo files where they were built, or them or the "
                                      ".dwp beside the binary, then run `perf2db symbolize`"
                                    : "put the .dwo files where they were built, or beside the "
                                      "binary, then run `perf2db symbolize`; a .dwp file "
                                      "needs perf2db built with elfutils 0.191 or later";
}

// Writes the problem and gives the remedy; NULL if all is well.
static const char *explain(struct debug_info *info)
{
    static const char replace_it[] = "install the file again, then run `perf2db symbolize`";
    const struct elf_file *file = info->image.file;
    if (info->damage) {
        buffer_append_text(&info->problem, info->damage->message);
        return replace_it;
    }
    if (mapped_file_shrank(&info->cached.entry) ||
        mapped_file_shrank(&info->cached_supplement.entry)) {
        buffer_printf(&info->problem,
                      "%s: its entry in the disk cache became unreadable while in use", file->path);
        return "run `perf2db symbolize`";
    }
    if (supplement_path(file) && !info->supplement) {
        buffer_printf(&info->problem,
                      "some inlined functions have no names, because %s, which dwz moved them "
                      "to, is absent or from another build",
                      supplement_path(file));
        return "put that file in a folder, and give that to `perf2db symbolize` as --debug-dir DIR";
    }
    vector_each (unit, &info->units) {
        if (unit->problem == UNIT_LACKS_SPLIT_FILE)
            return explain_missing_split_file(info, unit);
        if (unit->problem == UNIT_DAMAGED || unit->has_damaged_lines || info->has_unreadable_unit) {
            buffer_printf(&info->problem, "%s: a part of its DWARF is damaged", file->path);
            return replace_it;
        }
    }
    return NULL;
}

struct symbol_report debug_info_report(struct debug_info *info)
{
    info->problem.size = 0;
    const char *remedy = explain(info);
    return (struct symbol_report){.problem = remedy ? buffer_text(&info->problem) : NULL,
                                  .remedy = remedy};
}

static size_t image_memory_size(const struct debug_image *image)
{
    size_t size = 0;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        size += image->parts[i].content.size;
    return size;
}

size_t debug_info_memory_size(const struct debug_info *info)
{
    size_t size = image_memory_size(&info->image) + image_memory_size(&info->supplement_image);
    vector_each (unit, &info->units)
        size += sizeof *unit + unit->scopes.total_size + line_table_memory_size(&unit->lines);
    for (const struct reader *reader = info->readers; reader < info->readers + info->reader_count;
         reader++)
        if (reader->main.dwarf)
            size += info->units.count * READER_BYTES_PER_UNIT +
                    reader->name_numbers.capacity * sizeof(struct hash_slot) +
                    reader->child_dies.capacity * sizeof(void *);
    return size;
}

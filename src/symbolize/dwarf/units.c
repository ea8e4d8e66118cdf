#include "symbolize/dwarf/units.h"

#include "symbolize/dwarf/reader.h"

// False if the unit names a line table that is damaged.
static bool read_lines(struct debug_info *info, Dwarf_Die *die, struct line_table *table)
{
    if (!dwarf_hasattr(die, DW_AT_stmt_list))
        return true;
    uint64_t offset = die_number(die, DW_AT_stmt_list);
    struct cursor saved;
    if (unit_cache_find(&info->unit_cache, dwarf_dieoffset(die), RECORD_OF_LINES, &saved))
        return line_table_restore(table, &info->image, offset, saved);
    if (!line_table_read(table, &info->image, offset))
        return false;
    SCOPED(buffer_deinit) struct buffer record = {0};
    line_table_save(table, &record);
    unit_cache_add(&info->unit_cache, dwarf_dieoffset(die), RECORD_OF_LINES,
                   (struct span){(const uint8_t *)record.bytes, record.size});
    return true;
}

static void add_listed_ranges(struct reader *reader, const struct hash_map *unit_numbers)
{
    struct debug_info *info = reader->info;
    Dwarf_Aranges *list;
    size_t count;
    if (dwarf_getaranges(reader->main.dwarf, &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off die_offset;
        if (dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &die_offset) != 0)
            continue;
        uint32_t number = hash_map_get(unit_numbers, die_offset, 0);
        if (!number || !debug_image_is_live(&info->image, start))
            continue;
        range_index_add(&info->listed_ranges, start, start + size, number - 1);
        info->units.items[number - 1].is_listed = true;
    }
    range_index_finish(&info->listed_ranges);
}

bool units_index(struct reader *reader)
{
    struct debug_info *info = reader->info;
    SCOPED(hash_map_deinit) struct hash_map unit_numbers = {0};
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    uint8_t type;
    int end;
    while (!(end = dwarf_get_units(reader->main.dwarf, cu, &cu, NULL, &type, &die, NULL))) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        *vector_add(&info->units) = (struct unit){.die_offset = dwarf_dieoffset(&die),
                                                  .is_skeleton = type == DW_UT_skeleton};
        *hash_map_at(&unit_numbers, dwarf_dieoffset(&die), 0) = (uint32_t)info->units.count;
        info->has_skeletons |= type == DW_UT_skeleton;
    }
    vector_each (unit, &info->units) {
        pthread_mutex_init(&unit->scopes_lock, NULL);
        pthread_mutex_init(&unit->lines_lock, NULL);
    }
    add_listed_ranges(reader, &unit_numbers);
    return end > 0;
}

static void add_unlisted_ranges(struct reader *reader)
{
    struct debug_info *info = reader->info;
    Dwarf_Die die;
    for (size_t i = 0; i < info->units.count; i++) {
        if (info->units.items[i].is_listed)
            continue;
        reader_note_unit(reader, &info->units.items[i]);
        if (dwarf_offdie(reader->main.dwarf, info->units.items[i].die_offset, &die) &&
            dwarf_tag(&die) != DW_TAG_invalid)
            die_add_ranges(info, &die, &info->unlisted_ranges, i);
        else
            info->has_unreadable_unit = true;
    }
    // The one unit of `perf inject --jit` does not say which addresses it covers.
    if (info->units.count == 1 && !info->unlisted_ranges.ranges.count)
        vector_each (sequence, &unit_lines(reader, info->units.items)->sequences.ranges)
            range_index_add(&info->unlisted_ranges, sequence->start, sequence->end, 0);
    range_index_finish(&info->unlisted_ranges);
}

void units_deinit(struct debug_info *info)
{
    vector_each (unit, &info->units) {
        arena_deinit(&unit->scopes);
        vector_deinit(&unit->copies);
        hash_map_deinit(&unit->last_copy);
        line_table_deinit(&unit->lines);
        pthread_mutex_destroy(&unit->scopes_lock);
        pthread_mutex_destroy(&unit->lines_lock);
    }
    vector_deinit(&info->units);
    range_index_deinit(&info->listed_ranges);
    range_index_deinit(&info->unlisted_ranges);
}

struct unit *unit_at(struct reader *reader, uint64_t address)
{
    struct debug_info *info = reader->info;
    const struct range *range = range_index_find(&info->listed_ranges, address);
    if (!range && !info->has_unlisted_ranges) {
        pthread_mutex_lock(&info->ranges_lock);
        if (!info->has_unlisted_ranges)
            add_unlisted_ranges(reader);
        info->has_unlisted_ranges = true;
        pthread_mutex_unlock(&info->ranges_lock);
    }
    range = range ? range : range_index_find(&info->unlisted_ranges, address);
    if (!range)
        return NULL;
    reader_note_unit(reader, &info->units.items[range->value]);
    return &info->units.items[range->value];
}

const struct line_table *unit_lines(struct reader *reader, struct unit *unit)
{
    if (!unit->has_read_lines) {
        pthread_mutex_lock(&unit->lines_lock);
        Dwarf_Die die;
        if (!unit->has_read_lines && dwarf_offdie(reader->main.dwarf, unit->die_offset, &die))
            unit->has_damaged_lines = !read_lines(reader->info, &die, &unit->lines);
        unit->has_read_lines = true;
        pthread_mutex_unlock(&unit->lines_lock);
    }
    return &unit->lines;
}

const char *unit_file_path(struct reader *reader, struct unit *unit, uint32_t file)
{
    struct workspace *workspace = reader->workspace;
    uint32_t id = hash_map_get(&reader->path_ids, file, unit_number(reader->info, unit));
    Dwarf_Die die;
    workspace->scratch.size = 0;
    if (!id && dwarf_offdie(reader->main.dwarf, unit->die_offset, &die) &&
        line_header_append_path(&unit_lines(reader, unit)->header, file,
                                die_text(&die, DW_AT_comp_dir), &workspace->scratch)) {
        id = intern_text(&workspace->strings, buffer_text(&workspace->scratch));
        *hash_map_at(&reader->path_ids, file, unit_number(reader->info, unit)) = id;
    }
    return interner_text(&workspace->strings, id);
}

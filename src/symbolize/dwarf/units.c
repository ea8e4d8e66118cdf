#include "symbolize/dwarf/units.h"

#include "symbolize/dwarf/reader.h"

// False if the unit names a line table that is damaged.
static bool read_lines(const struct debug_info *info, Dwarf_Die *die, struct line_table *table)
{
    return !dwarf_hasattr(die, DW_AT_stmt_list) ||
           line_table_read(table, &info->image, die_number(die, DW_AT_stmt_list));
}

static bool add_ranges_of_lines(struct debug_info *info, Dwarf_Die *die)
{
    SCOPED(line_table_deinit) struct line_table table = {0};
    read_lines(info, die, &table);
    vector_each (sequence, &table.sequences.ranges)
        range_index_add(&info->unit_ranges, sequence->start, sequence->end, info->units.count);
    return table.sequences.ranges.count;
}

static bool add_units(struct reader *reader, bool by_their_lines)
{
    struct debug_info *info = reader->info;
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    uint8_t type;
    int end;
    while (!(end = dwarf_get_units(reader->main.dwarf, cu, &cu, NULL, &type, &die, NULL))) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (by_their_lines ? add_ranges_of_lines(info, &die)
                           : die_add_ranges(info, &die, &info->unit_ranges, info->units.count)) {
            *vector_add(&info->units) = (struct unit){.die_offset = dwarf_dieoffset(&die),
                                                      .is_skeleton = type == DW_UT_skeleton};
            info->has_skeletons |= type == DW_UT_skeleton;
        }
    }
    return end > 0;
}

bool units_index(struct reader *reader)
{
    struct debug_info *info = reader->info;
    bool is_whole = add_units(reader, false);
    // The units of `perf inject --jit` do not say which addresses they cover.
    if (!info->units.count)
        add_units(reader, true);
    range_index_finish(&info->unit_ranges);
    vector_each (unit, &info->units) {
        pthread_mutex_init(&unit->scopes_lock, NULL);
        pthread_mutex_init(&unit->lines_lock, NULL);
    }
    return is_whole;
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
    range_index_deinit(&info->unit_ranges);
}

struct unit *unit_at(const struct debug_info *info, uint64_t address)
{
    const struct range *range = range_index_find(&info->unit_ranges, address);
    return range ? &info->units.items[range->value] : NULL;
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
    struct lane *lane = reader->lane;
    uint32_t id = hash_map_get(&reader->path_ids, file, unit_number(reader->info, unit));
    Dwarf_Die die;
    lane->scratch.size = 0;
    if (!id && dwarf_offdie(reader->main.dwarf, unit->die_offset, &die) &&
        line_header_append_path(&unit_lines(reader, unit)->header, file,
                                die_text(&die, DW_AT_comp_dir), &lane->scratch)) {
        id = intern_text(&lane->strings, buffer_text(&lane->scratch));
        *hash_map_at(&reader->path_ids, file, unit_number(reader->info, unit)) = id;
    }
    return interner_text(&lane->strings, id);
}

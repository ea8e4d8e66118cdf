#include "symbolize/dwarf/definitions.h"

#include "base/text.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/dwarf/units.h"

// Works in place, and on the text alone.
static char *normalize_path(char *path)
{
    char *start = path + (path[0] == '/'), *end = start;
    for (char *rest = start, *part; (part = strsep(&rest, "/"));) {
        size_t length = strlen(part);
        if (strcmp(part, "..") == 0) {
            char *slash = memrchr(start, '/', (size_t)(end - start));
            end = slash ? slash : start;
        } else if (length && strcmp(part, ".") != 0) {
            if (end > start)
                *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
        }
    }
    *end = '\0';
    return path;
}

// With LTO or dwz, a function is described in another unit than the one that has its code.
static bool append_path_of_other_unit(struct reader *reader, Dwarf_Die *unit_die, uint64_t file,
                                      struct buffer *out)
{
    const struct debug_info *info = reader->info;
    bool is_shared = dwarf_cu_getdwarf(unit_die->cu) == reader->supplement.dwarf;
    SCOPED(line_header_deinit) struct line_header header = {0};
    return line_header_read(&header, is_shared ? &info->supplement_image : &info->image,
                            die_number(unit_die, DW_AT_stmt_list)) &&
           line_header_append_path(&header, file, die_text(unit_die, DW_AT_comp_dir), out);
}

const char *definition_file(struct reader *reader, struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Die owner;
    if (dwarf_formudata(die_attribute(function, DW_AT_decl_file, &attribute), &file) != 0 ||
        !dwarf_cu_die(attribute.cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    SCOPED(buffer_deinit) struct buffer path = {0};
    if (unit->is_skeleton || die_key(reader, &owner) == unit->die_offset << 1) {
        const char *text = unit_file_path(reader, unit, (uint32_t)file);
        buffer_append_text(&path, text ? text : "");
    } else if (dwarf_hasattr(&owner, DW_AT_stmt_list)) {
        append_path_of_other_unit(reader, &owner, file, &path);
    }
    const char *normal = normalize_path(buffer_text(&path));
    return normal[0] ? interner_keep(&reader->workspace->strings, normal) : NULL;
}

// An `extern inline` function, such as a checking wrapper in glibc's headers, is defined elsewhere.
static bool is_definition(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration) &&
           !(dwarf_hasattr(die, DW_AT_inline) && dwarf_hasattr(die, DW_AT_external));
}

void definitions_of_unit(struct reader *reader, const struct unit *unit, struct interner *names)
{
    Dwarf_Die die;
    // The assembler describes each alias as a function.
    if (reader_unit_die(reader, unit, &die) != UNIT_SOUND ||
        dwarf_srclang(&die) == DW_LANG_Mips_Assembler)
        return;
    for (int end = dwarf_child(&die, &die); !end; end = dwarf_siblingof(&die, &die))
        if (is_definition(&die))
            intern_text(names, die_text(&die, DW_AT_name));
}

const struct interner *all_definitions(struct reader *reader)
{
    struct debug_info *info = reader->info;
    pthread_mutex_lock(&info->definitions_lock);
    for (size_t i = 0; !info->has_all_definitions && i < info->units.count; i++)
        definitions_of_unit(reader, &info->units.items[i], &info->all_definitions);
    info->has_all_definitions = true;
    pthread_mutex_unlock(&info->definitions_lock);
    return &info->all_definitions;
}

static bool skip_past(struct cursor *cursor, const uint8_t opcode[3])
{
    const uint8_t *found = cursor->left ? memmem(cursor->next, cursor->left, opcode, 3) : NULL;
    return found && cursor_take(cursor, (uint64_t)(found - cursor->next) + 3);
}

// Searching for the two opcodes is many times faster than running all the line programs.
uint32_t debug_info_count_sequences_at(struct debug_info *info, uint64_t address)
{
    const struct elf_file *file = info->image.file;
    const uint8_t set_address[] = {0, file->is_64_bit ? 9 : 5, DW_LNE_set_address};
    const uint8_t end_sequence[] = {0, 1, DW_LNE_end_sequence};
    struct cursor lines = cursor_over(info->image.parts[DEBUG_LINE].content, file->is_swapped);
    pthread_mutex_lock(&info->definitions_lock);
    while (!info->has_sequence_counts && skip_past(&lines, set_address)) {
        ++*hash_map_at(&info->sequence_counts, elf_file_read_word(file, &lines), 0);
        skip_past(&lines, end_sequence);
    }
    info->has_sequence_counts = true;
    pthread_mutex_unlock(&info->definitions_lock);
    return hash_map_get(&info->sequence_counts, address, 0);
}

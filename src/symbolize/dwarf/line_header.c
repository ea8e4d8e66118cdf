#include "symbolize/dwarf/line_header.h"

#include <dwarf.h>

struct header_reader {
    struct cursor cursor;
    const struct debug_image *image;
    bool has_long_offsets;
    VECTOR(const char *) directories;
};

struct entry_field {
    uint64_t number;
    const char *text;
    const uint8_t *digest;
};

static uint64_t read_offset(struct header_reader *reader)
{
    return reader->has_long_offsets ? cursor_u64(&reader->cursor) : cursor_u32(&reader->cursor);
}

static struct entry_field read_indirect_text(struct header_reader *reader,
                                             enum debug_section section)
{
    struct span table = reader->image->parts[section].content;
    return (struct entry_field){.text = string_table_at(table, read_offset(reader))};
}

static struct entry_field read_field(struct header_reader *reader, uint64_t form)
{
    struct cursor *cursor = &reader->cursor;
    switch (form) {
    case DW_FORM_string:
        return (struct entry_field){.text = cursor_string(cursor)};
    case DW_FORM_line_strp:
        return read_indirect_text(reader, DEBUG_LINE_STR);
    case DW_FORM_strp:
        return read_indirect_text(reader, DEBUG_STR);
    case DW_FORM_udata:
        return (struct entry_field){.number = cursor_leb128(cursor, false)};
    case DW_FORM_data1:
        return (struct entry_field){.number = cursor_u8(cursor)};
    case DW_FORM_data2:
        return (struct entry_field){.number = cursor_u16(cursor)};
    case DW_FORM_data4:
        return (struct entry_field){.number = cursor_u32(cursor)};
    case DW_FORM_data8:
        return (struct entry_field){.number = cursor_u64(cursor)};
    case DW_FORM_data16:
        return (struct entry_field){.digest = cursor_take(cursor, 16)};
    default: // an unknown form overruns
        cursor_take(cursor, form == DW_FORM_block ? cursor_leb128(cursor, false) : UINT64_MAX);
    }
    return (struct entry_field){0};
}

static void add_file(struct line_header *header, const struct header_reader *reader,
                     struct entry_field entry)
{
    uint64_t directory = entry.number;
    struct line_file file = {0};
    if (directory < reader->directories.count)
        file = (struct line_file){
            entry.text, directory ? reader->directories.items[directory] : NULL, entry.digest};
    vector_push(&header->files, file);
}

// DWARF 5 describes the fields of a table before its entries.
static void read_described_table(struct line_header *header, struct header_reader *reader,
                                 bool has_files)
{
    struct cursor *cursor = &reader->cursor;
    uint64_t meanings[UINT8_MAX], forms[UINT8_MAX];
    size_t field_count = cursor_u8(cursor);
    for (size_t i = 0; i < field_count; i++) {
        meanings[i] = cursor_leb128(cursor, false);
        forms[i] = cursor_leb128(cursor, false);
    }
    for (uint64_t left = cursor_leb128(cursor, false); left && field_count && !cursor->overran;
         left--) {
        struct entry_field entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            struct entry_field field = read_field(reader, forms[i]);
            if (meanings[i] == DW_LNCT_path)
                entry.text = field.text;
            if (meanings[i] == DW_LNCT_directory_index)
                entry.number = field.number;
            if (meanings[i] == DW_LNCT_MD5)
                entry.digest = field.digest;
        }
        if (has_files)
            add_file(header, reader, entry);
        else
            vector_push(&reader->directories, entry.text);
    }
}

// Before DWARF 5 both tables count from 1 and end with an empty name.
static void read_plain_tables(struct line_header *header, struct header_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    vector_push(&reader->directories, NULL);
    for (const char *name; *(name = cursor_string(cursor));)
        vector_push(&reader->directories, name);
    add_file(header, reader, (struct entry_field){0});
    for (const char *name; *(name = cursor_string(cursor));) {
        add_file(header, reader,
                 (struct entry_field){.number = cursor_leb128(cursor, false), .text = name});
        cursor_leb128(cursor, false); // time
        cursor_leb128(cursor, false); // size
    }
}

// Narrows the cursor to the next `size` bytes, and gives what follows them.
static struct span narrow(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    struct span rest = {cursor->next, cursor->left};
    cursor->next = bytes;
    cursor->left = bytes ? size : 0;
    return rest;
}

// Reads up to the tables, and gives the version.
static unsigned read_parameters(struct line_header *header, struct header_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    uint32_t length = cursor_u32(cursor);
    reader->has_long_offsets = length == UINT32_MAX;
    narrow(cursor, reader->has_long_offsets ? cursor_u64(cursor) : length);
    unsigned version = cursor_u16(cursor);
    cursor_take(cursor, version >= 5 ? 2 : 0); // sizes of an address and a segment
    header->program = narrow(cursor, read_offset(reader));
    header->instruction_size = cursor_u8(cursor);
    cursor_take(cursor, version >= 4 ? 2 : 1); // operations per instruction, and default_is_stmt
    header->line_base = (int8_t)cursor_u8(cursor);
    header->line_range = cursor_u8(cursor);
    header->opcode_base = cursor_u8(cursor);
    header->operand_counts = cursor_take(cursor, header->opcode_base - 1ULL);
    return version;
}

bool line_header_read(struct line_header *header, const struct debug_image *image, uint64_t offset)
{
    *header = (struct line_header){0};
    struct header_reader reader = {
        .cursor = cursor_over(image->parts[DEBUG_LINE].content, image->file->is_swapped),
        .image = image,
    };
    cursor_take(&reader.cursor, offset);
    unsigned version = read_parameters(header, &reader);
    if (version == 5) {
        read_described_table(header, &reader, false);
        read_described_table(header, &reader, true);
    } else {
        read_plain_tables(header, &reader);
    }
    header->compile_directory = reader.directories.count ? reader.directories.items[0] : NULL;
    vector_deinit(&reader.directories);
    return version >= 2 && version <= 5 && header->line_range && !reader.cursor.overran;
}

void line_header_deinit(struct line_header *header)
{
    vector_deinit(&header->files);
}

bool line_header_append_path(const struct line_header *header, uint64_t file,
                             const char *compile_directory, struct buffer *out)
{
    if (file >= header->files.count || !header->files.items[file].name)
        return false;
    const struct line_file *entry = &header->files.items[file];
    const char *base = header->compile_directory;
    // Tools that rewrite paths may have changed only the unit's.
    if (!base || (base[0] != '/' && compile_directory && compile_directory[0] == '/'))
        base = compile_directory;
    const char *parts[] = {base, entry->directory, entry->name};
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i])
            continue;
        if (parts[i][0] == '/')
            out->size = start;
        if (out->size > start && out->bytes[out->size - 1] != '/')
            buffer_append_char(out, '/');
        buffer_append_text(out, parts[i]);
    }
    return true;
}

#include "report/query/text_table.h"

#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <sys/ioctl.h>
#include <wchar.h>

enum {
    PAGE_ROWS = 10000,
    GAP = 2,
    MAX_DECIMALS = 6,
    MIN_TEXT_WIDTH = 32,
    MAX_PADDED_WIDTH = 80, // off a terminal, longer text pushes the rest of its row aside
};

static const char *keep_printable(struct text_table *table, struct arena *arena, const char *text)
{
    table->scratch.size = 0;
    text_append_printable(&table->scratch, text, strlen(text));
    return arena_strdup(arena, buffer_text(&table->scratch));
}

void text_table_init(struct text_table *table, FILE *out)
{
    *table = (struct text_table){.out = out};
}

void text_table_add_column(struct text_table *table, const char *name, bool is_number)
{
    vector_push(&table->columns,
                (struct text_column){.name = keep_printable(table, &table->names, name),
                                     .is_number = is_number});
}

static int decimals_needed(double real)
{
    int decimals = 0;
    for (; decimals < MAX_DECIMALS && fabs(real - round(real)) > 1e-9 * fabs(real); decimals++)
        real *= 10;
    return decimals;
}

void text_table_add_row(struct text_table *table, const struct value *row)
{
    vector_each (column, &table->columns) {
        struct value value = *row++;
        if (value.type == VALUE_TEXT) {
            value.text = keep_printable(table, &table->texts, value.text);
            column->has_text = !column->is_number;
        } else if (value.type == VALUE_REAL) {
            column->decimals = MAX_OF(column->decimals, decimals_needed(value.real));
        }
        vector_push(&table->cells, value);
    }
    if (table->cells.count >= PAGE_ROWS * table->columns.count)
        text_table_flush(table);
}

// Steps over one character of valid UTF-8, and gives the cells that it takes.
static size_t skip_character(const char **text)
{
    wchar_t character;
    int size = (unsigned char)**text < 0x80 ? 1 : mbtowc(&character, *text, MB_CUR_MAX);
    *text += MAX_OF(size, 1);
    int width = size > 1 ? wcwidth(character) : 1;
    return width < 0 ? 1 : (size_t)width;
}

static size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += skip_character(&text);
    return width;
}

// Valid until the next call.
static const char *cell_text(struct text_table *table, const struct text_column *column,
                             const struct value *value)
{
    table->scratch.size = 0;
    if (value->type == VALUE_TEXT)
        return value->text;
    if (value->type == VALUE_INTEGER && !column->decimals)
        buffer_append_integer(&table->scratch, value->integer);
    else if (value->type == VALUE_INTEGER)
        buffer_printf(&table->scratch, "%.*Lf", column->decimals, (long double)value->integer);
    else if (value->type == VALUE_REAL && value->real != 0 && fabs(value->real) < 1e-6)
        buffer_printf(&table->scratch, "%.2g", value->real);
    else if (value->type == VALUE_REAL)
        buffer_printf(&table->scratch, "%.*f", column->decimals, value->real);
    return buffer_text(&table->scratch);
}

static size_t least_width(const struct text_column *column)
{
    return column->has_text ? MIN_OF(column->width, MIN_TEXT_WIDTH) : column->width;
}

// Shows the columns that fit at their narrowest, and shortens the widest text. Never numbers.
static void fit_to_terminal(struct text_table *table)
{
    struct winsize terminal;
    table->shown_count = table->columns.count;
    table->is_fitted = ioctl(fileno(table->out), TIOCGWINSZ, &terminal) == 0 && terminal.ws_col;
    if (!table->is_fitted) {
        vector_each (column, &table->columns)
            column->width = MIN_OF(column->width, MAX_PADDED_WIDTH);
        return;
    }
    size_t room = (size_t)terminal.ws_col + GAP, least = 0, total = 0, count = 0;
    vector_each (column, &table->columns) {
        least += least_width(column) + GAP;
        if (count && least > room)
            break;
        column->width = MAX_OF(MIN_OF(column->width, terminal.ws_col), least_width(column));
        total += column->width + GAP;
        count++;
    }
    const struct text_column *columns = table->columns.items;
    while (table->favours_text && total > room && count > 1 && !columns[count - 1].has_text)
        total -= columns[--count].width + GAP;
    table->shown_count = count;
    for (; total > room; total--) {
        struct text_column *widest = NULL;
        for (struct text_column *column = table->columns.items; column < columns + count; column++)
            if (column->width > least_width(column) && (!widest || column->width > widest->width))
                widest = column;
        if (!widest)
            return;
        widest->width--;
    }
}

static void measure(struct text_table *table)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        struct text_column *column = &table->columns.items[i];
        column->width = MAX_OF(column->width, text_width(column->name));
        for (size_t cell = i; cell < table->cells.count; cell += table->columns.count) {
            size_t width = text_width(cell_text(table, column, &table->cells.items[cell]));
            column->width = MAX_OF(column->width, width);
        }
    }
    fit_to_terminal(table);
}

static void append_repeated(struct buffer *line, char byte, size_t count)
{
    memset(buffer_room(line, count), byte, count);
    line->size += count;
}

// Leaves out the middle: names and paths differ most at their ends. Gives the width used.
static size_t append_shortened(struct buffer *line, const char *text, size_t width, size_t room)
{
    const char *rest = text;
    size_t head = 0;
    while (head < room / 3)
        head += skip_character(&rest);
    buffer_append(line, text, (size_t)(rest - text));
    buffer_append_text(line, "…");
    while (width + 1 > room && *rest)
        width -= skip_character(&rest);
    buffer_append_text(line, rest);
    return MIN_OF(width + 1, room);
}

static void append_cell(const struct text_table *table, struct buffer *line,
                        const struct text_column *column, const char *text)
{
    size_t width = text_width(text);
    if (width > column->width && table->is_fitted) {
        width = append_shortened(line, text, width, column->width);
    } else {
        width = MIN_OF(width, column->width);
        if (!column->has_text)
            append_repeated(line, ' ', column->width - width);
        buffer_append_text(line, text);
    }
    append_repeated(line, ' ', GAP + (column->has_text ? column->width - width : 0));
}

static void end_line(struct text_table *table, struct buffer *line)
{
    while (line->size && line->bytes[line->size - 1] == ' ')
        line->size--;
    buffer_append_char(line, '\n');
    fwrite(line->bytes, 1, line->size, table->out);
    line->size = 0;
}

static void print_heading(struct text_table *table, struct buffer *line)
{
    const struct text_column *columns = table->columns.items;
    for (size_t i = 0; i < table->shown_count; i++)
        append_cell(table, line, &columns[i], columns[i].name);
    end_line(table, line);
    for (size_t i = 0; i < table->shown_count; i++) {
        append_repeated(line, '-', columns[i].width);
        append_repeated(line, ' ', GAP);
    }
    end_line(table, line);
}

static void print_row(struct text_table *table, const struct value *row, struct buffer *line)
{
    const struct text_column *columns = table->columns.items;
    for (size_t i = 0; i < table->shown_count; i++)
        append_cell(table, line, &columns[i], cell_text(table, &columns[i], &row[i]));
    end_line(table, line);
}

static void name_hidden_columns(struct text_table *table, struct buffer *line)
{
    for (size_t i = table->shown_count; i < table->columns.count; i++)
        buffer_printf(line, "%s%s", line->size ? ", " : "No room for ",
                      table->columns.items[i].name);
    if (line->size)
        end_line(table, line);
}

void text_table_flush(struct text_table *table)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    SCOPED(buffer_deinit) struct buffer line = {0};
    measure(table);
    if (!table->has_started && table->columns.count)
        print_heading(table, &line);
    table->has_started = true;
    for (size_t cell = 0; cell < table->cells.count; cell += table->columns.count)
        print_row(table, &table->cells.items[cell], &line);
    name_hidden_columns(table, &line);
    table->cells.count = 0;
    arena_deinit(&table->texts);
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
}

void text_table_deinit(struct text_table *table)
{
    vector_deinit(&table->columns);
    vector_deinit(&table->cells);
    arena_deinit(&table->names);
    arena_deinit(&table->texts);
    buffer_deinit(&table->scratch);
}

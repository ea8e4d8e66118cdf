#include "report/query/result_printer.h"

#include "base/text.h"
#include "report/query/readable_rows.h"

#include <math.h>

struct printer {
    enum result_format format;
    FILE *out;
    struct query *query;
    const char *const *names; // of the columns, if there is no query
    size_t column_count, row_count;
    struct buffer line;
    struct text_table table;
    struct readable_rows readable; // has no table unless it is used
};

struct error *result_format_parse(const char *name, enum result_format *format)
{
    static const char *const names[] = {"table", "csv", "raw-csv", "json"};
    for (*format = RESULT_TABLE; *format <= RESULT_JSON; ++*format)
        if (!name || strcmp(name, names[*format]) == 0)
            return NULL;
    return error_new("--format takes " RESULT_FORMAT_NAMES ", not '%s'", name);
}

// With as few digits as read back the same.
static void append_real(struct buffer *out, double real)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    buffer_append_text(out, text);
}

// Apostrophes at the start are skipped, so that removing the one added always restores the text.
static bool looks_like_formula(const char *text)
{
    text += strspn(text, "' \t\r\n");
    if (*text == '+' || *text == '-')
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '@';
}

static void append_csv_text(struct buffer *out, const char *text, enum result_format format)
{
    // Empty text is quoted to tell it from NULL; some spreadsheets also split at ; and tab.
    bool is_quoted = !*text || strpbrk(text, "\",;\t\r\n");
    if (is_quoted)
        buffer_append_char(out, '"');
    if (format == RESULT_CSV && looks_like_formula(text))
        buffer_append_char(out, '\'');
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_append(out, text, (size_t)(quote - text));
        buffer_append_text(out, "\"\"");
    }
    buffer_append_text(out, text);
    if (is_quoted)
        buffer_append_char(out, '"');
}

static void append_text(struct printer *printer, const char *text)
{
    if (printer->format == RESULT_JSON)
        text_append_json(&printer->line, text, strlen(text));
    else
        append_csv_text(&printer->line, text, printer->format);
}

static void append_value(struct printer *printer, const struct value *value)
{
    bool is_json = printer->format == RESULT_JSON;
    if (value->type == VALUE_TEXT)
        append_text(printer, value->text);
    else if (value->type == VALUE_INTEGER)
        buffer_append_integer(&printer->line, value->integer);
    else if (value->type == VALUE_REAL && (!is_json || isfinite(value->real)))
        append_real(&printer->line, value->real);
    else if (is_json)
        buffer_append_text(&printer->line, "null");
}

static void write_line(struct printer *printer, const char *ending)
{
    buffer_append_text(&printer->line, ending);
    fwrite(printer->line.bytes, 1, printer->line.size, printer->out);
    printer->line.size = 0;
}

static const char *column_name(const struct printer *printer, size_t column)
{
    return printer->query ? query_column_name(printer->query, column) : printer->names[column];
}

static void print_head(struct printer *printer)
{
    if (printer->format == RESULT_JSON) {
        write_line(printer, "[");
        return;
    }
    for (size_t i = 0; i < printer->column_count; i++) {
        const char *name = column_name(printer, i);
        if (printer->format == RESULT_TABLE) {
            text_table_add_column(&printer->table, name, false);
        } else {
            append_text(printer, name);
            write_line(printer, i + 1 < printer->column_count ? "," : "\n");
        }
    }
}

static void print_row(struct printer *printer, const struct value *row)
{
    if (printer->readable.table) {
        readable_rows_add(&printer->readable, row);
        return;
    }
    if (printer->format == RESULT_TABLE) {
        text_table_add_row(&printer->table, row);
        return;
    }
    bool is_json = printer->format == RESULT_JSON;
    if (is_json)
        buffer_append_text(&printer->line, printer->row_count ? ",\n{" : "\n{");
    for (size_t i = 0; i < printer->column_count; i++) {
        if (i)
            buffer_append_char(&printer->line, ',');
        if (is_json) {
            append_text(printer, column_name(printer, i));
            buffer_append_char(&printer->line, ':');
        }
        append_value(printer, &row[i]);
    }
    write_line(printer, is_json ? "}" : "\n");
}

struct error *result_print(struct query *query, struct result_style style, FILE *out,
                           size_t *row_count)
{
    enum result_format format = style.format;
    const struct value *row = query_next(query);
    struct printer printer = {
        .format = format,
        .out = out,
        .query = query,
        .column_count = query_column_count(query),
    };
    text_table_init(&printer.table, out);
    if (format == RESULT_TABLE && style.unit)
        readable_rows_init(&printer.readable, &printer.table, query, row, style.unit);
    else
        print_head(&printer);
    size_t most_rows = style.most_rows ? style.most_rows : SIZE_MAX;
    for (; row && printer.row_count < most_rows && !ferror(out);
         row = query_next(query), printer.row_count++)
        print_row(&printer, row);

    // After a failure, JSON stays unclosed, so that no program takes a part for the whole.
    struct error *error = query_finish(query);
    if (!error && format == RESULT_JSON)
        write_line(&printer, "\n]\n");
    if (!error && format == RESULT_TABLE)
        text_table_flush(&printer.table);
    if (row_count)
        *row_count = printer.row_count;
    readable_rows_deinit(&printer.readable);
    text_table_deinit(&printer.table);
    buffer_deinit(&printer.line);
    return error;
}

void result_print_values(const char *const *names, size_t column_count, const struct value *values,
                         size_t row_count, enum result_format format, FILE *out)
{
    struct printer printer = {
        .format = format, .out = out, .names = names, .column_count = column_count};
    print_head(&printer);
    for (; printer.row_count < row_count; printer.row_count++)
        print_row(&printer, &values[printer.row_count * column_count]);
    if (format == RESULT_JSON)
        write_line(&printer, "\n]\n");
    buffer_deinit(&printer.line);
}

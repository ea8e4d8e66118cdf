// The tables of a Parquet folder and their columns. Stacks and frames have a form of their own. The
// others follow the database's descriptions, so a new column there needs no code here.
#pragma once

#include "report/export/parquet/format/column.h"
#include "store/schema.h"

// Those whose rows each tell of one thread at one time.
table_set layout_timed_tables(void);
table_set layout_tables(void);

typedef VECTOR(struct parquet_column) column_list;

// Each table starts with export_id. A timed one ends with wall_second, and profiles with selection.
void layout_columns(enum table table, column_list *columns);
bool layout_has_column(enum table table, const struct column *column);

// A line for each table: its name, a colon, and its columns as CREATE TABLE takes them.
void layout_describe(struct buffer *out);

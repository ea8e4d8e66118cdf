// Turns what a narrowing says of threads, processors and times into SQL, so that the database
// leaves out the rows before they are read.
#pragma once

#include "profile/select/select.h"

// A table whose rows each tell of one thread at one time. It has the columns thread_id, stack_id
// and cpu, or else is not narrowed by them.
struct timed_table {
    enum table table;
    const char *time;    // the column by which --time and --seconds judge a row
    const char *view;    // the view that --where is about
    const char *view_id; // its column with the table's id
    const char *end;     // if set, a row lasts until then, and is kept if any of it is in the times
};

// NULL for any other table.
const struct timed_table *timed_table_of(enum table table);

// Appends " AND ..." for all but --where. The profile must have its threads if they are asked for.
void row_condition_append(struct buffer *sql, const struct selected_profile *selected,
                          const struct timed_table *table);

// Appends " AND ..." for --where, which holds on the table's view.
void row_condition_append_where(struct buffer *sql, const struct narrowing *narrowing);

// Whether all taken events are derived ones. The table samples must then not be read, since
// --where may name columns that it lacks.
bool takes_only_derived_events(const struct selected_profile *selected);

// Reads the profile's stored rows of `table`. Those of a timed table must meet both conditions.
MUST_CHECK struct error *selected_rows_read(const struct selected_profile *selected,
                                            enum table table, row_visitor *visit, void *context);

typedef VECTOR(struct filter_range) range_list;

static inline void range_list_deinit(range_list *ranges)
{
    vector_deinit(ranges);
}

// The times that --time and --seconds allow in the profile, sorted and without overlaps.
range_list narrowing_times(const struct narrowing *narrowing, const struct profile *profile);

bool narrowing_keeps_thread(const struct narrowing *narrowing, const struct threads_row *thread);

// Turns what a narrowing says of threads, processors and times into SQL, so that the database
// leaves out the rows before they are read.
#pragma once

#include "profile/profile.h"
#include "profile/select/narrowing.h"
#include "store/profile_rows.h"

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
void row_condition_append(struct buffer *sql, const struct narrowing *narrowing,
                          const struct timed_table *table, const struct profile *profile,
                          const struct stored_profile *stored);

// Appends " AND ..." for --where, which holds on the table's view.
void row_condition_append_where(struct buffer *sql, const struct narrowing *narrowing);

// Appends both of the above, as a condition on the table itself.
void row_condition_append_all(struct buffer *sql, const struct narrowing *narrowing,
                              const struct timed_table *table, const struct profile *profile,
                              const struct stored_profile *stored);

typedef VECTOR(struct filter_range) range_list;

static inline void range_list_deinit(range_list *ranges)
{
    vector_deinit(ranges);
}

// The times that --time and --seconds allow in the profile, in order and apart.
range_list narrowing_times(const struct narrowing *narrowing, const struct profile *profile);

// From the first time that --time and --seconds allow in the profile to the last.
struct filter_range narrowing_time_bounds(const struct narrowing *narrowing,
                                          const struct profile *profile);

bool narrowing_keeps_thread(const struct narrowing *narrowing, const struct threads_row *thread);

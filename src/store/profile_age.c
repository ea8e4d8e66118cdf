#include "store/profile_age.h"

#include "store/timestamp.h"

void profile_age_condition(struct buffer *sql, const char *row, enum profile_age age, int64_t time)
{
    struct timestamp_text limit = timestamp_format(time);
    buffer_printf(
        sql,
        "(CASE WHEN %s.started_at_is_exact THEN CASE WHEN %s.started_at < '%s' THEN %d ELSE %d END"
        " WHEN %s.imported_at < '%s' THEN %d ELSE %d END = %d)",
        row, row, limit.text, PROFILE_OLDER, PROFILE_NEWER, row, limit.text, PROFILE_OLDER,
        PROFILE_AGE_UNKNOWN, age);
}

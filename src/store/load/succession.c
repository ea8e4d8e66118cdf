#include "store/load/succession.h"

#include "base/text.h"
#include "store/labels.h"
#include "store/stored_profile.h"

#include <inttypes.h>

// Finds a binary for which the new profile has fewer names or lines than the old one. If the same
// files were read, a few may go without that counting as a loss: a newer perf2db may leave out
// names that were wrong.
static const char find_loss[] =
    "WITH sides AS (SELECT 0 AS is_new, id, dso_id FROM locations WHERE id BETWEEN $1 AND $2"
    " UNION ALL SELECT 1, id, dso_id FROM locations WHERE id BETWEEN $3 AND $4),"
    " resolved AS (SELECT is_new, d.path, max(d.problem) AS problem,"
    " coalesce(max(d.symbol_source), '') AS origin,"
    " count(f.function_id) AS names, count(f.line) AS lines"
    " FROM sides l JOIN dsos d ON d.id = l.dso_id"
    " LEFT JOIN frames f ON f.location_id = l.id AND f.inline_depth = 0 GROUP BY 1, 2)"
    " SELECT b.path, b.problem, b.names < a.names FROM resolved a"
    " JOIN resolved b ON b.path = a.path AND b.is_new > a.is_new"
    " WHERE b.problem <> coalesce(a.problem, '')"
    " AND (b.names < a.names AND (b.names = 0 OR b.origin <> a.origin)"
    " OR b.lines < a.lines AND (b.lines = 0 OR b.origin <> a.origin))"
    " ORDER BY b.names - a.names LIMIT 1";

#define LOCATIONS_OF(ranges)                                                                       \
    integer_value((ranges).offset[TABLE_LOCATIONS] + 1),                                           \
        integer_value((ranges).offset[TABLE_LOCATIONS] + (ranges).count[TABLE_LOCATIONS])

static struct error *refuse_loss(struct load *load, int64_t old_id)
{
    struct id_ranges old;
    TRY(profile_read_ranges(load->connection, old_id, false, &old));
    struct query *query;
    TRY(statement_start(load->connection, find_loss,
                        PARAMETERS(LOCATIONS_OF(old), LOCATIONS_OF(load->ranges)), &query));
    const struct value *row = query_next(query);
    struct error *error = NULL;
    if (row)
        error =
            error_new("profile %" PRId64 " stays, because it has %s for %s that this import "
                      "lacks (%s): give the files' folder with --debug-dir, or first run "
                      "`perf2db delete` with --profile %" PRId64,
                      old_id, row[2].integer ? "names" : "lines", row[0].text, row[1].text, old_id);
    return error_first(statement_finish(query), error);
}

bool profile_name_was_chosen(const char *name, const char *input_path)
{
    if (!input_path)
        return !text_equal(name, "standard input");
    size_t length = strlen(name), path_length = strlen(input_path);
    return !name[0] || !text_ends_with(input_path, name) ||
           (length < path_length && input_path[path_length - length - 1] != '/');
}

static struct error *inherit_name(struct connection *connection, int64_t to, int64_t from)
{
    struct query *query;
    TRY(statement_start(connection, "SELECT name, input_path FROM profiles WHERE id = $1",
                        PARAMETERS(integer_value(from)), &query));
    const struct value *row = query_next(query);
    bool was_chosen =
        row && row[0].type == VALUE_TEXT &&
        profile_name_was_chosen(row[0].text, row[1].type == VALUE_TEXT ? row[1].text : NULL);
    TRY(statement_finish(query));
    if (!was_chosen)
        return NULL;
    return statement_run(
        connection,
        "UPDATE profiles SET name = (SELECT name FROM profiles WHERE id = $2) WHERE id = $1",
        PARAMETERS(integer_value(to), integer_value(from)), NULL);
}

struct error *load_succeed(struct load *load, int64_t old_id, bool inherits)
{
    int64_t new_id = id_ranges_profile(&load->ranges);
    TRY(refuse_loss(load, old_id));
    if (inherits && !load->plan.has_chosen_name)
        TRY(inherit_name(load->connection, new_id, old_id));
    if (inherits)
        TRY(profile_inherit_labels(load->connection, new_id, old_id));
    return profile_delete(load->connection, old_id);
}

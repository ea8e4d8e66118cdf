// Decides which profiles are merged. It reads a few columns of each, and locks nothing.
#include "profile/merge/compaction.h"

#include "base/interner.h"
#include "base/text.h"
#include "profile/repeats.h"
#include "store/profile_age.h"
#include "store/query.h"
#include "store/timestamp.h"

#include <inttypes.h>

struct planned_profile {
    const char *hostname, *filters;
    int64_t started_at, imported_at;
    bool is_exact, is_old;
    label_list labels;
};

struct planner {
    struct compaction_plan *plan;
    const struct compaction_rule *rule;
    struct store *store;
    VECTOR(struct stored_import) imports; // of all profiles, in id order
    VECTOR(struct planned_profile) profiles;
    struct interner group_keys;
};

static const char *keep_text(struct planner *planner, const struct value *value)
{
    return value->type == VALUE_TEXT ? arena_strdup(&planner->plan->text, value->text) : NULL;
}

static int64_t time_of(const struct value *value)
{
    int64_t time;
    return value->type == VALUE_TEXT && timestamp_parse(value->text, &time) ? time : 0;
}

static void add_profile(struct planner *planner, const struct value *row)
{
    struct planned_profile profile = {keep_text(planner, &row[4]),
                                      keep_text(planner, &row[5]),
                                      time_of(&row[6]),
                                      time_of(&row[7]),
                                      .is_exact = row[8].integer,
                                      .is_old = row[9].integer};
    vector_push(&planner->profiles, profile);
    vector_push(&planner->imports,
                (struct stored_import){row[0].integer, row[1].integer, keep_text(planner, &row[2]),
                                       .is_filtered = profile.filters,
                                       .is_merged = row[3].integer});
    planner->plan->undated_count += !profile.is_old && profile.started_at < planner->rule->before;
}

static struct error *read_profiles(struct planner *planner)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql,
                  "SELECT p.id, p.sample_count, " RECORDING_KEY_SQL ", %s, p.hostname,"
                  " p.filters, p.started_at, p.imported_at, p.started_at_is_exact, ",
                  store_format_version(planner->store) < 2 ? "FALSE"
                                                           : "p.recording_count IS NOT NULL");
    profile_age_condition(&sql, "p", PROFILE_OLDER, planner->rule->before);
    buffer_append_text(&sql, ", l.key, l.value FROM profiles p"
                             " LEFT JOIN labels l ON l.profile_id = p.id ORDER BY p.id");
    struct query *query;
    TRY(query_start(planner->store, buffer_text(&sql), NULL, 0, &query));
    int64_t last_id = 0;
    for (const struct value *row; (row = query_next(query)); last_id = row[0].integer) {
        if (!planner->profiles.count || row[0].integer != last_id)
            add_profile(planner, row);
        struct label label = {keep_text(planner, &row[10]), keep_text(planner, &row[11])};
        if (label.key && label.value)
            vector_push(&planner->profiles.items[planner->profiles.count - 1].labels, label);
    }
    return query_finish(query);
}

static int compare_labels(const void *first, const void *second)
{
    const struct label *a = first, *b = second;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->value, b->value);
}

static void append_counted(struct buffer *out, const char *text)
{
    buffer_printf(out, "%zu:%s", text ? strlen(text) : 0, text ? text : "-");
}

void compaction_append_labels(struct buffer *out, label_list *labels)
{
    vector_sort(labels, compare_labels);
    vector_each (label, labels) {
        append_counted(out, label->key);
        append_counted(out, label->value);
    }
}

static bool is_host_key(const char *key)
{
    return text_equal(key, "host") || text_equal(key, "hostname");
}

// NULL stands for the host.
static bool keeps_apart(const struct compaction_rule *rule, const char *key)
{
    vector_each (by, &rule->by_keys)
        if (key ? text_equal(*by, key) : is_host_key(*by))
            return true;
    return !rule->by_keys.count;
}

// A mistyped key would merge, for good, what it was meant to keep apart.
static struct error *check_key(const struct planner *planner, const char *key)
{
    vector_each (profile, &planner->profiles)
        vector_each (label, &profile->labels)
            if (text_equal(label->key, key))
                return NULL;
    if (is_host_key(key) || !planner->profiles.count)
        return NULL;
    return error_new("%s: nothing was merged: --by names the label '%s', which no profile has",
                     store_name(planner->store), key);
}

static int64_t period_start(const struct compaction_rule *rule, int64_t time)
{
    return time - (time % rule->period + rule->period) % rule->period;
}

// Profiles with the same key are merged. If a profile's time is only a guess, the period of its
// import is part of the key too. So are its filters, since other filters keep other samples.
static void describe_group(const struct compaction_rule *rule,
                           const struct planned_profile *profile, struct buffer *key,
                           struct buffer *description)
{
    buffer_printf(key, "%" PRId64 " %" PRId64 " ", period_start(rule, profile->started_at),
                  profile->is_exact ? -1 : period_start(rule, profile->imported_at));
    append_counted(key, profile->filters);
    if (keeps_apart(rule, NULL))
        append_counted(key, profile->hostname);
    if (keeps_apart(rule, NULL) && profile->hostname)
        buffer_printf(description, ", %s", profile->hostname);
    vector_each (label, &profile->labels)
        if (keeps_apart(rule, label->key)) {
            append_counted(key, label->key);
            append_counted(key, label->value);
            buffer_printf(description, ", %s=%s", label->key, label->value);
        }
    if (profile->filters)
        buffer_printf(description, ", %s", profile->filters);
}

static void add_to_group(struct planner *planner, int64_t id, struct planned_profile *profile)
{
    struct compaction_plan *plan = planner->plan;
    SCOPED(buffer_deinit) struct buffer labels = {0};
    SCOPED(buffer_deinit) struct buffer key = {0};
    SCOPED(buffer_deinit) struct buffer description = {0};
    compaction_append_labels(&labels, &profile->labels);
    describe_group(planner->rule, profile, &key, &description);
    uint32_t number = intern_text(&planner->group_keys, buffer_text(&key));
    if (number > plan->groups.count)
        vector_push(&plan->groups,
                    (struct compaction_group){
                        .period_start = period_start(planner->rule, profile->started_at),
                        .description = arena_strdup(&plan->text, buffer_text(&description))});
    vector_push(&plan->groups.items[number - 1].members,
                (struct compaction_member){id, arena_strdup(&plan->text, buffer_text(&labels))});
}

// A merged profile is left alone if some of its recordings are too young, or of a later period.
static struct error *drop_overhanging(struct planner *planner, struct compaction_group *group)
{
    int64_t end = MIN_OF(planner->rule->before, group->period_start + planner->rule->period);
    size_t count = 0;
    vector_each (member, &group->members) {
        size_t number = vector_count_up_to(&planner->imports, id, member->id);
        int64_t latest = INT64_MIN;
        if (number && planner->imports.items[number - 1].is_merged) {
            struct query *query;
            TRY(query_start(planner->store,
                            "SELECT max(started_at) FROM merged_recordings WHERE profile_id = $1",
                            (struct value[]){integer_value(member->id)}, 1, &query));
            const struct value *row = query_next(query);
            latest = row ? time_of(row) : latest;
            TRY(query_finish(query));
        }
        if (latest < end)
            group->members.items[count++] = *member;
    }
    group->members.count = count;
    return NULL;
}

static int compare_groups(const void *first, const void *second)
{
    const struct compaction_group *a = first, *b = second;
    int order = COMPARE(a->members.count < 2, b->members.count < 2);
    order = order ? order : COMPARE(a->period_start, b->period_start);
    return order ? order : COMPARE(a->members.items[0].id, b->members.items[0].id);
}

static void planner_deinit(struct planner *planner)
{
    vector_each (profile, &planner->profiles)
        vector_deinit(&profile->labels);
    vector_deinit(&planner->profiles);
    vector_deinit(&planner->imports);
    interner_deinit(&planner->group_keys);
}

struct error *compaction_plan_make(struct compaction_plan *plan, struct store *store,
                                   const struct compaction_rule *rule)
{
    *plan = (struct compaction_plan){0};
    SCOPED(planner_deinit) struct planner planner = {plan, rule, .store = store};
    TRY(read_profiles(&planner));
    vector_each (key, &rule->by_keys)
        TRY(check_key(&planner, *key));
    TRY(repeats_find(store, planner.imports.items, planner.imports.count));
    for (size_t i = 0; i < planner.profiles.count; i++) {
        if (!planner.profiles.items[i].is_old)
            continue;
        if (planner.imports.items[i].overlap == OVERLAP_NONE)
            add_to_group(&planner, planner.imports.items[i].id, &planner.profiles.items[i]);
        else
            plan->repeat_count++;
    }
    vector_each (group, &plan->groups)
        if (group->members.count > 1)
            TRY(drop_overhanging(&planner, group));
    vector_sort(&plan->groups, compare_groups);
    while (plan->groups.count && plan->groups.items[plan->groups.count - 1].members.count < 2)
        free(plan->groups.items[--plan->groups.count].members.items);
    return NULL;
}

void compaction_plan_deinit(struct compaction_plan *plan)
{
    vector_each (group, &plan->groups)
        vector_deinit(&group->members);
    vector_deinit(&plan->groups);
    arena_deinit(&plan->text);
}

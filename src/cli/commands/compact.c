#include "cli/commands/commands.h"

#include "cli/message.h"
#include "cli/options/target_options.h"
#include "cli/options/time_options.h"
#include "profile/merge/compaction.h"
#include "report/selection/description.h"
#include "store/edit.h"
#include "store/labels.h"
#include "store/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    // If another program changes a group meanwhile, the plan is made again, up to this often.
    MAX_ROUNDS = 5
};

struct compact_job {
    struct compaction_rule rule;
    bool is_dry;
    size_t group_count, profile_count, failed_count;
};

static void job_deinit(struct compact_job *job)
{
    vector_each (key, &job->rule.by_keys)
        free((char *)*key);
    vector_deinit(&job->rule.by_keys);
}

static struct error *parse_keys(struct compaction_rule *rule, const char *list)
{
    for (const char *rest = list;; rest++) {
        size_t length = strcspn(rest, ",");
        char *key = label_trim(rest, length);
        vector_push(&rule->by_keys, key);
        if (!*key)
            return error_new("--by takes keys of labels, such as service,commit, not '%s'", list);
        rest += length;
        if (!*rest)
            return NULL;
    }
}

static struct error *parse_job(struct compact_job *job, const struct arguments *arguments)
{
    if (arguments->operands.count != 1)
        return error_new("compact takes one database");
    int64_t age = 0, period = 0;
    TRY(age_parse_option(&age, arguments, "older-than"));
    TRY(age_parse_option(&period, arguments, "per"));
    if (!age || !period)
        return error_new("nothing was merged: give both --older-than and --per");
    job->rule.before = timestamp_now() - age * 1000000;
    job->rule.period = period * 1000000;
    job->is_dry = arguments_has(arguments, "dry-run");
    const char *list;
    for (size_t position = 0; (list = arguments_next(arguments, "by", &position));)
        TRY(parse_keys(&job->rule, list));
    return NULL;
}

static void describe_group(const struct compaction_group *group, struct buffer *out)
{
    id_list ids = {0};
    vector_each (member, &group->members)
        vector_push(&ids, member->id);
    buffer_printf(out, "%.19s%s: ", timestamp_format(group->period_start).text, group->description);
    profile_ids_describe(&ids, out);
    vector_deinit(&ids);
}

// A group that fails does not stop the others. Returns false if it has to be planned again.
static bool compact_group(struct compact_job *job, struct store *store,
                          const struct compaction_group *group)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    describe_group(group, &text);
    int64_t id = 0;
    struct error *error = job->is_dry ? NULL : compaction_run(store, group, &id);
    if (error) {
        exit_with(error_wrap(error, "%s stay as they are", buffer_text(&text)));
        job->failed_count++;
        return true;
    }
    if (job->is_dry) {
        message_warning("%s would become one", buffer_text(&text));
    } else if (id) {
        printf("%" PRId64 "\n", id);
        fflush(stdout);
        message_note("%s are now profile %" PRId64, buffer_text(&text), id);
    } else {
        return false;
    }
    job->group_count++;
    job->profile_count += group->members.count;
    return true;
}

static void note_outcome(const struct compact_job *job, const struct compaction_plan *plan)
{
    if (job->group_count)
        message_note("%s %zu profiles into %zu.", job->is_dry ? "It would merge" : "Merged",
                     job->profile_count, job->group_count);
    else if (!job->failed_count)
        message_note("There is nothing to merge.");
    if (plan->undated_count)
        message_note("Left %zu whose age is only guessed from a file's time, and so counts from "
                     "the import.",
                     plan->undated_count);
    if (plan->repeat_count)
        message_note("Left %zu whose recording is in another profile too, with other filters.",
                     plan->repeat_count);
}

static struct error *compact(struct compact_job *job, struct store *store)
{
    for (int round = 1;; round++) {
        SCOPED(compaction_plan_deinit) struct compaction_plan plan;
        TRY(compaction_plan_make(&plan, store, &job->rule));
        bool is_done = true;
        job->failed_count = 0;
        vector_each (group, &plan.groups)
            is_done &= compact_group(job, store, group);
        if (is_done || round == MAX_ROUNDS) {
            note_outcome(job, &plan);
            return is_done ? NULL
                           : error_new("%s: other programs keep changing some of the profiles: "
                                       "run it again",
                                       store_name(store));
        }
    }
}

static enum exit_status run_compact(const struct arguments *arguments)
{
    SCOPED(job_deinit) struct compact_job job = {0};
    struct error *error = parse_job(&job, arguments);
    if (error)
        return exit_with_usage(arguments, error);
    struct store *store;
    error = target_open(arguments, job.is_dry ? STORE_READ : STORE_WRITE, &store);
    if (!error)
        error = compact(&job, store);
    if (!error && !job.is_dry && job.group_count)
        store_give_space_back(store);
    enum exit_status status = exit_with(error_first(error, store_close(store)));
    return job.failed_count ? EXIT_FAILED : status;
}

static const struct option_spec compact_options[] = {
    {"older-than", 0, "AGE", "merge profiles recorded longer ago than this: 15min, 12h, 30d"},
    {"per", 0, "AGE", "the period that one profile stands for, counted in UTC: 1h, 1d"},
    {"by", 0, "KEY,...", "keep only these labels apart, or host (default: host and all labels)"},
    {"dry-run", 'n', NULL, "tell what would be merged, and change nothing"},
    {0},
};

const struct command compact_command = {
    .name = "compact",
    .usage = "TARGET --older-than AGE --per AGE [--by KEY,...] [--dry-run]",
    .summary = "Merge old profiles into one for each period, host and set of labels",
    .details =
        "A merged profile keeps the cost of each event, thread name and stack, and gives up\n"
        "single samples for good. Each new profile's id is printed on standard output.",
    .options = {compact_options, target_option_specs},
    .run = run_compact,
};

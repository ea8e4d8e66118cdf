#include "import/import.h"

#include "import/merged_import.h"
#include "import/profile_fingerprint.h"
#include "import/tables/profile_row.h"
#include "import/traces/trace_stage.h"
#include "import/wall_clock.h"

#include <inttypes.h>

enum {
    RECORDS_BETWEEN_CHECKS = 256
};

struct import {
    const struct import_options *options;
    const struct import_observer *observer;
    const struct input *input;
    struct input_file *file;
    struct import_result *result;

    struct recording *recording;
    struct trace_stage *trace; // NULL unless the recording has a hardware trace
    uint64_t trace_gap_count;
    struct conversion *conversion;
    struct merge_input merge_input;
    bool has_sought_duplicate;
    char *real_path;
    struct buffer filters;
    char fingerprint[FINGERPRINT_LENGTH + 1];
    bool has_only_head;                  // it ends before its first sample
    bool is_second_try, must_start_over; // see recording_try_single_pass
};

// What one pass over a recording tells, without converting it.
struct survey {
    struct time_span span;
    struct lineage lineage;
    bool is_complete;
};

static struct error *open_recording(const struct input *input, struct input_file *file,
                                    struct recording **recording)
{
    return recording_open(
        &(struct recording_source){input->path, input->name, file, input->damage, input->is_cut},
        recording);
}

static struct error *survey_recording(const struct input *input, struct survey *survey)
{
    *survey = (struct survey){0};
    struct recording *recording;
    TRY(open_recording(input, NULL, &recording));
    for (const struct record *record; (record = recording_next(recording));)
        if (record->type == RECORD_SAMPLE)
            time_span_include(&survey->span, record->time);
    SCOPED(diagnostics_deinit) struct diagnostics unused = {0};
    struct error *error =
        recording_finish(recording, &unused, &survey->lineage, &survey->is_complete);
    recording_close(recording);
    return error;
}

void import_describe_filters(const struct conversion_options *options, struct buffer *text)
{
    if (options->no_inline)
        buffer_append_text(text, " --no-inline");
    if (options->stacks.branch_history)
        buffer_append_text(text, " --branch-history");
    if (options->stacks.max_depth != SIZE_MAX)
        buffer_printf(text, " --max-stack %zu", options->stacks.max_depth);
    itrace_describe(&options->itrace, text);
    filters_describe(&options->filters, text);
}

// Reading a file again is far cheaper than converting it again.
static struct error *claim_duplicate(struct import *import, struct store *store)
{
    bool is_known;
    TRY(error_wrap(load_knows_fingerprint(store, import->fingerprint, &is_known), "%s",
                   import->input->name));
    if (!is_known)
        return NULL;
    struct survey survey;
    TRY(survey_recording(import->input, &survey));
    char *lineage = lineage_to_text(&survey.lineage);
    struct profiles_row row = {
        .fingerprint = import->fingerprint, .lineage = lineage, .is_complete = survey.is_complete};
    import->result->is_complete = survey.is_complete;
    import->observer->await_turn(import->observer->context);
    struct error *error =
        load_claim_duplicate(store, &import->options->plan, &row, &import->result->stored);
    free(lineage);
    return error_wrap(error, "%s", import->input->name);
}

// Once the recording's head has been read. Begins no load for a duplicate.
static struct error *begin_load(struct import *import)
{
    const struct import_options *options = import->options;
    const struct recording_info *info = import->conversion->info;
    TRY(error_wrap(sample_filter_check(&import->conversion->sample_filter, info), "%s",
                   import->input->name));
    profile_fingerprint(import->recording, &options->conversion, import->fingerprint);
    TRY(error_wrap(load_choose_shard(options->stores, options->store_count, import->fingerprint,
                                     &import->result->store_index),
                   "%s", import->input->name));
    struct store *store = options->stores[import->result->store_index];
    // --strict must judge even a recording that is stored already.
    import->has_sought_duplicate =
        import->real_path && !options->plan.replace && options->strict_percent < 0;
    if (import->has_sought_duplicate)
        TRY(claim_duplicate(import, store));
    if (import->result->stored.profile_id)
        return NULL;
    if (options->merge) {
        import->conversion->load = merge_input_begin(&import->merge_input);
        return NULL;
    }
    struct load_plan plan = options->plan;
    plan.has_chosen_name = options->name != NULL;
    plan.is_live = info->is_live || !import->observer->has_turn(import->observer->context);
    plan.id_order = &import->observer->id_order;
    import->conversion->load = load_begin(store, &plan);
    return NULL;
}

static struct error *convert_records(struct import *import)
{
    struct conversion *conversion = import->conversion;
    if (import->real_path && !import->is_second_try)
        recording_try_single_pass(import->recording);
    const struct record *record;
    while ((record = recording_next(import->recording)) && !conversion_writes_for(record))
        conversion_add(conversion, record);
    import->has_only_head = !record;
    TRY(begin_load(import));
    if (!conversion->load)
        return NULL;
    for (size_t count = 1; record; count++, record = recording_next(import->recording)) {
        conversion_add(conversion, record);
        if (count % RECORDS_BETWEEN_CHECKS)
            continue;
        if (load_has_failed(conversion->load) || recording_needs_two_passes(import->recording))
            break;
        import->observer->progress(import->observer->context, recording_progress(import->recording),
                                   conversion->samples_read);
    }
    import->must_start_over = recording_needs_two_passes(import->recording);
    return NULL;
}

// A recording that is cut before its first sample gets another fingerprint than the whole one, so
// the whole one could never replace it.
static struct error *refuse_cut_head(const struct import *import, const struct lineage *lineage)
{
    const struct import_result *result = import->result;
    if (result->is_complete || lineage->is_garbled || !import->has_only_head)
        return NULL;
    return error_new("cut short before its first sample, so nothing was stored: import it when "
                     "perf record has finished");
}

// A trace gives rows before any record does, and any number of them between two records.
static struct error *convert_with_trace(struct import *import)
{
    struct conversion *conversion = import->conversion;
    TRY(begin_load(import));
    if (!conversion->load)
        return NULL;
    trace_stage_begin(import->trace, conversion);
    for (const struct record *record;; conversion_add(conversion, record)) {
        record = recording_next(import->recording);
        while (trace_stage_run_until(import->trace, record)) {
            if (load_has_failed(conversion->load))
                return NULL;
            import->observer->progress(import->observer->context,
                                       trace_stage_progress(import->trace),
                                       conversion->samples_read);
        }
        if (!record)
            break;
    }
    import->trace_gap_count = trace_stage_finish(import->trace);
    return NULL;
}

static struct error *check_strictly(const struct import *import)
{
    const struct import_result *result = import->result;
    double limit = import->options->strict_percent;
    if (limit < 0)
        return NULL;
    if (!result->is_complete)
        return error_new("--strict: the recording is damaged or cut short; nothing was stored");
    if (import->trace_gap_count && limit < 100)
        return error_new("--strict: an unknown share of its hardware trace is lost or cannot be"
                         " decoded; nothing was stored");
    uint64_t lost = recording_lost_count(import->recording);
    uint64_t unnamed = result->coverage.sample_count - result->coverage.named_samples;
    double bad = (double)unnamed + (double)lost,
           all = (double)result->coverage.sample_count + (double)lost;
    if (bad * 100 <= limit * all)
        return NULL;
    return error_new("--strict: %.3g%% of the samples are unresolved (%" PRIu64
                     ") or lost (%" PRIu64 "), over the limit of %g%%; nothing was stored",
                     bad * 100 / all, unnamed, lost, limit);
}

static struct error *add_to_merge(struct import *import, const struct profiles_row *row)
{
    const struct import_options *options = import->options;
    struct import_result *result = import->result;
    if (!import->has_sought_duplicate && !options->plan.replace)
        TRY(load_claim_duplicate(options->stores[result->store_index], &options->plan, row,
                                 &result->stored));
    if (result->stored.profile_id)
        return NULL;
    struct profile *profile = &import->conversion->profile;
    profile->header = *row;
    profile->diagnostics = result->diagnostics;
    struct error *error =
        merge_input_finish(&import->merge_input, profile, options->merge, &result->stored.outcome);
    profile->diagnostics = (struct diagnostics){0};
    return error;
}

static struct error *commit(struct import *import, const struct lineage *lineage)
{
    const char *name = import->options->name;
    char *lineage_text = lineage_to_text(lineage);
    struct profiles_row row = {
        .fingerprint = import->fingerprint,
        .name = name ? name : import->input->profile_name,
        .is_complete = import->result->is_complete,
        .filters = import->filters.size ? buffer_text(&import->filters) + 1 : NULL,
        .lineage = lineage_text,
    };
    profile_row_describe(&row, import->conversion);
    if (import->input->depth)
        row.input_path = import->input->location;
    if (import->options->plan.keeps_secrets)
        row.command_line = recording_info(import->recording)->unmasked_command_line;
    if (!import->observer->has_turn(import->observer->context))
        load_end_rows(import->conversion->load);
    import->observer->await_commit_turn(import->observer->context);
    struct error *error;
    if (import->options->merge) {
        error = add_to_merge(import, &row);
    } else {
        error = load_commit(import->conversion->load, &row, &import->result->stored);
        import->conversion->load = NULL;
    }
    free(lineage_text);
    return error;
}

static struct error *run(struct import *import)
{
    struct import_result *result = import->result;
    const struct conversion_options *options = &import->options->conversion;
    TRY(open_recording(import->input, import->file, &import->recording));
    wall_clock_prepare(recording_info(import->recording));
    TRY(error_wrap(trace_stage_open(import->recording, &options->itrace, &import->trace), "%s",
                   import->input->name));
    const struct recording_info *info =
        import->trace ? trace_stage_info(import->trace) : recording_info(import->recording);
    if (!info->is_live && strcmp(import->input->path, "-") != 0)
        import->real_path = realpath(import->input->path, NULL);
    struct conversion *conversion = import->conversion =
        conversion_new(options, info, import->real_path);
    import_describe_filters(options, &import->filters);
    if (sample_filter_needs_span(&conversion->sample_filter)) {
        if (!import->real_path)
            return error_new("%s: --time in percent needs a file, not a pipe", import->input->name);
        struct survey survey;
        TRY(survey_recording(import->input, &survey));
        if (import->trace)
            trace_stage_survey(import->trace, &survey.span);
        conversion->sample_filter.span = survey.span;
    }

    TRY(import->trace ? convert_with_trace(import) : convert_records(import));
    if (!conversion->load || import->must_start_over)
        return NULL;
    struct lineage lineage = {0};
    if (!load_has_failed(conversion->load)) {
        struct diagnostics *diagnostics = &conversion->profile.diagnostics;
        TRY(recording_finish(import->recording, diagnostics, &lineage, &result->is_complete));
        conversion_finish(conversion, &result->coverage);
        result->diagnostics = *diagnostics;
        *diagnostics = (struct diagnostics){0};
        TRY(error_wrap(refuse_cut_head(import, &lineage), "%s", import->input->name));
        TRY(error_wrap(check_strictly(import), "%s", import->input->name));
    }
    return error_wrap(commit(import, &lineage), "%s", import->input->name);
}

static void import_deinit(struct import *import)
{
    if (import->conversion)
        load_abort(import->conversion->load);
    conversion_free(import->conversion);
    trace_stage_free(import->trace);
    recording_close(import->recording);
    merge_input_deinit(&import->merge_input);
    free(import->real_path);
    buffer_deinit(&import->filters);
}

struct error *import_recording(const struct import_options *options, const struct input *input,
                               struct input_file *file, const struct import_observer *observer,
                               struct import_result *result)
{
    for (bool is_second_try = false;; is_second_try = true) {
        SCOPED(import_deinit)
        struct import import = {.options = options,
                                .observer = observer,
                                .input = input,
                                .file = is_second_try ? NULL : file,
                                .result = result,
                                .is_second_try = is_second_try};
        TRY(run(&import));
        if (!import.must_start_over)
            return NULL;
    }
}

void import_result_deinit(struct import_result *result)
{
    diagnostics_deinit(&result->diagnostics);
    coverage_deinit(&result->coverage);
}

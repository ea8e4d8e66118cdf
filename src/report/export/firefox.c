// Writes version 60 of the "processed" format of github.com/firefox-devtools/profiler, the first in
// which threads share their stacks. The profiler upgrades it to its own version as it loads.
#include "report/export/exports.h"

#include "report/export/firefox_stacks.h"
#include "report/gzip.h"
#include "report/json_writer.h"
#include "report/selection/description.h"

#include <inttypes.h>

struct firefox_sample {
    uint64_t time_ns, period;
    uint32_t node;
};

// A thread keeps its track when it changes its name, and is shown under the last one.
struct firefox_thread {
    int64_t profile_id, pid, tid;
    const char *name, *process_name;
    int64_t named_by; // the id of the row that gave the names
    VECTOR(struct firefox_sample) samples;
    bool is_unsorted;
};

struct firefox {
    const struct selection *selection;
    VECTOR(struct firefox_thread) threads;
    struct hash_map thread_ids;
    struct interner names;
    uint32_t profile_count;
    uint64_t start_ns; // of the first profile, since 1970
};

static void begin_profile(void *context, const struct scoped_profile *scoped)
{
    struct firefox *firefox = context;
    const struct profiles_row *header = &scoped->profile->header;
    if (!firefox->profile_count++)
        firefox->start_ns = zero_if_null(header->started_at);
}

static struct firefox_thread *thread_of(struct firefox *firefox, const struct tree_sample *sample)
{
    const struct threads_row *row = sample->thread;
    int64_t pid = row && row->pid != SQL_NULL ? row->pid : -1;
    int64_t tid = row && row->tid != SQL_NULL ? row->tid : -1;
    uint32_t id = hash_map_number(&firefox->thread_ids, (uint64_t)pid << 32 | (uint32_t)tid,
                                  firefox->profile_count);
    if (id > firefox->threads.count)
        vector_push(&firefox->threads,
                    (struct firefox_thread){
                        .profile_id = id_ranges_profile(&sample->scoped->selected->stored.ranges),
                        .pid = pid,
                        .tid = tid,
                    });
    return &firefox->threads.items[id - 1];
}

static void add_sample(void *context, const struct tree_sample *sample)
{
    struct firefox *firefox = context;
    struct firefox_thread *thread = thread_of(firefox, sample);
    uint64_t time_ns = zero_if_null(sample->time_ns);
    const struct threads_row *row = sample->thread;
    if (row && row->id > thread->named_by) {
        const struct profile *profile = sample->scoped->profile;
        thread->named_by = row->id;
        thread->name = interner_keep(&firefox->names, row->comm);
        thread->process_name =
            interner_keep(&firefox->names, profile->processes.items[row->process_id - 1].name);
    }
    thread->is_unsorted |=
        thread->samples.count && time_ns < thread->samples.items[thread->samples.count - 1].time_ns;
    vector_push(&thread->samples,
                (struct firefox_sample){time_ns, sample->cost.period, sample->node});
}

// All digits are kept, and no zeros at the end.
static void append_milliseconds(struct buffer *json, const char *name, uint64_t ns)
{
    enum {
        NS_PER_MS = 1000000
    };
    json_name(json, name);
    buffer_append_integer(json, (int64_t)(ns / NS_PER_MS));
    if (ns % NS_PER_MS)
        buffer_append_char(json, '.');
    for (uint64_t rest = ns % NS_PER_MS, unit = NS_PER_MS / 10; rest; rest %= unit, unit /= 10)
        buffer_append_char(json, (char)('0' + rest / unit));
    buffer_append_char(json, ',');
}

static bool is_time(const struct selection *selection)
{
    return text_equal(selection->unit, "nanoseconds");
}

// The profiler draws a thread as busy from each sample to the next, unless it is told how much of
// the processor each one stands for. This is the unit of that, or NULL if the event does not tell.
static const char *cpu_unit(const struct selection *selection)
{
    const char *unit = NULL;
    for (size_t i = 0; i < selection->events.count; i++) {
        const char *quantity = selection->events.items[i].quantity;
        if (!selection->is_taken[i])
            continue;
        if (quantity && text_starts_with(quantity, "cpu-clock"))
            unit = "ns";
        else if (text_equal(selection->unit, "cycles"))
            unit = "variable CPU cycles";
        else
            return NULL;
    }
    return unit;
}

static int compare_times(const void *left, const void *right)
{
    const struct firefox_sample *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static void append_periods(struct buffer *json, const char *name,
                           const struct firefox_thread *thread, bool in_milliseconds)
{
    json_open(json, name, '[');
    vector_each (sample, &thread->samples) {
        if (in_milliseconds)
            append_milliseconds(json, NULL, sample->period);
        else
            json_integer(json, NULL, (int64_t)sample->period);
    }
    json_close(json, ']');
}

// A sample weighs its period, so that shares are those of every other report.
static void append_samples(struct buffer *json, const struct selection *selection,
                           struct firefox_thread *thread, bool tells_cpu)
{
    if (thread->is_unsorted)
        vector_sort(&thread->samples, compare_times);
    json_open(json, "samples", '{');
    json_integer(json, "length", (int64_t)thread->samples.count);
    json_open(json, "stack", '[');
    vector_each (sample, &thread->samples)
        json_integer(json, NULL, sample->node - 1);
    json_close(json, ']');
    json_open(json, "time", '[');
    vector_each (sample, &thread->samples)
        append_milliseconds(json, NULL, sample->time_ns);
    json_close(json, ']');
    json_text(json, "weightType", is_time(selection) ? "tracing-ms" : "samples");
    append_periods(json, "weight", thread, is_time(selection));
    if (tells_cpu)
        append_periods(json, "threadCPUDelta", thread, false);
    json_close(json, '}');
}

// Ids must be unique in the file, so they name their profile where there are several.
static void append_id(struct buffer *json, const struct firefox *firefox,
                      const struct firefox_thread *thread, const char *name, int64_t id)
{
    buffer_printf(json, "\"%s\":\"%" PRId64, name, id);
    if (firefox->profile_count > 1)
        buffer_printf(json, " of profile %" PRId64, thread->profile_id);
    buffer_append_text(json, "\",");
}

static void append_thread(struct buffer *json, const struct firefox *firefox,
                          struct firefox_thread *thread, bool tells_cpu)
{
    const char *name = thread->name ? thread->name : "[unknown thread]";
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    json_text(json, "processName", thread->process_name ? thread->process_name : name);
    append_id(json, firefox, thread, "pid", thread->pid);
    append_id(json, firefox, thread, "tid", thread->tid);
    buffer_printf(json, "\"isMainThread\":%s,", thread->pid == thread->tid ? "true" : "false");
    buffer_append_text(json, "\"processType\":\"default\",\"processStartupTime\":0,"
                             "\"processShutdownTime\":null,\"registerTime\":0,"
                             "\"unregisterTime\":null,\"pausedRanges\":[],"
                             "\"markers\":{\"length\":0,\"data\":[],\"name\":[],\"startTime\":[],"
                             "\"endTime\":[],\"phase\":[],\"category\":[]},");
    append_samples(json, firefox->selection, thread, tells_cpu);
    json_close(json, '}');
}

static void append_meta(struct buffer *json, const struct firefox *firefox, struct cost kept,
                        const char *unit)
{
    enum {
        USUAL_INTERVAL_NS = 1000000
    };
    const struct selection *selection = firefox->selection;
    SCOPED(buffer_deinit) struct buffer product = {0};
    selection_describe(selection, &product);
    if (!is_time(selection))
        buffer_printf(&product, ", weighted by %s", selection->unit);
    json_open(json, "meta", '{');
    json_text(json, "product", buffer_text(&product));
    append_milliseconds(json, "startTime", firefox->start_ns);
    uint64_t interval_ns = is_time(selection) ? kept.period / kept.samples : USUAL_INTERVAL_NS;
    append_milliseconds(json, "interval", MAX_OF(interval_ns, 1));
    if (unit)
        buffer_printf(json,
                      "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
                      "\"threadCPUDelta\":\"%s\"},",
                      unit);
    buffer_append_text(json, "\"version\":32,\"preprocessedProfileVersion\":60,"
                             "\"importedFrom\":\"perf2db\",\"processType\":0,\"stackwalk\":1,"
                             "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
                             "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
                             "\"markerSchema\":[],");
    firefox_append_categories(json);
    json_close(json, '}');
}

static void firefox_deinit(struct firefox *firefox)
{
    vector_each (thread, &firefox->threads)
        vector_deinit(&thread->samples);
    vector_deinit(&firefox->threads);
    hash_map_deinit(&firefox->thread_ids);
    interner_deinit(&firefox->names);
}

struct error *export_firefox(struct scope *scope, FILE *out)
{
    TRY(scope_require_samples(scope));
    SCOPED(firefox_deinit) struct firefox firefox = {.selection = &scope->selection};
    SCOPED(frame_tree_deinit) struct frame_tree tree;
    struct tree_listener listener = {begin_profile, add_sample, &firefox, .reads_samples = true};
    TRY(frame_tree_build(&tree, scope, DETAIL_EVERYTHING, false, &listener));

    SCOPED(buffer_deinit) struct buffer json = {0};
    const char *unit = cpu_unit(&scope->selection);
    json_open(&json, NULL, '{');
    append_meta(&json, &firefox, scope->kept[SIDE_CHOSEN], unit);
    firefox_append_stacks(&json, &tree);
    json_open(&json, "threads", '[');
    vector_each (thread, &firefox.threads)
        append_thread(&json, &firefox, thread, unit != NULL);
    json_close(&json, ']');
    json_end(&json);
    gzip_write(&json, out);
    return NULL;
}

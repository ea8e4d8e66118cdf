// Turns any bytes, as a recording with a hardware trace, into rows that are then thrown away.
// seeds_trace.py leaves the program and the kernel that its traces run through beside the seeds.
#include "import/traces/trace_stage.h"
#include "recording_checks.h"

enum {
    MAX_RUNS_OF_STAGE = 8 // a few bytes can stand for very many instructions
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct store *store;
static struct search_options search;
static struct conversion_options options = {.search = &search, .stacks.max_depth = SIZE_MAX};

static void set_up(void)
{
    static const char *const folders[] = {"build/fuzz/seeds/trace-files"};
    search = (struct search_options){.debug_dirs = folders, .debug_dir_count = 1};
    options.symbolizer = symbolizer_new(&(struct symbolizer_options){
        .search = search, .thread_count = 1, .memory_budget = 1 << 28});
    REQUIRE(!store_open(&(struct store_options){.target = "build/fuzz/trace.db",
                                                .access = STORE_CREATE,
                                                .permissions = 0600},
                        &store));
}

static void convert(struct recording *recording, struct trace_stage *stage)
{
    struct recording_info info = *trace_stage_info(stage);
    info.kcore_dir = "build/fuzz/seeds/trace-files/kcore_dir";
    struct conversion *conversion = conversion_new(&options, &info, NULL);
    conversion->load = load_begin(store, &(struct load_plan){.is_live = true});
    trace_stage_survey(stage, &(struct time_span){0});
    trace_stage_begin(stage, conversion);
    int runs = 0;
    for (const struct record *record;; conversion_add(conversion, record)) {
        record = recording_next(recording);
        while (runs < MAX_RUNS_OF_STAGE && trace_stage_run_until(stage, record))
            runs++;
        if (!record || runs == MAX_RUNS_OF_STAGE)
            break;
    }
    trace_stage_finish(stage);
    load_abort(conversion->load);
    conversion_free(conversion);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const specs[] = {"e", "bwpi7ig3l4", "cri1us", "Mb"};
    if (!store)
        set_up();
    options.itrace = (struct itrace){0};
    if (size % 3)
        REQUIRE(!itrace_parse(&options.itrace, specs[size / 8 % COUNT_OF(specs)]));
    struct recording *recording = open_bytes(data, size);
    if (!recording)
        return 0;
    struct trace_stage *stage = NULL;
    struct error *error = trace_stage_open(recording, &options.itrace, &stage);
    if (stage && !error)
        convert(recording, stage);
    error_free(error);
    trace_stage_free(stage);
    recording_close(recording);
    return 0;
}

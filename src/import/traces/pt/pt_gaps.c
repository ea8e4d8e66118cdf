#include "import/traces/pt/pt_gaps.h"

#include "import/traces/trace_stream.h"

#include <inttypes.h>

enum {
    MOST_NAMED_FILES = 5
};

struct gap_kind {
    const char *diagnostic, *detail;
};

static const struct gap_kind causes[GAP_CAUSE_COUNT] = {
    [GAP_OVERFLOW] =
        {"trace_overflows",
         "times the processor could not write its trace fast enough: record without cyc,"
         " with a higher mtc_period, or with an address filter (--filter)"},
    [GAP_UNDECODABLE] =
        {"trace_undecodable",
         "times the trace did not fit the code: it is damaged, the code changed as it"
         " ran, or it has packets that the installed libipt does not know"},
    [GAP_TRANSACTION_ABORT] = {"trace_aborts",
                               "hardware transactions were aborted, which rolls the stack back"},
    [GAP_GUEST] = {"trace_in_guest",
                   "times the trace ran in a virtual machine, whose code is not decoded: import the"
                   " output of `perf inject --itrace`"},
};

static const struct gap_kind missing_code[MISSING_CODE_COUNT] = {
    [MISSING_FILE] =
        {"trace_code_missing",
         "times the trace ran into a binary that was not found: put the files that ran in"
         " a folder, and import again with --replace and --debug-dir DIR or --symfs DIR."
         " Missing: "},
    [MISSING_KERNEL] = {"trace_kernel_missing",
                        "times the trace ran into kernel code that the recording has no copy of:"
                        " record with `perf record --kcore`, or only user code with intel_pt//u"},
    [MISSING_JIT] = {"trace_jit_missing",
                     "times the trace ran into JIT code: have the runtime write a jitdump, with"
                     " JITDUMP_USE_ARCH_TIMESTAMP=1, and import the output of `perf inject --jit`"},
    [MISSING_MAPPING] =
        {"trace_code_unmapped",
         "times the trace ran into an address where no code is known to be mapped: if"
         " records were lost, raise --mmap-pages"},
};

void pt_gaps_add_missing_code(struct pt_gaps *gaps, struct traced_code *code, uint64_t address)
{
    const struct dso *dso = NULL;
    enum missing_code why = traced_code_why_missing(code, address, &dso);
    gaps->by_missing_code[why]++;
    if (why == MISSING_FILE)
        intern_text(&gaps->missing_files, dso->identity.path);
}

static void report_missing_code(const struct pt_gaps *gaps, struct diagnostics *diagnostics)
{
    SCOPED(buffer_deinit) struct buffer files = {0};
    size_t count = gaps->missing_files.strings.count;
    for (size_t i = 0; i < MIN_OF(count, MOST_NAMED_FILES); i++)
        buffer_printf(&files, "%s%s", i ? ", " : "", gaps->missing_files.strings.items[i].bytes);
    if (count > MOST_NAMED_FILES)
        buffer_printf(&files, " and %zu more", count - MOST_NAMED_FILES);
    for (size_t i = 0; i < MISSING_CODE_COUNT; i++)
        diagnostics_add(diagnostics, SEVERITY_WARNING, missing_code[i].diagnostic,
                        gaps->by_missing_code[i], "%s%s", missing_code[i].detail,
                        i == MISSING_FILE ? buffer_text(&files) : "");
}

uint64_t pt_gaps_report(const struct pt_gaps *gaps, const struct pt_settings *settings,
                        const struct call_tracker *tracker, uint64_t trace_size,
                        struct diagnostics *diagnostics)
{
    uint64_t count = 0;
    for (size_t i = 0; i < GAP_CAUSE_COUNT; i++) {
        count += i == GAP_TRANSACTION_ABORT ? 0 : gaps->by_cause[i];
        if (i == GAP_LOST_DATA)
            trace_report_losses(diagnostics, gaps->by_cause[i], settings->is_snapshot,
                                "trace less (intel_pt//u, --filter, --snapshot)");
        else
            diagnostics_add(diagnostics, SEVERITY_WARNING, causes[i].diagnostic, gaps->by_cause[i],
                            "%s", causes[i].detail);
    }
    for (size_t i = 0; i < MISSING_CODE_COUNT; i++)
        count += gaps->by_missing_code[i];
    report_missing_code(gaps, diagnostics);
    diagnostics_add(diagnostics, SEVERITY_WARNING, "trace_bytes_skipped", gaps->skipped_size,
                    "of the trace's %" PRIu64
                    " bytes had to be skipped, so costs are too low, and the"
                    " calls that were open there have no duration",
                    trace_size);
    diagnostics_add(
        diagnostics, SEVERITY_WARNING, "trace_stacks_lost", tracker->lost_track_count,
        "times a thread went on in code that none of its open calls explains, as when it"
        " switches stacks: those calls have no duration. Symbols for that code can help");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "trace_unwinds_unclear", tracker->adrift_count,
                    "times an exception or longjmp could have ended in any of several calls, which"
                    " therefore have no duration");
    return count;
}

void pt_gaps_deinit(struct pt_gaps *gaps)
{
    interner_deinit(&gaps->missing_files);
}

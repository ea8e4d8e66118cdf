// Stands in for the Intel PT importer in a build without libipt.
#include "import/traces/trace_stream.h"

static const char cause[] = "this perf2db was built without libipt: build it with WITH_IPT=1, or"
                            " import the output of `perf inject --itrace`";

static struct error *open_importer(struct trace_setup *setup, void **state)
{
    *state = setup;
    return *setup->itrace->letters ? error_new("--itrace cannot apply, as %s", cause) : NULL;
}

static uint64_t finish(void *state, struct conversion *conversion)
{
    const struct trace_setup *setup = state;
    trace_report_undecoded(&conversion->profile.diagnostics, setup->data, cause);
    return 1;
}

static void close_importer(void *state)
{
    (void)state;
}

const struct trace_importer_type pt_importer_type = {
    .open = open_importer, .finish = finish, .close = close_importer};

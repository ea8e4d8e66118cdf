// The command's part of `export --format parquet`: its defaults and messages.
#pragma once

#include "cli/report_run.h"

// Checks the options, and widens the selection's defaults to all profiles and events. An error is
// wrong usage.
MUST_CHECK struct error *parquet_export_prepare(struct report_run *run);
// A report_function without a context.
MUST_CHECK struct error *parquet_export_run(struct report_run *run, void *unused);

// Imports a recording's hardware trace. Its buffers are decoded side by side, each up to the time
// of the next record, so that the machine always has the threads and mappings of that moment.
#pragma once

#include "import/conversion.h"

struct trace_stage;

// Call it before the recording's first record. `*stage` stays NULL if it has no trace to decode.
MUST_CHECK struct error *trace_stage_open(struct recording *recording, const struct itrace *itrace,
                                          struct trace_stage **stage);
void trace_stage_free(struct trace_stage *stage); // takes NULL too

// The recording's, with the events that the trace adds.
const struct recording_info *trace_stage_info(const struct trace_stage *stage);

// Widens `span` to the times in the trace.
void trace_stage_survey(struct trace_stage *stage, struct time_span *span);

// The conversion must have its load.
void trace_stage_begin(struct trace_stage *stage, struct conversion *conversion);

// Imports some of the trace that comes before `record`, or of the rest if that is NULL. Once it
// returns false there is no more, and the record must be given to the conversion.
bool trace_stage_run_until(struct trace_stage *stage, const struct record *record);

// From 0 to 1.
double trace_stage_progress(const struct trace_stage *stage);

// Call it before conversion_finish. Gives the number of places where trace is missing.
uint64_t trace_stage_finish(struct trace_stage *stage);

// One range of --time, as perf writes them: START,STOP in seconds with either end left out,
// 10%-30% of the recording, or 10%/2 for its second tenth.
#pragma once

#include "profile/select/filter.h"

MUST_CHECK struct error *time_range_parse(const char *text, struct filter_range *range);
char *time_range_to_text(struct filter_range range); // the caller frees it

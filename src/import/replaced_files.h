// A file can be overwritten or replaced between its mapping and the import. The time of the
// recording's file does not show that if the recording went on, or was copied or piped. And perf
// reads build ids only when it ends, so it then records the id of the new file.
#pragma once

#include "import/conversion.h"

// Checks the dsos that were added since the last call, all of which had been mapped by `time_ns`.
// That time must be in the conversion's span already.
// Sets `replaced_at_ns` in their identities, and drops a build id that is another file's.
void replaced_files_check(struct conversion *conversion, uint64_t time_ns);

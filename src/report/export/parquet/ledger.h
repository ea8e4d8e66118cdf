// Knows which recordings a Parquet folder holds, without reading Parquet.
//
// Each recording has a line in a small file that is named by its fingerprint, so a look-up costs
// the same however large the folder is. The file has a second name, from the digest of the records,
// which finds the recording if it was imported with other filters. A line counts only while the
// export that it names is in the folder.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

struct ledger_entry {
    const char *fingerprint, *lineage;
    int64_t sample_count;
    bool is_filtered;
};

// From the least to the most.
enum holding {
    HOLDS_NOTHING,
    HOLDS_PART, // the folder has the recording, but not all that the entry has of it
    HOLDS_ALL,
};

// Unless it holds nothing, `export_name` is set to the export that has the recording.
MUST_CHECK struct error *ledger_find(const char *folder, const struct ledger_entry *entry,
                                     enum holding *holding, struct buffer *export_name);

// The folder must be locked.
MUST_CHECK struct error *ledger_add(const char *folder, const struct ledger_entry *entry,
                                    const char *export_name);

// Opens all the files of a recording and gives their records, still undecoded, in order of time.
//
// Mapped files are scanned to their end first. That takes next to no memory, makes the order exact,
// and reveals replaced binaries before their listed build ids are used. Records that must be
// copied, from a pipe or out of zstd, are given as soon as the round markers allow, and so are
// those of a single pass.
#pragma once

#include "perfdata/order/scanner.h"

struct merger {
    struct scan scan;
    VECTOR(struct scanner *) scanners;
    uint64_t bound; // records with a lower key can be given
    uint64_t total_size, scanned_size, given_size;
    bool is_pipe;
    bool is_single_pass; // see recording_try_single_pass
    struct error *error; // ends the records at once
};

// Reads as far as is needed to know the events. Deinit the merger even on failure.
MUST_CHECK struct error *merger_open(struct merger *merger, const struct recording_source *source);

void merger_try_single_pass(struct merger *merger);

// Scans on. False if there is nothing more to scan.
bool merger_advance(struct merger *merger);

// The record is valid until the next call. False at the end.
static inline bool merger_next(struct merger *merger, struct queued_record *record)
{
    while (!run_queue_next(&merger->scan.queue, merger->bound, record))
        if (!merger_advance(merger))
            return false;
    merger->given_size += record->raw.size;
    return true;
}

// From 0 to 1, or negative if the size is unknown.
double merger_progress(const struct merger *merger);

// After the last record: completes the stats.
void merger_finish(struct merger *merger);

void merger_deinit(struct merger *merger);

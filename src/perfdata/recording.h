// Reads a recording of any form as a stream of records in time order, in bounded memory.
#pragma once

#include "base/diagnostics.h"
#include "base/error.h"
#include "perfdata/aux_data.h"
#include "perfdata/lineage.h"
#include "perfdata/record.h"

// A recording's metadata. Text is NULL and numbers are 0 where it is not recorded. A pipe can
// add to this until its end. Text and events last until the recording is closed.
struct recording_info {
    const char *hostname, *arch, *kernel_release, *recorder_version, *cpu_model;
    const char *command_line,
        *unmasked_command_line; // the first has *** for each password or token
    const char *cpu_id;         // such as GenuineIntel,6,85,4, or on AArch64 the MIDR register
    uint32_t cpu_count;
    uint64_t memory_bytes;

    const char *clock; // the name of the clock chosen with -k
    bool has_wall_clock;
    int64_t wall_offset_ns; // add to a record's time to get nanoseconds since 1970
    int64_t modified_ns;    // when the input was last written, since 1970; 0 for a live pipe

    // TIME_CONV, to read time stamp counter values; `mult` is 0 without it.
    struct {
        uint64_t shift, mult, zero;
        uint64_t cycles, mask; // for a counter that wraps; `mask` is 0 for others
    } tsc;

    bool is_swapped; // raw data and user stacks have the other byte order
    bool is_live;    // from a pipe: can be read only once, and may take as long as the recording
    const char *kcore_dir;        // of `perf record --kcore`
    struct span simpleperf_files; // its list of binaries and their symbols
    bool has_protobuf_files;      // the form of that list

    const struct recorded_event *const *events;
    size_t event_count;
    // When tracepoints or switches were lost. A file's are all known at once, a pipe's as it is
    // read.
    const struct loss_spans *losses;
    uint64_t highest_event_id; // of the ids that the kernel gave their counters
};

struct recording;

struct recording_source {
    const char *path;          // a file, a perf.data directory, a FIFO, or "-" for standard input
    const char *name;          // for messages
    struct input_file *opened; // if `path` is open already; it is taken over
    const char *damage;        // why the file is only a part of what was compressed, or NULL
    bool is_cut;               // whether that damage is only a missing end
};

// An error names the input, the cause and, where there is one, the remedy.
MUST_CHECK struct error *recording_open(const struct recording_source *source,
                                        struct recording **recording);
void recording_close(struct recording *recording); // takes NULL too

// Whether `path` starts as a recording does, or is a perf.data directory.
bool recording_is_at(const char *path);

const struct recording_info *recording_info(const struct recording *recording);

// The next record, valid until the next call, or NULL at the end. Damage ends the recording early,
// once every intact record before it has been given, unless it stays within one record.
const struct record *recording_next(struct recording *recording);

// Lets a file of stack dumps be read in one pass instead of two, by trusting its round markers.
// Call it before the first record. The rest of the file may then show that a record was given too
// soon, or with the wrong build id. In that case it must be opened and read again, without this.
void recording_try_single_pass(struct recording *recording);
bool recording_needs_two_passes(const struct recording *recording);

// Takes over the Intel PT or ARM SPE trace, which then no longer counts as undecoded. Call it
// before the first record; it reads a pipe to its end. `*data` is NULL if there is no such trace.
MUST_CHECK struct error *recording_take_trace(struct recording *recording,
                                              const struct aux_data **data);

// From 0 to 1, or negative if the size is unknown.
double recording_progress(const struct recording *recording);

// Samples, and a few other records, that were lost while recording.
uint64_t recording_lost_count(const struct recording *recording);

// A hash of the recording's head, which a rescued part shares with the finished file. Known once
// the first sample or context switch has been given, or the end reached.
void recording_head_hash(const struct recording *recording, uint64_t hash[2]);

// After the last record. Adds what was lost, skipped or damaged to `diagnostics`. An error means
// that the input must be refused whole: a failed read, or a stated limit passed.
MUST_CHECK struct error *recording_finish(struct recording *recording,
                                          struct diagnostics *diagnostics, struct lineage *lineage,
                                          bool *is_complete);

// What the trace stage and the importers of each kind of trace agree on.
#pragma once

#include "import/conversion.h"
#include "trace/buffers.h"

struct task_ids {
    int32_t pid, tid;
};

// The trace of one processor or thread, as far as it has been imported.
struct trace_stream {
    size_t index;
    const struct trace_buffer *buffer;
    struct task_ids scheduled; // whom the records so far put on its processor; may be unknown
    uint64_t time_ns;          // of what comes next
    bool is_done;
    bool is_waiting; // for the next record, which may tell the thread or the mapping that it lacks
    bool has_mappings; // its thread has mapped something
};

// How far a stream may go now.
struct trace_turn {
    uint64_t limit_ns;                // up to, but not including
    const struct record *next_record; // NULL after the last
    bool is_timed;                    // whether the trace's times compare with the records'
    size_t steps_left;
};

// The recording's events, and after them those that an importer adds.
struct trace_events {
    VECTOR(const struct recorded_event *) all;
    struct arena arena;
};

struct trace_setup {
    const struct aux_data *data;
    const struct recording_info *info;
    const struct itrace *itrace;
    struct trace_buffers buffers;
    struct trace_events events;
    bool is_timed;
};

// The functions are listed in the order of their calls.
struct trace_importer_type {
    // Joins the buffers, adds its events and says whether it is timed. Without buffers, all but
    // `finish` and `close` are left out.
    struct error *(*open)(struct trace_setup *setup, void **importer);
    // Widens `span` to the times in the trace.
    void (*survey)(void *importer, struct time_span *span);
    void (*begin)(void *importer, struct conversion *conversion);
    // Sets the stream's time and flags.
    void (*advance)(void *importer, struct trace_stream *stream, struct trace_turn *turn);
    // Optional. Sees each record before the machine does. `stream` is its processor's, or NULL.
    void (*note_record)(void *importer, const struct record *record, struct trace_stream *stream);
    // Writes the last rows and the diagnostics, and gives the number of gaps in the trace.
    uint64_t (*finish)(void *importer, struct conversion *conversion);
    void (*close)(void *importer); // takes NULL too
};

extern const struct trace_importer_type pt_importer_type, spe_importer_type;

// A new event, whose samples have the fields of those of `traced`.
const struct recorded_event *trace_events_add(struct trace_events *events,
                                              const struct recorded_event *traced, const char *name,
                                              const char *unit);

// Says that none of the trace was decoded, and why.
void trace_report_undecoded(struct diagnostics *diagnostics, const struct aux_data *data,
                            const char *cause);

// Reports the gaps between segments. `way_to_trace_less` is the second remedy.
void trace_report_losses(struct diagnostics *diagnostics, uint64_t count, bool is_snapshot,
                         const char *way_to_trace_less);

// A trace gives the time only now and then, so its steps seem earlier than they were. A record that
// a step depends on can therefore seem to come after it. This makes the stream wait for the next
// record, unless that is too much later. Returns whether it waits.
bool trace_stream_wait(struct trace_stream *stream, const struct trace_turn *turn);
// The same, if nothing is mapped at a user address and the thread could still map it.
bool trace_stream_wait_for_mapping(struct trace_stream *stream, const struct trace_turn *turn,
                                   const struct machine *machine, const struct process *process,
                                   uint64_t address);

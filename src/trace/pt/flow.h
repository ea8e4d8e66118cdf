// Decodes one buffer of Intel PT into the steps that the processor took, with libipt.
#pragma once

#include "trace/pt/sections.h"
#include "trace/pt/settings.h"

enum flow_kind {
    FLOW_BLOCK,     // `count` instructions from `address` on, of which only the last can branch
    FLOW_SYNC,      // decoding begins, or begins again after a gap
    FLOW_ENABLE,    // tracing goes on at `address`
    FLOW_DISABLE,   // the last instruction left the traced code, for `target` if that is told
    FLOW_INTERRUPT, // before `address`; `target` is 0 if the handler is not traced
    FLOW_EVENT,     // at `address`, if that is told
    FLOW_NO_CODE,   // at `address`. Decoding tries again, unless flow_decoder_skip is called
    FLOW_GAP,
    FLOW_END,
};

enum gap_cause {
    GAP_OVERFLOW,
    GAP_LOST_DATA,
    GAP_UNDECODABLE,
    GAP_TRANSACTION_ABORT, // nothing is missing, but the stack has been rolled back
    GAP_GUEST,
    GAP_CAUSE_COUNT,
};

enum flow_event {
    EVENT_PTWRITE,
    EVENT_CBR,
    EVENT_MWAIT,
    EVENT_PWRE,
    EVENT_EXSTOP,
    EVENT_PWRX,
    FLOW_EVENT_COUNT,
};

struct flow_step {
    enum flow_kind kind;
    uint16_t count;
    uint8_t bits;     // of the processor's mode: 16, 32 or 64
    uint64_t time_ns; // the last that the trace has told, so never too late; 0 if none
    uint64_t address, target;
    enum gap_cause cause;
    enum flow_event event;
    char fields[120]; // the event's, as a JSON object
};

struct flow_decoder;

// All arguments must outlive the decoder.
struct flow_decoder *flow_decoder_new(const struct pt_settings *settings,
                                      struct trace_buffers *buffers,
                                      const struct trace_buffer *buffer,
                                      struct code_sections *sections, struct code_source source);
void flow_decoder_free(struct flow_decoder *decoder); // takes NULL too

void flow_decoder_next(struct flow_decoder *decoder, struct flow_step *step);

// Goes on at the next point where decoding can begin.
void flow_decoder_skip(struct flow_decoder *decoder);

// Addresses may now hold other code.
void flow_decoder_forget_code(struct flow_decoder *decoder);

// How much of the trace was passed over by flow_decoder_skip, or because it was undecodable.
uint64_t flow_decoder_skipped_size(const struct flow_decoder *decoder);

// The first and last time in a segment, for which no code is needed; 0 if it has none.
void flow_time_span(const struct pt_settings *settings, const struct trace_buffers *buffers,
                    const struct trace_segment *segment, uint64_t *first_ns, uint64_t *last_ns);

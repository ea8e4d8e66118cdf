#include "trace/pt/flow.h"

#include "trace/pt/instructions.h"

#include <intel-pt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    // Direct jumps and calls use up no trace, so with the wrong code the decoder can loop forever.
    // It is checked after this many blocks that it has moved on in the trace.
    BLOCKS_BETWEEN_CHECKS = 1 << 14,
    TSC_BITS = 56,
};

enum decoder_state {
    BETWEEN_SEGMENTS,
    OUT_OF_SYNC,
    IN_SYNC,
};

struct flow_decoder {
    const struct pt_settings *settings;
    struct trace_buffers *buffers;
    const struct trace_buffer *buffer;
    size_t next_segment;
    const struct trace_segment *segment;
    uint64_t passed_size, checked_offset, skipped_size;
    uint32_t unchecked_blocks;

    struct pt_block_decoder *blocks;
    enum decoder_state state;
    int status;
    bool is_sync_untold;
    uint64_t tsc, time_ns;
    uint16_t bus_ratio, told_bus_ratio;

    struct code_sections *sections;
    struct code_source source;
    struct pt_image *image;
    struct code_region region; // the last that libipt had no section for
    bool has_read_region;
    uint64_t missing_address;
};

static struct pt_config config_for(const struct pt_settings *settings, struct span trace)
{
    struct pt_config config = {
        .size = sizeof config,
        .begin = (uint8_t *)trace.bytes,
        .end = (uint8_t *)trace.bytes + trace.size,
        .cpu = {settings->family ? pcv_intel : pcv_unknown, settings->family, settings->model,
                settings->stepping},
        .cpuid_0x15_eax = settings->crystal_ticks,
        .cpuid_0x15_ebx = settings->tsc_ticks,
        .mtc_freq = settings->mtc_period,
        .nom_freq = settings->nominal_ratio,
        .flags.variant.block = {.end_on_call = 1, .end_on_jump = 1},
    };
    pt_cpu_errata(&config.errata, &config.cpu);
    return config;
}

// A trace lacks the counter's top byte, which is taken from the nearest reading that perf made.
static uint64_t time_of(const struct pt_settings *settings, const struct trace_segment *segment,
                        uint64_t tsc)
{
    int64_t distance = (int64_t)((tsc - segment->reference) << (64 - TSC_BITS)) >> (64 - TSC_BITS);
    return tsc ? counter_clock_time(&settings->clock, segment->reference + (uint64_t)distance) : 0;
}

// Estimates between two TSC packets can run ahead of the second, so time is kept from going back.
static inline void note_time(struct flow_decoder *decoder, uint64_t tsc)
{
    if (LIKELY(tsc == decoder->tsc))
        return;
    decoder->tsc = tsc;
    uint64_t time_ns = time_of(decoder->settings, decoder->segment, tsc);
    decoder->time_ns = MAX_OF(decoder->time_ns, time_ns);
}

static int read_code(uint8_t *into, size_t size, const struct pt_asid *space, uint64_t address,
                     void *context)
{
    (void)space;
    struct flow_decoder *decoder = context;
    int result = code_source_read(&decoder->source, &decoder->region, into, size, address);
    decoder->has_read_region = result > 0;
    decoder->missing_address = address;
    return result;
}

void flow_decoder_forget_code(struct flow_decoder *decoder)
{
    struct pt_image *image = pt_image_alloc(NULL);
    if (!image)
        memory_exhausted();
    pt_image_set_callback(image, read_code, decoder);
    if (decoder->blocks)
        pt_blk_set_image(decoder->blocks, image);
    pt_image_free(decoder->image);
    decoder->image = image;
    decoder->region = (struct code_region){0};
    decoder->has_read_region = false;
}

struct flow_decoder *flow_decoder_new(const struct pt_settings *settings,
                                      struct trace_buffers *buffers,
                                      const struct trace_buffer *buffer,
                                      struct code_sections *sections, struct code_source source)
{
    struct flow_decoder *decoder = xmalloc(sizeof *decoder);
    *decoder = (struct flow_decoder){.settings = settings,
                                     .buffers = buffers,
                                     .buffer = buffer,
                                     .sections = sections,
                                     .source = source};
    flow_decoder_forget_code(decoder);
    return decoder;
}

void flow_decoder_free(struct flow_decoder *decoder)
{
    if (!decoder)
        return;
    pt_blk_free_decoder(decoder->blocks);
    pt_image_free(decoder->image);
    free(decoder);
}

static uint64_t offset_of(const struct flow_decoder *decoder)
{
    uint64_t offset = 0;
    pt_blk_get_offset(decoder->blocks, &offset);
    return offset;
}

void flow_decoder_skip(struct flow_decoder *decoder)
{
    if (decoder->state == IN_SYNC)
        decoder->state = OUT_OF_SYNC;
}

uint64_t flow_decoder_skipped_size(const struct flow_decoder *decoder)
{
    return decoder->skipped_size;
}

// The functions that take a step return whether they have filled it in.
static bool give_gap(struct flow_step *step, enum gap_cause cause)
{
    step->kind = FLOW_GAP;
    step->cause = cause;
    return true;
}

static bool give(struct flow_step *step, enum flow_kind kind, uint64_t address, uint64_t target)
{
    step->kind = kind;
    step->address = address;
    step->target = target;
    return true;
}

PRINTF_LIKE(4)
static bool give_event(struct flow_step *step, enum flow_event event, uint64_t address,
                       const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    vsnprintf(step->fields, sizeof step->fields, fields, arguments);
    va_end(arguments);
    step->event = event;
    return give(step, FLOW_EVENT, address, 0);
}

static bool begin_segment(struct flow_decoder *decoder, struct flow_step *step)
{
    if (decoder->segment)
        trace_buffers_pass(decoder->buffers, decoder->segment, &decoder->passed_size,
                           decoder->segment->size);
    pt_blk_free_decoder(decoder->blocks);
    decoder->blocks = NULL;
    if (decoder->next_segment == decoder->buffer->segments.count)
        return give(step, FLOW_END, 0, 0);
    decoder->segment = &decoder->buffer->segments.items[decoder->next_segment++];
    decoder->passed_size = 0;
    if (decoder->segment->size) {
        struct pt_config config =
            config_for(decoder->settings, trace_segment_bytes(decoder->buffers, decoder->segment));
        if (!(decoder->blocks = pt_blk_alloc_decoder(&config)))
            memory_exhausted();
        pt_blk_set_image(decoder->blocks, decoder->image);
        decoder->state = OUT_OF_SYNC;
    }
    return decoder->next_segment > 1 && give_gap(step, GAP_LOST_DATA);
}

static bool synchronize(struct flow_decoder *decoder, struct flow_step *step)
{
    uint64_t from = offset_of(decoder), to = 0, last = 0;
    bool has_begun = pt_blk_get_sync_offset(decoder->blocks, &last) >= 0;
    decoder->status = pt_blk_sync_forward(decoder->blocks);
    bool has_moved = pt_blk_get_sync_offset(decoder->blocks, &to) >= 0 && (!has_begun || to > last);
    if (!has_moved || decoder->status == -pte_eos) {
        to = decoder->segment->size;
        decoder->state = BETWEEN_SEGMENTS;
    }
    if (has_begun && to > from)
        decoder->skipped_size += to - from;
    if (decoder->state == BETWEEN_SEGMENTS)
        return false;
    if (decoder->status < 0)
        return give_gap(step, GAP_UNDECODABLE);
    trace_buffers_pass(decoder->buffers, decoder->segment, &decoder->passed_size, to);
    decoder->state = IN_SYNC;
    decoder->is_sync_untold = true;
    decoder->tsc = 0; // the first event tells it
    return false;
}

static bool give_up(struct flow_decoder *decoder, struct flow_step *step, enum gap_cause cause)
{
    decoder->state = OUT_OF_SYNC;
    return give_gap(step, cause);
}

// The names of the fields are those of perf's exporter.
static bool take_power_event(const struct pt_event *event, struct flow_step *step)
{
    bool has_ip = !event->ip_suppressed;
    switch (event->type) {
    case ptev_mwait:
        return give_event(step, EVENT_MWAIT, has_ip ? event->variant.mwait.ip : 0,
                          "{\"hints\":%u,\"extensions\":%u}", event->variant.mwait.hints & 0xff,
                          event->variant.mwait.ext & 3);
    case ptev_pwre:
        return give_event(step, EVENT_PWRE, 0, "{\"cstate\":%d,\"subcstate\":%d,\"hw\":%d}",
                          event->variant.pwre.state, event->variant.pwre.sub_state,
                          event->variant.pwre.hw);
    case ptev_exstop:
        return give_event(step, EVENT_EXSTOP, has_ip ? event->variant.exstop.ip : 0,
                          "{\"exact_ip\":%d}", has_ip);
    case ptev_pwrx:
        return give_event(step, EVENT_PWRX, 0,
                          "{\"deepest_cstate\":%d,\"last_cstate\":%d,\"wake_reason\":%d}",
                          event->variant.pwrx.deepest, event->variant.pwrx.last,
                          event->variant.pwrx.interrupt | event->variant.pwrx.store << 2 |
                              event->variant.pwrx.autonomous << 3);
    default:
        return false;
    }
}

static bool take_event(struct flow_decoder *decoder, struct flow_step *step)
{
    struct pt_event event;
    decoder->status = pt_blk_event(decoder->blocks, &event, sizeof event);
    if (decoder->status < 0)
        return false;
    if (event.has_tsc)
        note_time(decoder, event.tsc);
    bool has_ip = !event.ip_suppressed;
    switch (event.type) {
    case ptev_enabled:
        return !event.status_update && give(step, FLOW_ENABLE, event.variant.enabled.ip, 0);
    case ptev_disabled:
        return !event.status_update &&
               give(step, FLOW_DISABLE, 0, has_ip ? event.variant.disabled.ip : 0);
    case ptev_async_disabled:
        return give(step, FLOW_INTERRUPT, event.variant.async_disabled.at, 0);
    case ptev_async_branch:
        return give(step, FLOW_INTERRUPT, event.variant.async_branch.from,
                    has_ip ? event.variant.async_branch.to : 0);
    case ptev_overflow:
        return give_gap(step, GAP_OVERFLOW);
    case ptev_tsx:
        return event.variant.tsx.aborted && give_gap(step, GAP_TRANSACTION_ABORT);
    case ptev_paging:
        return event.variant.paging.non_root && give_up(decoder, step, GAP_GUEST);
    case ptev_async_paging:
        return event.variant.async_paging.non_root && give_up(decoder, step, GAP_GUEST);
    case ptev_cbr:
        decoder->bus_ratio = event.variant.cbr.ratio;
        return false;
    case ptev_ptwrite:
        return give_event(step, EVENT_PTWRITE, has_ip ? event.variant.ptwrite.ip : 0,
                          "{\"payload\":%" PRId64 "}", (int64_t)event.variant.ptwrite.payload);
    default:
        return take_power_event(&event, step);
    }
}

static bool is_stuck(struct flow_decoder *decoder)
{
    uint64_t offset = offset_of(decoder), before = decoder->checked_offset;
    decoder->checked_offset = offset;
    decoder->unchecked_blocks = 0;
    trace_buffers_pass(decoder->buffers, decoder->segment, &decoder->passed_size, offset);
    return offset == before;
}

static inline bool take_block(struct flow_decoder *decoder, struct flow_step *step)
{
    if (UNLIKELY(++decoder->unchecked_blocks == BLOCKS_BETWEEN_CHECKS) && is_stuck(decoder))
        return give_up(decoder, step, GAP_UNDECODABLE);
    struct pt_block block;
    block.ninsn = 0;
    decoder->status = pt_blk_next(decoder->blocks, &block, sizeof block);
    if (UNLIKELY(decoder->has_read_region)) {
        decoder->has_read_region = false;
        code_sections_add(decoder->sections, decoder->image, decoder->region);
    }
    if (UNLIKELY(decoder->status == -pte_nomap)) {
        decoder->status = 0;
        if (!block.ninsn)
            return give(step, FLOW_NO_CODE, decoder->missing_address, 0);
    }
    // A block that does not fit the trace may never have run.
    if (UNLIKELY(!block.ninsn || (decoder->status < 0 && decoder->status != -pte_eos)))
        return false;
    uint64_t tsc;
    uint32_t lost_mtc, lost_cyc;
    if (pt_blk_time(decoder->blocks, &tsc, &lost_mtc, &lost_cyc) >= 0)
        note_time(decoder, tsc);
    step->count = block.ninsn;
    step->bits = block.mode == ptem_64bit ? 64 : block.mode == ptem_32bit ? 32 : 16;
    return give(step, FLOW_BLOCK, block.ip, 0);
}

static inline bool take_step(struct flow_decoder *decoder, struct flow_step *step)
{
    int status = decoder->status;
    if (UNLIKELY(decoder->state != IN_SYNC))
        return decoder->state == OUT_OF_SYNC ? synchronize(decoder, step)
                                             : begin_segment(decoder, step);
    if (UNLIKELY(decoder->is_sync_untold) && (decoder->tsc || !(status & pts_event_pending))) {
        decoder->is_sync_untold = false;
        return give(step, FLOW_SYNC, 0, 0);
    }
    if (UNLIKELY(decoder->bus_ratio != decoder->told_bus_ratio)) {
        unsigned ratio = decoder->told_bus_ratio = decoder->bus_ratio;
        return give_event(step, EVENT_CBR, 0, "{\"cbr\":%u}", ratio);
    }
    if (UNLIKELY(status < 0 && status != -pte_eos))
        return give_up(decoder, step, GAP_UNDECODABLE);
    if (status >= 0 && status & pts_event_pending)
        return take_event(decoder, step);
    // libipt would go on to the next branch, but nothing shows that the processor did.
    if (UNLIKELY(status < 0 || status & pts_eos)) {
        decoder->state = BETWEEN_SEGMENTS;
        return false;
    }
    return take_block(decoder, step);
}

void flow_decoder_next(struct flow_decoder *decoder, struct flow_step *step)
{
    while (!take_step(decoder, step))
        ;
    step->time_ns = decoder->time_ns;
}

// Uses up the next event or branch, whichever kind it is.
static int pass_query(struct pt_query_decoder *decoder, int status)
{
    struct pt_event event;
    uint64_t address;
    int is_taken;
    if (status & pts_event_pending)
        return pt_qry_event(decoder, &event, sizeof event);
    status = pt_qry_cond_branch(decoder, &is_taken);
    return status == -pte_bad_query ? pt_qry_indirect_branch(decoder, &address) : status;
}

void flow_time_span(const struct pt_settings *settings, const struct trace_buffers *buffers,
                    const struct trace_segment *segment, uint64_t *first_ns, uint64_t *last_ns)
{
    *first_ns = *last_ns = 0;
    if (!segment->size)
        return;
    struct pt_config config = config_for(settings, trace_segment_bytes(buffers, segment));
    struct pt_query_decoder *decoder = pt_qry_alloc_decoder(&config);
    if (!decoder)
        memory_exhausted();
    uint64_t address, tsc;
    uint32_t lost_mtc, lost_cyc;
    for (int status = pt_qry_sync_forward(decoder, &address); status >= 0;) {
        status = pass_query(decoder, status);
        if (pt_qry_time(decoder, &tsc, &lost_mtc, &lost_cyc) >= 0) {
            uint64_t time_ns = time_of(settings, segment, tsc);
            *last_ns = MAX_OF(*last_ns, time_ns);
            *first_ns = *first_ns ? *first_ns : time_ns;
        }
        if (status < 0 && status != -pte_eos)
            status = pt_qry_sync_forward(decoder, &address);
    }
    pt_qry_free_decoder(decoder);
}

#include "import/traces/pt/pt_importer.h"

#include "trace/calls/suspensions.h"
#include "trace/calls/transfers.h"

// The functions that return a bool return false if the step must wait for another record.
struct stepping {
    struct pt_importer *importer;
    struct trace_stream *stream;
    struct pt_stream *own;
    const struct trace_turn *turn;
};

static struct call_stack *stack_of(const struct stepping *at)
{
    return &at->own->thread->stack;
}

// Time that passes while the stream is disabled or blind is spent by no traced code.
static inline void set_time(const struct stepping *at)
{
    struct pt_stream *own = at->own;
    uint64_t time_ns = own->step.time_ns;
    if (time_ns != own->moment.time_ns) {
        if (own->is_enabled && own->moment.time_ns)
            own->runs.unspent_ns += time_ns - own->moment.time_ns;
        own->moment.time_ns = time_ns;
        if (UNLIKELY(at->importer->has_time_filter))
            own->runner = exact_costs_runner(&at->importer->costs, &own->moment);
    }
    struct call_stack *stack = stack_of(at);
    stack->now_ns = MAX_OF(stack->now_ns, time_ns);
}

static inline void arrive(const struct stepping *at, uint64_t address, uint32_t place)
{
    if (UNLIKELY(at->importer->samples.is_wanted))
        pt_samples_arrive(&at->importer->samples, &at->own->sampler, &at->own->moment, address);
    call_stack_arrive(stack_of(at), address, place);
}

// For an address whose instruction has not run yet. A thread without frames gets none here, since
// that instruction may never be decoded.
static struct traced_point arrive_before(const struct stepping *at, uint64_t address)
{
    uint32_t place = traced_code_place(&at->importer->code, address);
    if (stack_of(at)->frames.count)
        arrive(at, address, place);
    return (struct traced_point){address, call_stack_callers(stack_of(at)), place};
}

static void begin_gap(const struct stepping *at, bool is_blind)
{
    struct pt_stream *own = at->own;
    pt_threads_lose(own->thread);
    pt_sampler_forget(&own->sampler);
    own->is_enabled = false;
    own->runs.untimed.count = own->runs.unspent_ns = 0;
    own->is_blind = own->follows_gap = is_blind;
}

static bool waits_for_task(const struct stepping *at)
{
    return at->stream->scheduled.tid == UNKNOWN_ID && trace_stream_wait(at->stream, at->turn);
}

static bool waits_for_mapping(const struct stepping *at, uint64_t address)
{
    const struct traced_code *code = &at->importer->code;
    return trace_stream_wait_for_mapping(at->stream, at->turn, code->map->machine, code->process,
                                         address);
}

// Where a whole processor is traced, the thread changes as the kernel enters __switch_to.
static bool follow_thread_switch(const struct stepping *at, uint32_t place)
{
    struct call_stack *stack = stack_of(at);
    if (stack->transfer.kind != BRANCH_JUMP || at->stream->buffer->cpu < 0)
        return true;
    struct place_facts facts = traced_code_facts(&at->importer->code, place);
    if (facts.role != ROLE_SWITCH_THREAD || !facts.is_entry)
        return true;
    struct task_ids next = at->stream->scheduled;
    if (next.tid == UNKNOWN_ID || next.tid == at->own->task.tid)
        return !trace_stream_wait(at->stream, at->turn);
    pt_samples_arrive(&at->importer->samples, &at->own->sampler, &at->own->moment,
                      at->own->step.address);
    pt_threads_adopt(at->importer, at->own, next);
    call_stack_hand_over(stack, stack_of(at));
    stack_of(at)->now_ns = MAX_OF(stack_of(at)->now_ns, stack->now_ns);
    return true;
}

static inline bool take_block(const struct stepping *at)
{
    struct pt_importer *importer = at->importer;
    struct pt_stream *own = at->own;
    const struct flow_step *step = &own->step;
    const struct block_cache_entry *entry =
        exact_costs_expect(&importer->costs, &own->runs, step->address,
                           traced_code_generation(&importer->code, step->address), step->count);
    if (UNLIKELY(!entry))
        entry = traced_code_block(&importer->code, step->address, step->bits, step->count);
    if (UNLIKELY(!entry)) {
        importer->gaps.by_cause[GAP_UNDECODABLE]++;
        flow_decoder_skip(own->decoder);
        begin_gap(at, true);
        return true;
    }
    const struct code_block *block = &entry->block;
    own->is_in_kernel = step->address >> 63;
    if (UNLIKELY(own->is_in_kernel) && !follow_thread_switch(at, block->first_place))
        return false;
    arrive(at, step->address, block->first_place);
    own->is_enabled = true;
    set_time(at);

    struct call_stack *stack = stack_of(at);
    uint32_t callers = call_stack_top(stack)->callers;
    stack->instructions += block->count;
    stack->transfer =
        (struct transfer){.kind = block->can_leave_function ? block->branch : BRANCH_NONE,
                          .site = block->last_place,
                          .next_address = step->address + block->size};
    if (UNLIKELY(importer->samples.is_wanted))
        pt_samples_add_block(&importer->samples, &own->sampler, &own->moment, callers, entry);
    if (LIKELY(importer->stores_calls))
        exact_costs_add(&importer->costs, &own->runs, own->runner, &own->moment, callers, entry);
    if (UNLIKELY(own->runs.unspent_ns))
        exact_costs_spend_time(&importer->costs, &own->runs);
    return true;
}

static bool take_sync(const struct stepping *at)
{
    struct pt_stream *own = at->own;
    if (waits_for_task(at))
        return false;
    pt_threads_adopt(at->importer, own, at->stream->scheduled);
    if (own->follows_gap)
        pt_threads_lose(own->thread);
    own->is_blind = own->follows_gap = false;
    if (!at->importer->first_ns)
        at->importer->first_ns = own->step.time_ns;
    set_time(at);
    return true;
}

static bool take_enable(const struct stepping *at)
{
    struct pt_stream *own = at->own;
    if (waits_for_task(at))
        return false;
    pt_threads_adopt(at->importer, own, at->stream->scheduled);
    if (waits_for_mapping(at, own->step.address))
        return false;
    set_time(at);
    // The record of an exec can be missing, or have no time.
    if (own->step.address != stack_of(at)->transfer.next_address &&
        traced_code_is_program_entry(&at->importer->code, own->step.address))
        pt_threads_begin_anew(own->thread);
    stack_of(at)->transfer.is_suspended = true;
    struct traced_point point = arrive_before(at, own->step.address);
    own->is_enabled = true;
    own->is_in_kernel = point.address >> 63;
    if (at->importer->samples.is_wanted)
        pt_samples_add_enable(&at->importer->samples, &own->sampler, &own->moment, point);
    return true;
}

static void disable(const struct stepping *at, uint64_t target)
{
    set_time(at);
    if (at->own->runs.unspent_ns)
        exact_costs_spend_time(&at->importer->costs, &at->own->runs);
    pt_samples_arrive(&at->importer->samples, &at->own->sampler, &at->own->moment, target);
    call_stack_suspend(stack_of(at), target);
    at->own->is_enabled = false;
}

static void take_interrupt(const struct stepping *at)
{
    const struct flow_step *step = &at->own->step;
    struct traced_point point = arrive_before(at, step->address);
    set_time(at);
    stack_of(at)->transfer = (struct transfer){
        .kind = BRANCH_INTERRUPT, .site = point.place, .next_address = step->address};
    if (at->importer->samples.is_wanted)
        pt_samples_add_interrupt(&at->own->sampler, &at->own->moment, point);
    if (!step->target)
        disable(at, 0);
}

// The branch that led there did happen, so a call into missing code still gets its row.
static bool take_missing_code(const struct stepping *at)
{
    uint64_t address = at->own->step.address;
    if (waits_for_mapping(at, address)) {
        at->own->has_step = false; // the decoder tries again
        return false;
    }
    if (stack_of(at)->transfer.kind != BRANCH_NONE)
        arrive_before(at, address);
    pt_gaps_add_missing_code(&at->importer->gaps, &at->importer->code, address);
    flow_decoder_skip(at->own->decoder);
    begin_gap(at, true);
    return true;
}

// After an overflow or an abort the trace goes on at once, perhaps in another thread.
static void take_gap(const struct stepping *at)
{
    enum gap_cause cause = at->own->step.cause;
    bool goes_on = cause == GAP_OVERFLOW || cause == GAP_TRANSACTION_ABORT;
    at->importer->gaps.by_cause[cause]++;
    begin_gap(at, !goes_on);
    if (!goes_on)
        return;
    pt_threads_adopt(at->importer, at->own, at->stream->scheduled);
    pt_threads_lose(at->own->thread);
    set_time(at);
}

static inline bool take_step(const struct stepping *at)
{
    struct pt_stream *own = at->own;
    if (LIKELY(own->step.kind == FLOW_BLOCK))
        return take_block(at);
    switch (own->step.kind) {
    case FLOW_SYNC:
        return take_sync(at);
    case FLOW_ENABLE:
        return take_enable(at);
    case FLOW_NO_CODE:
        return take_missing_code(at);
    case FLOW_DISABLE:
        disable(at, own->step.target);
        break;
    case FLOW_INTERRUPT:
        take_interrupt(at);
        break;
    case FLOW_EVENT:
        if (!own->is_enabled)
            pt_threads_adopt(at->importer, own, at->stream->scheduled);
        pt_samples_add_event(
            &at->importer->samples, &own->sampler,
            &(struct trace_moment){own->moment.thread, own->moment.cpu, own->step.time_ns},
            &own->step);
        break;
    case FLOW_GAP:
        take_gap(at);
        break;
    default:
        if (own->is_enabled || at->importer->settings.is_snapshot)
            begin_gap(at, true);
        at->stream->is_done = true;
        return false;
    }
    return true;
}

void pt_steps_advance(void *state, struct trace_stream *stream, struct trace_turn *turn)
{
    struct pt_importer *importer = state;
    struct pt_stream *own = importer->current = &importer->streams[stream->index];
    const struct stepping at = {importer, stream, own, turn};
    pt_threads_refresh(importer, own);
    for (; turn->steps_left; turn->steps_left--) {
        if (!own->has_step)
            flow_decoder_next(own->decoder, &own->step);
        own->has_step = true;
        stream->time_ns = own->step.time_ns;
        if (stream->time_ns >= turn->limit_ns || !take_step(&at))
            break;
        own->has_step = false;
    }
    if (own->thread->stack.instructions) {
        struct conversion *conversion = importer->conversion;
        conversion->last_record_ns = MAX_OF(conversion->last_record_ns, own->moment.time_ns);
        time_span_include(&conversion->span, own->moment.time_ns);
    }
}

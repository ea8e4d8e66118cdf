#include "import/traces/pt/pt_samples.h"

enum {
    DEFAULT_PERIOD_NS = 100000
};

struct error *pt_samples_init(struct pt_samples *samples, struct trace_setup *setup,
                              const struct pt_settings *settings)
{
    static const char *const names[FLOW_EVENT_COUNT] = {
        [EVENT_PTWRITE] = "ptwrite", [EVENT_CBR] = "cbr",       [EVENT_MWAIT] = "mwait",
        [EVENT_PWRE] = "pwre",       [EVENT_EXSTOP] = "exstop", [EVENT_PWRX] = "pwrx"};
    const struct itrace *itrace = setup->itrace;
    struct trace_events *events = &setup->events;
    size_t earlier_count = events->all.count;
    *samples = (struct pt_samples){.itrace = itrace,
                                   .period = itrace->unit ? itrace->period : DEFAULT_PERIOD_NS,
                                   .is_period_time = itrace->unit != PERIOD_INSTRUCTIONS};
    if (itrace->unit == PERIOD_TICKS)
        samples->period = MAX_OF(counter_clock_duration(&settings->clock, itrace->period), 1);
    if (itrace_has(itrace, 'i') && samples->is_period_time && !settings->clock.mult)
        return error_new(
            "--itrace: its trace has no times, so give the period of i in instructions,"
            " such as i10000i");
    if (itrace_has(itrace, 'i'))
        samples->instruction_event =
            trace_events_add(events, settings->event, "instructions", "instructions");
    if (itrace_has(itrace, 'b'))
        samples->branch_event = trace_events_add(events, settings->event, "branches", "events");
    for (size_t i = 0; i < FLOW_EVENT_COUNT; i++)
        if (itrace_has(itrace, i == EVENT_PTWRITE ? 'w' : 'p'))
            samples->flow_events[i] = trace_events_add(events, settings->event, names[i], "events");
    samples->is_wanted = events->all.count > earlier_count;
    return NULL;
}

void pt_samples_begin(struct pt_samples *samples, struct conversion *conversion,
                      struct traced_stacks *stacks)
{
    samples->conversion = conversion;
    samples->stacks = stacks;
}

void pt_samples_deinit(struct pt_samples *samples)
{
    vector_deinit(&samples->newest_first);
}

// Gives the sample's id, or 0 if the filters drop it. A point without a place has no stack.
static int64_t store(struct pt_samples *samples, const struct record *record, struct thread *thread,
                     struct traced_point point)
{
    struct conversion *conversion = samples->conversion;
    if (!conversion_admit_sample(conversion, record, thread))
        return 0;
    size_t max_depth = conversion->options->stacks.max_depth;
    if (samples->itrace->stack_depth && record->event == samples->instruction_event)
        max_depth = MIN_OF(max_depth, samples->itrace->stack_depth);
    uint32_t stack_id =
        point.place ? traced_stacks_id(samples->stacks, point.callers, point.place, max_depth) : 0;
    return conversion_store_sample(conversion, record, thread, stack_id);
}

// As in perf, c and r narrow b. Leaving the traced code counts as a call, and coming back as a
// return.
static bool is_asked_for(const struct itrace *itrace, const struct branch *branch)
{
    bool wants_calls = itrace_has(itrace, 'c'), wants_returns = itrace_has(itrace, 'r');
    bool is_call = !branch->to || branch->type == PERF_BR_CALL ||
                   branch->type == PERF_BR_IND_CALL || branch->type == PERF_BR_SYSCALL ||
                   branch->type == PERF_BR_IRQ;
    bool is_return = !branch->from || branch->type == PERF_BR_RET ||
                     branch->type == PERF_BR_SYSRET || branch->type == PERF_BR_ERET;
    return (!wants_calls && !wants_returns) || (wants_calls && is_call) ||
           (wants_returns && is_return);
}

static void add_branch(struct pt_samples *samples, struct pt_sampler *sampler,
                       const struct trace_moment *moment, struct branch branch)
{
    size_t kept_count = samples->itrace->branch_count;
    if (kept_count && sampler->history.count == 2 * kept_count) {
        memcpy(sampler->history.items, sampler->history.items + kept_count,
               kept_count * sizeof branch);
        sampler->history.count = kept_count;
    }
    if (kept_count)
        vector_push(&sampler->history, branch);
    if (!samples->branch_event || !is_asked_for(samples->itrace, &branch))
        return;
    struct trace_moment then = {moment->thread, moment->cpu, sampler->last_time_ns};
    struct record record =
        trace_moment_sample(&then, samples->branch_event, sampler->last_point.address, 1);
    record.sample.branches = &branch;
    record.sample.branch_count = 1;
    store(samples, &record, moment->thread, sampler->last_point);
}

void pt_samples_arrive(struct pt_samples *samples, struct pt_sampler *sampler,
                       const struct trace_moment *moment, uint64_t target)
{
    struct branch branch = sampler->open_branch;
    sampler->open_branch.from = 0;
    branch.to = target;
    if (branch.from && (branch.type != PERF_BR_COND || target != sampler->fall_through))
        add_branch(samples, sampler, moment, branch);
}

static void open_branch(struct pt_sampler *sampler, const struct trace_moment *moment,
                        struct traced_point point, enum branch_kind kind)
{
    static const uint8_t types[] = {
        [BRANCH_CONDITIONAL] = PERF_BR_COND,       [BRANCH_JUMP] = PERF_BR_UNCOND,
        [BRANCH_INDIRECT_JUMP] = PERF_BR_IND,      [BRANCH_CALL] = PERF_BR_CALL,
        [BRANCH_INDIRECT_CALL] = PERF_BR_IND_CALL, [BRANCH_RETURN] = PERF_BR_RET,
        [BRANCH_SYSTEM_CALL] = PERF_BR_SYSCALL,    [BRANCH_SYSTEM_RETURN] = PERF_BR_SYSRET,
        [BRANCH_INTERRUPT_RETURN] = PERF_BR_ERET,  [BRANCH_INTERRUPT] = PERF_BR_IRQ};
    sampler->open_branch = (struct branch){.from = kind ? point.address : 0, .type = types[kind]};
    sampler->last_point = point;
    sampler->last_time_ns = moment->time_ns;
}

static void sample_instruction(struct pt_samples *samples, struct pt_sampler *sampler,
                               const struct trace_moment *moment, struct traced_point point)
{
    struct record record = trace_moment_sample(moment, samples->instruction_event, point.address,
                                               sampler->instructions);
    size_t count = MIN_OF(sampler->history.count, samples->itrace->branch_count);
    samples->newest_first.count = 0;
    for (size_t i = 1; i <= count; i++)
        vector_push(&samples->newest_first, sampler->history.items[sampler->history.count - i]);
    record.sample.branches = samples->newest_first.items;
    record.sample.branch_count = count;
    store(samples, &record, moment->thread, point);
    sampler->instructions = 0;
}

static struct traced_point point_in(const struct pt_samples *samples, uint32_t callers,
                                    const struct block_cache_entry *block, size_t index)
{
    struct block_instruction instruction =
        samples->stacks->code->instructions.items[block->block.first_instruction + index];
    return (struct traced_point){block->address + instruction.offset, callers, instruction.place};
}

static void sample_instructions(struct pt_samples *samples, struct pt_sampler *sampler,
                                const struct trace_moment *moment, uint32_t callers,
                                const struct block_cache_entry *block)
{
    size_t count = block->block.count, done = 0;
    while (!samples->is_period_time && count - done >= samples->period - sampler->instructions) {
        done += (size_t)(samples->period - sampler->instructions);
        sampler->instructions = samples->period;
        sample_instruction(samples, sampler, moment, point_in(samples, callers, block, done - 1));
    }
    sampler->instructions += count - done;
    if (!samples->is_period_time || moment->time_ns < sampler->next_sample_ns)
        return;
    if (sampler->next_sample_ns)
        sample_instruction(samples, sampler, moment, point_in(samples, callers, block, count - 1));
    sampler->next_sample_ns = (moment->time_ns / samples->period + 1) * samples->period;
}

void pt_samples_add_block(struct pt_samples *samples, struct pt_sampler *sampler,
                          const struct trace_moment *moment, uint32_t callers,
                          const struct block_cache_entry *block)
{
    if (samples->instruction_event)
        sample_instructions(samples, sampler, moment, callers, block);
    open_branch(sampler, moment, point_in(samples, callers, block, block->block.count - 1U),
                block->block.branch);
    sampler->fall_through = block->address + block->block.size;
}

void pt_samples_add_interrupt(struct pt_sampler *sampler, const struct trace_moment *moment,
                              struct traced_point point)
{
    open_branch(sampler, moment, point, BRANCH_INTERRUPT);
}

void pt_samples_add_enable(struct pt_samples *samples, struct pt_sampler *sampler,
                           const struct trace_moment *moment, struct traced_point point)
{
    open_branch(sampler, moment, point, BRANCH_NONE);
    add_branch(samples, sampler, moment, (struct branch){.to = point.address});
}

void pt_samples_add_event(struct pt_samples *samples, struct pt_sampler *sampler,
                          const struct trace_moment *moment, const struct flow_step *step)
{
    const struct recorded_event *event = samples->flow_events[step->event];
    if (!event)
        return;
    // A ptwrite instruction ends its block. The others belong to the processor, not to any code.
    struct traced_point point =
        step->event == EVENT_PTWRITE ? sampler->last_point : (struct traced_point){0};
    if (step->address && step->address != point.address)
        point = (struct traced_point){step->address,
                                      sampler->last_point.place ? sampler->last_point.callers
                                                                : PATH_UNKNOWN_CALLERS,
                                      traced_code_place(samples->stacks->code, step->address)};
    struct record record = trace_moment_sample(moment, event, point.address, 1);
    int64_t sample_id = store(samples, &record, moment->thread, point);
    if (sample_id)
        load_add(samples->conversion->load,
                 &(struct sample_tracepoints_row){.sample_id = sample_id, .fields = step->fields});
}

void pt_sampler_forget(struct pt_sampler *sampler)
{
    sampler->open_branch.from = 0;
    sampler->last_point = (struct traced_point){0};
    sampler->history.count = 0;
}

void pt_sampler_deinit(struct pt_sampler *sampler)
{
    vector_deinit(&sampler->history);
}

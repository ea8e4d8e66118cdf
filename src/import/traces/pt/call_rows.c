#include "import/traces/pt/call_rows.h"

#include "import/tables/machine_tables.h"

void call_rows_init(struct call_rows *rows, const struct exact_costs *costs)
{
    struct conversion *conversion = costs->conversion;
    *rows = (struct call_rows){.costs = costs};
    sample_filter_init(&rows->filter, &conversion->options->filters, conversion->info,
                       &conversion->code);
    rows->filter.span = conversion->sample_filter.span;
}

static bool is_kept(struct call_rows *rows, const struct trace_moment *moment, uint64_t address)
{
    struct record record = trace_moment_sample(moment, rows->costs->instruction_event, address, 0);
    if (sample_filter_keeps_sample(&rows->filter, &record, moment->thread))
        return true;
    record.event = rows->costs->time_event;
    return record.event && sample_filter_keeps_sample(&rows->filter, &record, moment->thread);
}

void call_rows_begin(struct call_rows *rows, struct call_frame *frame,
                     const struct trace_moment *moment, uint64_t address)
{
    frame->thread_id = moment->thread ? moment->thread->id : 0;
    frame->cpu = moment->cpu;
    if (LIKELY(!rows->filter.is_active))
        return;
    struct trace_moment start = {moment->thread, moment->cpu, frame->start_ns};
    frame->is_dropped = !is_kept(rows, &start, address);
}

static uint32_t stack_id_of(struct call_rows *rows, const struct call_frame *frame)
{
    while (UNLIKELY(rows->stack_ids.count <= frame->path))
        vector_push(&rows->stack_ids, 0);
    uint32_t *id = &rows->stack_ids.items[frame->path];
    if (UNLIKELY(!*id))
        *id = traced_stacks_id(rows->costs->stacks, frame->callers, frame->entry,
                               rows->costs->conversion->options->stacks.max_depth);
    return *id;
}

void call_rows_end(struct call_rows *rows, const struct call_stack *stack,
                   const struct call_frame *frame, enum call_end end)
{
    static const char *const starts[] = {[START_CALL] = "call",
                                         [START_TAIL_CALL] = "tail call",
                                         [START_SYSTEM_CALL] = "system call",
                                         [START_INTERRUPT] = "interrupt",
                                         [START_SIGNAL] = "signal"};
    static const char *const ends[] = {
        [END_RETURN] = "return", [END_TAIL_CALL] = "tail call", [END_UNWIND] = "unwind"};
    rows->dropped_count += frame->is_dropped;
    if (frame->is_dropped)
        return;
    bool has_start = frame->start != START_UNSEEN, has_end = end != END_UNSEEN;
    rows->stored_count++;
    rows->open_count += !has_start || !has_end;
    const struct call_path *path = &stack->tracker->paths.items[frame->path];
    load_add(rows->costs->conversion->load,
             &(struct calls_row){
                 .thread_id = frame->thread_id,
                 .cpu = null_if_unknown(frame->cpu),
                 .stack_id = stack_id_of(rows, frame),
                 .number = (int64_t)frame->number,
                 .parent_number = null_if_zero(frame->parent_number),
                 .depth = path->length - 1,
                 .start_ns = null_if_zero(has_start ? frame->start_ns : 0),
                 .end_ns = null_if_zero(has_end ? stack->now_ns : 0),
                 .instructions = has_start && has_end
                                     ? (int64_t)(stack->instructions - frame->instructions_before)
                                     : SQL_NULL,
                 .started_by = starts[frame->start],
                 .ended_by = ends[end],
                 .is_recursive = path->is_recursive,
             });
}

void call_rows_report(const struct call_rows *rows, struct diagnostics *diagnostics)
{
    diagnostics_add(diagnostics, SEVERITY_NOTE, "traced_calls", rows->stored_count,
                    "calls were stored");
    diagnostics_add(
        diagnostics, SEVERITY_NOTE, "open_calls", rows->open_count,
        "of them have no duration, as the trace does not show their start or their end");
    diagnostics_add(diagnostics, SEVERITY_NOTE, "dropped_calls", rows->dropped_count,
                    "calls did not pass the filters");
}

void call_rows_deinit(struct call_rows *rows)
{
    sample_filter_deinit(&rows->filter);
    vector_deinit(&rows->stack_ids);
}

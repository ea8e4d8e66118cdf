#include "import/traces/pt/pt_importer.h"

#include "machine/tasks.h"
#include "trace/calls/suspensions.h"

// Each processor has an idle task of its own, and all have the tid 0.
static struct traced_thread *thread_with(struct pt_importer *importer, int32_t tid, int32_t cpu)
{
    uint32_t number =
        hash_map_number(&importer->thread_numbers, (uint32_t)tid, tid > 0 ? 0 : (uint32_t)cpu);
    if (number > importer->threads.count) {
        struct traced_thread *thread = xcalloc(1, sizeof *thread);
        call_stack_init(&thread->stack, &importer->tracker);
        vector_push(&importer->threads, thread);
    }
    return importer->threads.items[number - 1];
}

void pt_threads_lose(struct traced_thread *thread)
{
    call_stack_clear(&thread->stack);
    thread->stack.has_run = true;
}

void pt_threads_begin_anew(struct traced_thread *thread)
{
    call_stack_clear(&thread->stack);
    thread->stack.has_run = false;
}

void pt_threads_refresh(struct pt_importer *importer, struct pt_stream *stream)
{
    struct conversion *conversion = importer->conversion;
    struct thread *thread =
        machine_thread(&conversion->machine, stream->task.pid, stream->task.tid);
    struct process *process = importer->code.process = thread ? thread->process : NULL;
    stream->moment.thread = thread;
    stream->thread = thread_with(importer, stream->task.tid, stream->moment.cpu);
    if (stream->thread->process && stream->thread->process != process)
        pt_threads_begin_anew(stream->thread);
    stream->thread->process = process;
    if (thread)
        thread->is_used = true;
    if (importer->stores_calls)
        stream->runner = exact_costs_runner(&importer->costs, &stream->moment);

    uint32_t generation = process ? process->generation : 0;
    if (generation != stream->user_generation ||
        conversion->machine.kernel_generation != stream->kernel_generation)
        flow_decoder_forget_code(stream->decoder);
    stream->user_generation = generation;
    stream->kernel_generation = conversion->machine.kernel_generation;
}

void pt_threads_adopt(struct pt_importer *importer, struct pt_stream *stream, struct task_ids task)
{
    if (task.tid != stream->task.tid)
        pt_sampler_forget(&stream->sampler);
    stream->task = task;
    pt_threads_refresh(importer, stream);
}

static bool is_blind(const struct pt_stream *stream)
{
    return !stream || stream->is_blind || (stream->has_step && stream->step.kind == FLOW_GAP);
}

static void note_switch(struct pt_importer *importer, const struct record *record,
                        const struct trace_stream *stream)
{
    struct pt_stream *own = stream ? &importer->streams[stream->index] : NULL;
    if (record->context_switch.is_out) {
        if (is_blind(own))
            pt_threads_lose(thread_with(importer, record->tid, record->cpu));
    } else if (stream && stream->is_done) {
        own->is_blind = true;
    } else if (own && own->is_enabled && own->is_in_kernel && own->task.tid != record->tid) {
        // With kernel symbols, the switch would have been found in the trace, at __switch_to.
        call_stack_suspend_anywhere(&own->thread->stack);
        pt_threads_adopt(importer, own, stream->scheduled);
        call_stack_suspend_anywhere(&own->thread->stack);
    }
}

void pt_threads_note_record(struct pt_importer *importer, const struct record *record,
                            const struct trace_stream *stream)
{
    bool is_by_cpu = importer->setup->buffers.all.items[0].cpu >= 0;
    if (record->type == RECORD_SWITCH && is_by_cpu && record->cpu >= 0)
        note_switch(importer, record, stream);
    if (record->type != RECORD_FORK || record->task.is_synthesized)
        return;
    if (hash_map_get(&importer->thread_numbers, (uint32_t)record->tid, 0))
        pt_threads_begin_anew(thread_with(importer, record->tid, record->cpu));
    importer->unseen_task_count += is_by_cpu && !importer->settings.has_switches;
}

#include "import/traces/trace_stage.h"

#include "import/traces/trace_stream.h"

enum {
    STEPS_A_RUN = 1 << 16
};

struct trace_stage {
    const struct trace_importer_type *type;
    void *importer;
    struct trace_setup setup;
    struct recording_info info;
    struct conversion *conversion;

    struct trace_stream *streams;
    struct hash_map stream_by_cpu, stream_by_tid; // to the index plus one
    VECTOR(struct trace_stream *) queue;          // the latest first, so that the next is last
    VECTOR(struct trace_stream *) waiting;
    size_t steps_left;
    bool has_queued_for_record;
};

static size_t stream_count(const struct trace_stage *stage)
{
    return stage->setup.buffers.all.count;
}

static void enqueue(struct trace_stage *stage, struct trace_stream *stream)
{
    size_t index = stage->queue.count;
    vector_add(&stage->queue);
    struct trace_stream **queue = stage->queue.items;
    for (; index && queue[index - 1]->time_ns < stream->time_ns; index--)
        queue[index] = queue[index - 1];
    queue[index] = stream;
}

static void add_streams(struct trace_stage *stage)
{
    stage->streams = xcalloc(stream_count(stage) + 1, sizeof *stage->streams);
    for (size_t i = stream_count(stage); i--;) {
        const struct trace_buffer *buffer = &stage->setup.buffers.all.items[i];
        stage->streams[i] = (struct trace_stream){
            .index = i, .buffer = buffer, .scheduled = {UNKNOWN_ID, buffer->tid}};
        if (buffer->cpu >= 0)
            *hash_map_at(&stage->stream_by_cpu, (uint32_t)buffer->cpu, 0) = (uint32_t)i + 1;
        *hash_map_at(&stage->stream_by_tid, (uint32_t)buffer->tid, 0) = (uint32_t)i + 1;
        if (stage->setup.is_timed)
            enqueue(stage, &stage->streams[i]);
    }
}

struct error *trace_stage_open(struct recording *recording, const struct itrace *itrace,
                               struct trace_stage **opened)
{
    const struct aux_data *data;
    TRY(recording_take_trace(recording, &data));
    if (!data)
        return NULL;
    struct trace_stage *stage = *opened = xcalloc(1, sizeof *stage);
    stage->type = data->kind == AUX_INTEL_PT ? &pt_importer_type : &spe_importer_type;
    stage->info = *recording_info(recording);
    stage->setup = (struct trace_setup){.data = data, .info = &stage->info, .itrace = itrace};
    for (size_t i = 0; i < stage->info.event_count; i++)
        vector_push(&stage->setup.events.all, stage->info.events[i]);
    TRY(stage->type->open(&stage->setup, &stage->importer));
    stage->info.events = stage->setup.events.all.items;
    stage->info.event_count = stage->setup.events.all.count;
    add_streams(stage);
    return NULL;
}

const struct recording_info *trace_stage_info(const struct trace_stage *stage)
{
    return &stage->info;
}

void trace_stage_survey(struct trace_stage *stage, struct time_span *span)
{
    if (stream_count(stage))
        stage->type->survey(stage->importer, span);
}

void trace_stage_begin(struct trace_stage *stage, struct conversion *conversion)
{
    stage->conversion = conversion;
    if (stream_count(stage))
        stage->type->begin(stage->importer, conversion);
}

static struct trace_stream *stream_in(struct trace_stage *stage, const struct hash_map *map,
                                      int32_t id)
{
    uint32_t number = hash_map_get(map, (uint32_t)id, 0);
    return number ? &stage->streams[number - 1] : NULL;
}

// Without times, a thread's trace is decoded with all the mappings of its program: at the end, or
// before an exec or exit takes them away.
static void enqueue_untimed(struct trace_stage *stage, const struct record *record)
{
    if (!record) {
        for (size_t i = stream_count(stage); i--;)
            vector_push(&stage->queue, &stage->streams[i]);
        return;
    }
    struct trace_stream *stream = stream_in(stage, &stage->stream_by_tid, record->tid);
    if (!stream || stream->buffer->cpu >= 0)
        return;
    stream->has_mappings |= record->type == RECORD_MMAP;
    if (stream->has_mappings &&
        (record->type == RECORD_EXIT || (record->type == RECORD_COMM && record->comm.is_exec)))
        vector_push(&stage->queue, stream);
}

static void note_record(struct trace_stage *stage, const struct record *record)
{
    vector_each (stream, &stage->waiting) {
        (*stream)->is_waiting = false;
        if (stage->setup.is_timed)
            enqueue(stage, *stream);
    }
    stage->waiting.count = 0;
    if (cpu_mode_is_guest(record->mode) || !stream_count(stage))
        return;
    struct trace_stream *stream = stream_in(stage, &stage->stream_by_cpu, record->cpu);
    if (stream && stage->setup.is_timed &&
        (record->type == RECORD_SWITCH || record->type == RECORD_TRACE_START)) {
        const struct switch_record *change = &record->context_switch;
        stream->scheduled = record->type == RECORD_SWITCH && change->is_out
                                ? (struct task_ids){change->other_pid, change->other_tid}
                                : (struct task_ids){record->pid, record->tid};
    }
    if (stage->type->note_record)
        stage->type->note_record(stage->importer, record, stream);
}

bool trace_stage_run_until(struct trace_stage *stage, const struct record *record)
{
    bool is_timed = stage->setup.is_timed;
    if (!is_timed && !stage->has_queued_for_record)
        enqueue_untimed(stage, record);
    stage->has_queued_for_record = true;
    uint64_t end_ns = record && is_timed ? record->time : UINT64_MAX;
    while (stage->queue.count && stage->queue.items[stage->queue.count - 1]->time_ns < end_ns) {
        if (!stage->steps_left) {
            stage->steps_left = STEPS_A_RUN;
            return true;
        }
        struct trace_stream *stream = stage->queue.items[--stage->queue.count];
        struct trace_turn turn = {end_ns, record, is_timed, stage->steps_left};
        if (stage->queue.count && is_timed)
            turn.limit_ns = MIN_OF(end_ns, stage->queue.items[stage->queue.count - 1]->time_ns + 1);
        if (!stream->is_done)
            stage->type->advance(stage->importer, stream, &turn);
        stage->steps_left = turn.steps_left;
        if (stream->is_waiting)
            vector_push(&stage->waiting, stream);
        else if (!stream->is_done && is_timed)
            enqueue(stage, stream);
        else if (!stream->is_done)
            stage->queue.count++;
    }
    stage->has_queued_for_record = false;
    if (record)
        note_record(stage, record);
    return false;
}

double trace_stage_progress(const struct trace_stage *stage)
{
    const struct trace_buffers *buffers = &stage->setup.buffers;
    return buffers->size ? (double)buffers->done_size / (double)buffers->size : 1;
}

uint64_t trace_stage_finish(struct trace_stage *stage)
{
    return stage->type->finish(stage->importer, stage->conversion);
}

void trace_stage_free(struct trace_stage *stage)
{
    if (!stage)
        return;
    stage->type->close(stage->importer);
    trace_buffers_deinit(&stage->setup.buffers);
    vector_deinit(&stage->setup.events.all);
    arena_deinit(&stage->setup.events.arena);
    hash_map_deinit(&stage->stream_by_cpu);
    hash_map_deinit(&stage->stream_by_tid);
    vector_deinit(&stage->queue);
    vector_deinit(&stage->waiting);
    free(stage->streams);
    free(stage);
}

#include "import/stacks/jit_names.h"

#include "base/text.h"

// Allows for coarse file times, and for the wall clock being adjusted meanwhile.
static const int64_t slack_ns = 500000000;

static void date_file(struct dso *dso, uint64_t end_ns, int64_t wall_offset_ns)
{
    if (dso && end_ns != UINT64_MAX)
        dso->identity.process_ended_at_ns = (int64_t)(end_ns + (uint64_t)wall_offset_ns);
}

void jit_names_date_files(struct machine *machine, int64_t wall_offset_ns)
{
    // A forked child has its parent's files open, and may outlive it. It has the higher id.
    uint64_t *ends = xcalloc(machine->processes.count + 1, sizeof *ends);
    for (size_t id = machine->processes.count; id; id--) {
        const struct process *process = machine->processes.items[id - 1];
        ends[id] = MAX_OF(ends[id], process->end_ns ? process->end_ns : UINT64_MAX);
        if (process->parent && !text_equal(process->started_by, "exec"))
            ends[process->parent->id] = MAX_OF(ends[process->parent->id], ends[id]);
        date_file(process->perf_map, ends[id], wall_offset_ns);
        if (process->jitdump && process->jitdump->identity.pid == process->pid)
            date_file(process->jitdump, ends[id], wall_offset_ns);
    }
    free(ends);
}

static bool is_overwritten(const struct dso *dso, const struct symbol_report *report)
{
    int64_t ended_at_ns = dso->identity.process_ended_at_ns;
    return ended_at_ns && report->written_at_ns && report->written_at_ns - slack_ns > ended_at_ns;
}

static bool is_jit(const struct dso *dso)
{
    return text_equal(dso->name, "[jit]");
}

void jit_names_settle(const struct locations *locations, struct resolved *resolved)
{
    struct dso *const *dsos = locations->dsos->all.items;
    VECTOR(struct resolution *) named = {0};
    for (size_t i = 0; i < locations->profile->locations.count; i++) {
        uint32_t dso_id = locations->profile->locations.items[i].dso_id;
        struct resolution *result = &resolved->lookups[i].result;
        if (!dso_id || result->frame_count != 1 || !result->frames->linkage_name ||
            !is_jit(dsos[dso_id - 1]))
            continue;
        if (is_overwritten(dsos[dso_id - 1], &resolved->reports[dso_id - 1])) {
            *result = (struct resolution){0};
            continue;
        }
        jit_namesakes_add_frame(&resolved->jit_namesakes, result->frames);
        vector_push(&named, result);
    }
    for (size_t i = 0; i < locations->dsos->all.count; i++) {
        struct symbol_report *report = &resolved->reports[i];
        if (dso_is_overwritten_perf_map(dsos[i]))
            *report = (struct symbol_report){
                .problem = "a later process with the same pid wrote to this file",
                .remedy = "have the runtime write a jitdump, and record with -k mono"};
        else if (is_overwritten(dsos[i], report))
            *report = (struct symbol_report){
                .problem = "the file was written after its process had ended, so by another one",
                .remedy = "if it or another file is a copy of the right one, pass its folder as "
                          "--debug-dir; else record again"};
        else if (report->path && is_jit(dsos[i]))
            jit_namesakes_add_file(&resolved->jit_namesakes, dsos[i]->identity.kind, report->path);
    }
    vector_each (result, &named)
        (*result)->frames = jit_namesakes_rename(&resolved->jit_namesakes, (*result)->frames);
    vector_deinit(&named);
}

#include "import/conversion.h"

#include "import/naming.h"
#include "import/replaced_files.h"
#include "import/stacks/jit_names.h"
#include "import/tables/machine_tables.h"
#include "import/tables/memory_access.h"
#include "import/tables/profile_row.h"
#include "machine/tasks.h"
#include "profile/event_match.h"

// A pipe tells these in its first records, so they are taken again until samples begin.
static void take_header_facts(struct conversion *conversion)
{
    const struct recording_info *info = conversion->info;
    conversion->origin.hostname = info->hostname;
    conversion->origin.arch = info->arch;
    conversion->origin.kernel_release = info->kernel_release;
    conversion->origin.ended_at_ns = info->modified_ns;
    conversion->origin.kcore_dir = info->kcore_dir;
    conversion->origin.simpleperf_files = info->simpleperf_files;
    conversion->origin.is_protobuf = info->has_protobuf_files;
    if (conversion->machine.kernel)
        conversion->origin.kernel_build_id = conversion->machine.kernel->identity.build_id;
    conversion->code.jit.clock =
        (struct jit_clock){info->clock, info->tsc.shift, info->tsc.mult, info->tsc.zero};
    enum cpu_arch arch = cpu_arch_from_name(info->arch);
    conversion->machine.is_64_bit = arch != ARCH_UNKNOWN && arch != ARCH_I386 && arch != ARCH_ARM;
}

struct conversion *conversion_new(const struct conversion_options *options,
                                  const struct recording_info *info, const char *path)
{
    struct conversion *conversion = xcalloc(1, sizeof *conversion);
    conversion->options = options;
    conversion->info = info;
    conversion->origin.recording_path = path;
    locations_init(&conversion->locations, &conversion->profile, options->symbolizer,
                   &conversion->origin, &conversion->machine.dsos);
    code_map_init(&conversion->code, &conversion->machine, &conversion->locations, options->search);
    stack_builder_init(&conversion->stack_builder, &conversion->code, info, options->stacks);
    sample_filter_init(&conversion->sample_filter, &options->filters, info, &conversion->code);
    waits_init(&conversion->waits, info, &conversion->machine, &conversion->sample_filter,
               &conversion->load);
    return conversion;
}

int64_t conversion_store_sample(struct conversion *conversion, const struct record *record,
                                struct thread *thread, uint32_t stack_id)
{
    struct profile *profile = &conversion->profile;
    uint32_t thread_id = thread ? thread->id : 0, event_id = record->event->index + 1;
    struct cost cost = {1, record->sample.period};
    cost_table_add(&profile->stack_costs, (struct cost_owner){event_id, stack_id, 0}, cost);
    cost_table_add(&profile->thread_costs, (struct cost_owner){event_id, 0, thread_id}, cost);
    while (UNLIKELY(conversion->period_squares.count < event_id))
        vector_push(&conversion->period_squares, 0);
    conversion->period_squares.items[event_id - 1] += (double)cost.period * (double)cost.period;

    struct load *load = conversion->load;
    int64_t sample_id = load_add(load, &(struct samples_row){.event_id = event_id,
                                                             .thread_id = thread_id,
                                                             .stack_id = stack_id,
                                                             .time_ns = null_if_zero(record->time),
                                                             .cpu = null_if_unknown(record->cpu),
                                                             .period = (int64_t)cost.period});
    if (profile->tree.nodes.count > conversion->tree_writer.node_count)
        tree_writer_add_new_nodes(&conversion->tree_writer, &profile->tree, load);
    if (UNLIKELY(record->sample.branch_count))
        stack_builder_write_branches(&conversion->stack_builder, record,
                                     thread ? thread->process : NULL, event_id, sample_id, load);
    if (record->sample.raw.size)
        tracepoint_writer_add(&conversion->tracepoints, conversion->info, record, sample_id, load);
    if (record->sample.fields & MEMORY_FIELDS)
        memory_access_write(&record->sample, thread ? thread->process : NULL, sample_id, load);
    if (UNLIKELY(record->sample.fields & PERF_SAMPLE_CGROUP) && record->sample.cgroup)
        load_add(load,
                 &(struct sample_cgroups_row){
                     .sample_id = sample_id,
                     .cgroup_id = machine_cgroup(&conversion->machine, record->sample.cgroup)});
    return sample_id;
}

bool conversion_admit_sample(struct conversion *conversion, const struct record *record,
                             const struct thread *thread)
{
    conversion->samples_read++;
    time_span_include(&conversion->span, record->time);
    if (UNLIKELY(conversion->replaced_files.checked_count < conversion->machine.dsos.all.count))
        replaced_files_check(conversion, record->time);
    return !conversion->sample_filter.is_active ||
           sample_filter_keeps_sample(&conversion->sample_filter, record, thread);
}

// The stack is that of the sampled thread, so a sample that is about another one has none.
static void add_sample_for(struct conversion *conversion, const struct record *record,
                           struct thread *thread)
{
    struct record moved = *record;
    moved.pid = thread->process->pid;
    moved.tid = thread->tid;
    if (conversion_admit_sample(conversion, &moved, thread))
        conversion_store_sample(conversion, &moved, thread, 0);
}

// Returns the sample's stack, or 0 if the filters drop it.
static uint32_t add_own_sample(struct conversion *conversion, const struct record *record,
                               struct thread *thread)
{
    if (!conversion_admit_sample(conversion, record, thread))
        return 0;
    if (!conversion->record_stack_id) {
        const struct stack *stack = stack_builder_build(&conversion->stack_builder, record,
                                                        thread ? thread->process : NULL);
        conversion->record_stack_id =
            call_tree_intern(&conversion->profile.tree, stack, thread ? thread->id : 0);
    }
    conversion_store_sample(conversion, record, thread, conversion->record_stack_id);
    return conversion->record_stack_id;
}

static void add_sample(struct conversion *conversion, const struct record *record)
{
    if (!record->sample.repeats_record)
        conversion->record_stack_id = 0;
    struct thread *thread = machine_thread_of(&conversion->machine, record);
    if (LIKELY(thread)) {
        thread->is_used = true;
        code_map_advance(&conversion->code, thread->process, record->time);
    }
    struct waits *waits = &conversion->waits;
    struct thread *named =
        LIKELY(waits->is_needless) ? NULL : waits_named_thread(waits, record, thread);
    if (UNLIKELY(named)) {
        add_sample_for(conversion, record, named);
        return;
    }
    uint32_t stack_id = add_own_sample(conversion, record, thread);
    if (UNLIKELY(!waits->is_needless))
        waits_add_sample(waits, record, thread, stack_id);
}

void conversion_add(struct conversion *conversion, const struct record *record)
{
    if (UNLIKELY(!conversion->samples_read))
        take_header_facts(conversion);
    conversion->last_record_ns = MAX_OF(conversion->last_record_ns, record->time);
    if (record->type == RECORD_SAMPLE)
        add_sample(conversion, record);
    else if (record->type == RECORD_SWITCH && !cpu_mode_is_guest(record->mode))
        waits_add_switch(&conversion->waits, record);
    else
        code_map_apply(&conversion->code, record);
}

static void add_events(struct conversion *conversion)
{
    struct profile *profile = &conversion->profile;
    for (size_t i = 0; i < conversion->info->event_count; i++) {
        const struct recorded_event *event = conversion->info->events[i];
        const struct perf_event_attr *attr = &event->attr;
        vector_push(&profile->events,
                    (struct events_row){
                        .name = event->name,
                        .unit = event->unit,
                        .pmu = event->pmu,
                        .group_leader_id = event->group_leader ? event->group_leader->index + 1 : 0,
                        .sample_frequency = null_if_zero(attr->freq ? attr->sample_freq : 0),
                        .sample_period = null_if_zero(attr->freq ? 0 : attr->sample_period),
                    });
    }
    waits_finish(&conversion->waits, profile, conversion->last_record_ns);
    profile_total_costs(profile);
    events_describe(profile->events.items, profile->events.count, &profile->text);
    for (size_t i = 0; i < conversion->period_squares.count; i++) {
        struct events_row *event = &profile->events.items[i];
        event->weighted_period =
            weighted_period_of(conversion->period_squares.items[i], (uint64_t)event->total_period);
    }
}

static void date_jit_files(struct conversion *conversion)
{
    if (!conversion->machine.perf_map_by_pid.count && !conversion->code.jit.timelines.count)
        return;
    struct profiles_row row = {0};
    profile_row_describe(&row, conversion);
    if (row.wall_offset_ns != SQL_NULL)
        jit_names_date_files(&conversion->machine, row.wall_offset_ns);
}

void conversion_finish(struct conversion *conversion, struct coverage *coverage)
{
    struct profile *profile = &conversion->profile;
    struct diagnostics *diagnostics = &profile->diagnostics;
    struct load *load = conversion->load;
    diagnostics_add(diagnostics, SEVERITY_NOTE, "samples_read", conversion->samples_read,
                    "samples were read: those stored and those dropped");
    sample_filter_report(&conversion->sample_filter, diagnostics);
    tracepoint_writer_report(&conversion->tracepoints, diagnostics);

    call_tree_freeze(&profile->tree);
    add_events(conversion);
    stack_builder_finish(&conversion->stack_builder, profile);
    branch_costs_write(&conversion->stack_builder.branch_costs, load);
    machine_tables_write(&conversion->machine, profile, load);
    tree_writer_finish(&conversion->tree_writer, profile, load);
    profile_write(profile, ~(table_set_with(TRAIT_NAMED) | TREE_TABLES), load);
    load_end_samples(load, (int64_t)conversion->machine.dsos.all.count,
                     (int64_t)profile->locations.count);

    date_jit_files(conversion);
    SCOPED(resolved_deinit)
    struct resolved resolved =
        locations_resolve(&conversion->locations, conversion->options->no_inline);
    naming_finish(&conversion->locations, &resolved, coverage, load);
}

void conversion_free(struct conversion *conversion)
{
    if (!conversion)
        return;
    profile_deinit(&conversion->profile);
    vector_deinit(&conversion->period_squares);
    stack_builder_deinit(&conversion->stack_builder);
    tracepoint_writer_deinit(&conversion->tracepoints);
    waits_deinit(&conversion->waits);
    sample_filter_deinit(&conversion->sample_filter);
    code_map_deinit(&conversion->code);
    locations_deinit(&conversion->locations);
    machine_deinit(&conversion->machine);
    free(conversion);
}

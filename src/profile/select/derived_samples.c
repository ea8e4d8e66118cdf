#include "profile/select/derived_samples.h"

#include "profile/event_match.h"
#include "profile/rollups/wait_rollups.h"

struct sample_maker {
    int64_t event_id;
    range_list times;
    row_visitor *visit;
    void *context;
};

void wait_visit_parts(const struct off_cpu_intervals_row *wait, const range_list *times,
                      row_visitor *visit, void *context)
{
    uint64_t start_ns = (uint64_t)wait->start_ns;
    uint64_t end_ns = wait->end_ns == SQL_NULL ? start_ns : (uint64_t)wait->end_ns;
    vector_each (range, times) {
        if (start_ns > range->last || (start_ns < range->first && end_ns <= range->first))
            continue;
        struct off_cpu_intervals_row part = *wait;
        part.start_ns = (int64_t)MAX_OF(start_ns, range->first);
        if (wait->end_ns != SQL_NULL && end_ns > range->last)
            part.end_ns = (int64_t)(range->last + 1);
        if (wait->end_ns != SQL_NULL && wait->runnable_since_ns != SQL_NULL)
            part.runnable_since_ns =
                MIN_OF(MAX_OF(wait->runnable_since_ns, part.start_ns), part.end_ns);
        visit(context, &part);
    }
}

static void take_part(void *context, const void *row)
{
    const struct sample_maker *maker = context;
    const struct off_cpu_intervals_row *part = row;
    maker->visit(maker->context,
                 &(struct samples_row){
                     .event_id = maker->event_id,
                     .thread_id = part->thread_id,
                     .stack_id = part->stack_id,
                     .time_ns = part->start_ns,
                     .cpu = part->cpu,
                     .period = (int64_t)((uint64_t)part->end_ns - (uint64_t)part->start_ns)});
}

static void take_wait(void *context, const void *row)
{
    const struct sample_maker *maker = context;
    const struct off_cpu_intervals_row *wait = row;
    if (wait_is_counted(wait))
        wait_visit_parts(wait, &maker->times, take_part, context);
}

static void take_slice(void *context, const void *row)
{
    const struct sample_maker *maker = context;
    const struct on_cpu_slices_row *slice = row;
    maker->visit(maker->context, &(struct samples_row){.event_id = maker->event_id,
                                                       .thread_id = slice->thread_id,
                                                       .stack_id = slice->stack_id,
                                                       .time_ns = slice->time_ns,
                                                       .cpu = slice->cpu,
                                                       .period = slice->period});
}

struct error *derived_samples_read(const struct selected_profile *selected, row_visitor *visit,
                                   void *context)
{
    const struct profile *profile = &selected->profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        if (!selected->is_event_taken[i] || !event_is_derived(&profile->events.items[i]))
            continue;
        bool is_waiting = strcmp(profile->events.items[i].name, off_cpu_event) == 0;
        enum table table = is_waiting ? TABLE_OFF_CPU_INTERVALS : TABLE_ON_CPU_SLICES;
        SCOPED(range_list_deinit) range_list times = narrowing_times(selected->narrowing, profile);
        struct error *error =
            selected_rows_read(selected, table, is_waiting ? take_wait : take_slice,
                               &(struct sample_maker){(int64_t)i + 1, times, visit, context});
        TRY(selected->narrowing->conditions.count ? error_wrap(error, "--where") : error);
    }
    return NULL;
}

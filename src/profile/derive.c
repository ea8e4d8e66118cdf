#include "profile/derive.h"

#include "profile/event_match.h"
#include "profile/read.h"
#include "profile/rollups/wait_rollups.h"
#include "profile/write.h"

struct old_waits {
    struct wait_rollups rollups;
    int64_t start_ns, summed_event_id;
};

static void add_old_wait(void *context, const void *row)
{
    struct old_waits *waits = context;
    struct off_cpu_intervals_row wait = *(const struct off_cpu_intervals_row *)row;
    wait_complete(&wait, waits->start_ns);
    wait_rollups_keep_text(&waits->rollups, TABLE_OFF_CPU_INTERVALS, &wait);
    wait_rollups_add_wait(&waits->rollups, &wait);
    wait_rollups_add_delay(&waits->rollups, &wait);
}

static void add_old_sum(void *context, const void *row)
{
    struct old_waits *waits = context;
    if (((const struct samples_row *)row)->event_id == waits->summed_event_id)
        wait_rollups_add_sum(&waits->rollups, row);
}

static void old_waits_deinit(struct old_waits *waits)
{
    wait_rollups_deinit(&waits->rollups);
}

struct error *profile_derive(struct store *old, int64_t profile_id, struct load *load)
{
    struct stored_profile stored;
    TRY(stored_profile_find(&stored, old, profile_id));
    SCOPED(profile_deinit) struct profile profile;
    TRY(profile_read(&profile, &stored, 0));
    events_describe(profile.events.items, profile.events.count, &profile.text);
    SCOPED(old_waits_deinit) struct old_waits waits = {.start_ns = profile.header.start_ns};
    TRY(stored_profile_read(&stored, TABLE_OFF_CPU_INTERVALS, add_old_wait, &waits));
    if ((waits.summed_event_id = wait_rollups_summed_event(&profile, &stored)))
        TRY(stored_profile_read(&stored, TABLE_SAMPLES, add_old_sum, &waits));
    wait_rollups_write(&waits.rollups, table_set_with(TRAIT_DERIVED), &profile, load);
    profile_write(&profile, table_set_with(TRAIT_DERIVED), load);
    return NULL;
}

#include "profile/derive.h"

#include "profile/event_match.h"
#include "profile/read.h"
#include "profile/write.h"

struct error *profile_derive(struct store *old, int64_t profile_id, struct load *load)
{
    struct stored_profile stored;
    TRY(stored_profile_find(&stored, old, profile_id));
    SCOPED(profile_deinit) struct profile profile;
    TRY(profile_read(&profile, &stored, 0));
    events_describe(profile.events.items, profile.events.count, &profile.text);
    profile_write(&profile, table_set_with(TRAIT_DERIVED), load);
    return NULL;
}

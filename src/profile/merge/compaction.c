#include "profile/merge/compaction.h"

#include "base/text.h"
#include "profile/merge/merge.h"

static struct error *merge_members(struct merge *merge, struct store *store,
                                   const struct compaction_group *group, int64_t *newest_id,
                                   bool *is_outdated)
{
    vector_each (member, &group->members) {
        SCOPED(profile_deinit) struct profile profile;
        SCOPED(extra_rows_deinit) struct extra_rows extra;
        TRY(merge_read(&profile, &extra, store, member->id));
        SCOPED(buffer_deinit) struct buffer labels = {0};
        compaction_append_labels(&labels, &extra.labels);
        *is_outdated = !text_equal(buffer_text(&labels), member->labels);
        if (*is_outdated)
            break;
        merge_add(merge, &profile, &extra);
        int64_t replaced_id = profile.header.last_replaced_id;
        *newest_id = MAX_OF(*newest_id, replaced_id == SQL_NULL ? member->id : replaced_id);
    }
    return NULL;
}

static struct error *replace_group(struct store *store, const struct compaction_group *group,
                                   const id_list *ids, int64_t *merged_id)
{
    struct load *load;
    TRY(load_begin_replacing(store, ids, &load));
    if (!load)
        return NULL;
    SCOPED(merge_deinit) struct merge merge = {0};
    int64_t newest_id = 0;
    bool is_outdated = false;
    struct error *error = merge_members(&merge, store, group, &newest_id, &is_outdated);
    if (error || is_outdated || (error = load_delete_replaced(load, ids, &merge.labels))) {
        load_abort(load);
        return error;
    }
    merge_write(&merge, load);
    merge.profile.header.last_replaced_id = newest_id;
    struct load_result result;
    TRY(load_commit(load, &merge.profile.header, &result));
    *merged_id = result.profile_id;
    return NULL;
}

struct error *compaction_run(struct store *store, const struct compaction_group *group,
                             int64_t *merged_id)
{
    *merged_id = 0;
    id_list ids = {0};
    vector_each (member, &group->members)
        vector_push(&ids, member->id);
    struct error *error = RETRY(replace_group(store, group, &ids, merged_id));
    vector_deinit(&ids);
    return error;
}

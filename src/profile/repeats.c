#include "profile/repeats.h"

#include "base/interner.h"
#include "store/query.h"

typedef VECTOR(uint32_t) recording_list;

static int compare_precedence(const void *first, const void *second)
{
    const struct stored_import *a = *(struct stored_import *const *)first,
                               *b = *(struct stored_import *const *)second;
    int order = COMPARE(b->is_merged, a->is_merged);
    order = order ? order : COMPARE(a->is_filtered, b->is_filtered);
    order = order ? order : COMPARE(b->sample_count, a->sample_count);
    return order ? order : COMPARE(a->id, b->id);
}

static struct error *list_recordings(struct store *store, const struct stored_import *import,
                                     struct interner *keys, recording_list *list)
{
    list->count = 0;
    if (!import->is_merged) {
        vector_push(list, intern_text(keys, import->recording));
        return NULL;
    }
    struct query *query;
    TRY(query_start(store,
                    "SELECT " RECORDING_KEY_SQL " FROM merged_recordings WHERE profile_id = $1",
                    (struct value[]){integer_value(import->id)}, 1, &query));
    for (const struct value *row; (row = query_next(query));)
        if (row->type == VALUE_TEXT)
            vector_push(list, intern_text(keys, row->text));
    return query_finish(query);
}

struct error *repeats_find(struct store *store, struct stored_import *imports, size_t count)
{
    VECTOR(struct stored_import *) ordered = {0};
    bool has_filtered = false;
    for (size_t i = 0; i < count; i++) {
        imports[i].overlap = OVERLAP_NONE;
        has_filtered |= imports[i].is_filtered;
        if (imports[i].sample_count)
            vector_push(&ordered, &imports[i]);
    }
    vector_sort(&ordered, compare_precedence);
    SCOPED(interner_deinit) struct interner keys = {0};
    recording_list list = {0};
    struct error *error = NULL;
    for (size_t i = 0; i < ordered.count && !error; i++) {
        // A merged profile can share a recording only with a filtered import, since any other would
        // have been refused as a duplicate. So its recordings need not be read if there is none.
        if (ordered.items[i]->is_merged && !has_filtered)
            continue;
        size_t earlier_count = keys.strings.count, known = 0;
        error = list_recordings(store, ordered.items[i], &keys, &list);
        vector_each (id, &list)
            known += *id <= earlier_count;
        if (known)
            ordered.items[i]->overlap = known < list.count ? OVERLAP_SOME : OVERLAP_ALL;
    }
    vector_deinit(&ordered);
    vector_deinit(&list);
    return error;
}

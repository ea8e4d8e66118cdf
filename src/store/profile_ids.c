#include "store/profile_ids.h"

#include "base/buffer.h"
#include "store/query.h"

struct error *profile_ids_read(struct profile_ids *profiles, struct store *store)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "SELECT id, fingerprint, is_complete FROM profiles ORDER BY %s",
                  store_format_version(store) < 2 ? "id" : "coalesce(last_replaced_id, id)");
    struct query *query;
    TRY(query_start(store, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));) {
        const char *fingerprint = row[1].type == VALUE_TEXT ? row[1].text : "";
        vector_push(&profiles->all,
                    (struct profile_id){row[0].integer, arena_strdup(&profiles->text, fingerprint),
                                        row[2].integer});
    }
    return query_finish(query);
}

void profile_ids_deinit(struct profile_ids *profiles)
{
    vector_deinit(&profiles->all);
    arena_deinit(&profiles->text);
}

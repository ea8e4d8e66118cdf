#include "report/export/parquet/ledger.h"

#include "base/private_folder.h"
#include "base/text.h"
#include "perfdata/lineage.h"
#include "report/output_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

struct ledger_key {
    struct lineage lineage;
    struct buffer paths[2];
    char fingerprint[FINGERPRINT_LENGTH + 1]; // without the suffix that a database may have added
};

static struct error *ledger_key_init(struct ledger_key *key, const char *folder,
                                     const struct ledger_entry *entry)
{
    *key = (struct ledger_key){0};
    size_t length = strspn(entry->fingerprint, "0123456789abcdef");
    if (!length || !lineage_from_text(&key->lineage, entry->lineage))
        return error_new("a profile has no valid fingerprint and lineage");
    memcpy(key->fingerprint, entry->fingerprint, MIN_OF(length, (size_t)FINGERPRINT_LENGTH));
    buffer_printf(&key->paths[0], "%s/_perf2db/recordings/%s", folder, key->fingerprint);
    buffer_printf(&key->paths[1], "%s/_perf2db/recordings/%" PRIx64 "-%016" PRIx64, folder,
                  key->lineage.record_count, key->lineage.digest);
    return NULL;
}

static void ledger_key_deinit(struct ledger_key *key)
{
    buffer_deinit(&key->paths[0]);
    buffer_deinit(&key->paths[1]);
}

static bool export_exists(const char *folder, const char *name)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "%s/profiles/%s", folder, name);
    return access(buffer_text(&path), F_OK) == 0 || errno != ENOENT;
}

// A line has five fields: the export's name, the fingerprint, whether it is filtered, the count of
// samples and the lineage. They are split in place, so afterwards `line` is just the name.
static enum holding judge_line(char *line, const char *folder, const struct ledger_key *key,
                               const struct ledger_entry *entry)
{
    char *rest = line, *fields[4];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&rest, " ");
    int64_t sample_count;
    struct lineage lineage;
    if (!rest || !text_to_integer(fields[3], 0, INT64_MAX, &sample_count) ||
        !lineage_from_text(&lineage, strsep(&rest, "\n")) ||
        !lineage_same_recording(&lineage, &key->lineage) || !export_exists(folder, fields[0]))
        return HOLDS_NOTHING;
    bool is_alike = strcmp(fields[1], key->fingerprint) == 0, is_filtered = *fields[2] == '1';
    if (!is_alike && !is_filtered && !entry->is_filtered)
        return HOLDS_NOTHING;
    return (is_alike || !is_filtered) && sample_count >= entry->sample_count ? HOLDS_ALL
                                                                             : HOLDS_PART;
}

struct error *ledger_find(const char *folder, const struct ledger_entry *entry,
                          enum holding *holding, struct buffer *export_name)
{
    *holding = HOLDS_NOTHING;
    SCOPED(ledger_key_deinit) struct ledger_key key;
    TRY(ledger_key_init(&key, folder, entry));
    for (size_t i = 0; i < COUNT_OF(key.paths); i++) {
        FILE *file = fopen(buffer_text(&key.paths[i]), "re");
        if (!file && errno == ENOENT)
            continue;
        if (!file)
            return error_from_errno("%s", key.paths[i].bytes);
        char *line = NULL;
        for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
            enum holding found = judge_line(line, folder, &key, entry);
            if (found <= *holding)
                continue;
            *holding = found;
            export_name->size = 0;
            buffer_append_text(export_name, line);
        }
        struct error *error = ferror(file) ? error_from_errno("%s", key.paths[i].bytes) : NULL;
        free(line);
        fclose(file);
        TRY(error);
    }
    return NULL;
}

struct error *ledger_add(const char *folder, const struct ledger_entry *entry,
                         const char *export_name)
{
    SCOPED(ledger_key_deinit) struct ledger_key key;
    TRY(ledger_key_init(&key, folder, entry));
    const char *path = buffer_text(&key.paths[0]), *alias = buffer_text(&key.paths[1]);
    make_parent_folders(path, ACCESSPERMS);
    FILE *file = fopen(path, "ae");
    if (!file)
        return error_from_errno("%s", path);
    // The newline comes first, to end any line that a full disk has cut short.
    fprintf(file, "\n%s %s %d %" PRId64 " %s", export_name, key.fingerprint, entry->is_filtered,
            entry->sample_count, entry->lineage);
    struct error *error = output_flush(file, path);
    if (fclose(file) != 0 && !error)
        error = error_from_errno("%s", path);
    TRY(error);
    unlink(alias);
    return link(path, alias) == 0 ? NULL : error_from_errno("%s", alias);
}

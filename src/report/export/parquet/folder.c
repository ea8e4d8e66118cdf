#include "report/export/parquet/folder.h"

#include "base/private_folder.h"
#include "report/export/parquet/layout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *own_path(struct buffer *path, const char *folder, const char *name)
{
    path->size = 0;
    buffer_printf(path, "%s/_perf2db/%s", folder, name);
    return buffer_text(path);
}

static const char *staged_path(struct buffer *path, const char *folder, uint64_t token,
                               enum table table)
{
    own_path(path, folder, "staged/");
    buffer_printf(path, "%016" PRIx64 ".%s", token, table_descriptions[table].name);
    return buffer_text(path);
}

static char *final_path(struct buffer *path, const char *folder, const char *name, enum table table)
{
    path->size = 0;
    buffer_printf(path, "%s/%s/%s", folder, table_descriptions[table].name, name);
    return buffer_text(path);
}

// A file that does not exist leaves `text` without bytes.
static struct error *read_own_file(const char *folder, const char *name, struct buffer *text)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    FILE *file = fopen(own_path(&path, folder, name), "re");
    if (!file)
        return errno == ENOENT ? NULL : error_from_errno("%s", path.bytes);
    while (!feof(file) && !ferror(file))
        text->size += fread(buffer_room(text, BUFSIZ), 1, BUFSIZ, file);
    struct error *error = ferror(file) ? error_from_errno("%s", path.bytes) : NULL;
    fclose(file);
    return error;
}

static struct error *write_own_file(const char *folder, const char *name, const char *text)
{
    SCOPED(buffer_deinit) struct buffer old = {0};
    TRY(read_own_file(folder, name, &old));
    if (old.bytes && strcmp(buffer_text(&old), text) == 0)
        return NULL;
    SCOPED(buffer_deinit) struct buffer path = {0};
    struct output_file file;
    TRY(output_file_open(&file, own_path(&path, folder, name),
                         (struct readers){NULL, DEFFILEMODE}));
    fputs(text, file.stream);
    bool is_durable = fflush(file.stream) == 0 && fsync(fileno(file.stream)) == 0;
    return output_file_close(&file, is_durable ? NULL : error_from_errno("%s", path.bytes));
}

static struct error *move_file(const char *folder, uint64_t token, const char *name,
                               enum table table)
{
    SCOPED(buffer_deinit) struct buffer from = {0};
    SCOPED(buffer_deinit) struct buffer to = {0};
    if (access(staged_path(&from, folder, token, table), F_OK) != 0 && errno == ENOENT)
        return NULL;
    make_parent_folders(final_path(&to, folder, name, table), ACCESSPERMS);
    return rename(from.bytes, to.bytes) == 0 ? NULL : error_from_errno("%s", to.bytes);
}

static struct error *finish_commit(const char *folder)
{
    SCOPED(buffer_deinit) struct buffer commit = {0};
    TRY(read_own_file(folder, "commit", &commit));
    if (!commit.size)
        return NULL;
    char *name;
    uint64_t token = strtoull(buffer_text(&commit), &name, 16);
    name += strspn(name, " ");
    // Tables are moved in the order of the schema, so a reader never sees a reference to a row that
    // is not there yet. Profiles come last, which shows that the export is whole.
    for (enum table table = TABLE_PROFILES + 1; table < TABLE_COUNT; table++)
        TRY(move_file(folder, token, name, table));
    TRY(move_file(folder, token, name, TABLE_PROFILES));
    SCOPED(buffer_deinit) struct buffer path = {0};
    return unlink(own_path(&path, folder, "commit")) == 0 ? NULL
                                                          : error_from_errno("%s", path.bytes);
}

// Hidden files are kept: on a file system without unnamed files, a running exporter writes to them.
static void remove_abandoned_files(const char *folder)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    DIR *staged = opendir(own_path(&path, folder, "staged"));
    if (!staged)
        return;
    for (const struct dirent *entry; (entry = readdir(staged));)
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(staged), entry->d_name, 0);
    closedir(staged);
}

static struct error *require_selection(const char *folder, const char *selection)
{
    SCOPED(buffer_deinit) struct buffer held = {0};
    TRY(read_own_file(folder, "selection", &held));
    if (!held.bytes || strcmp(buffer_text(&held), selection) == 0)
        return NULL;
    return error_new("%s holds %s%s, and this export is of %s%s: give it a folder of its own",
                     folder, held.size ? "profiles narrowed by " : "whole profiles", held.bytes,
                     *selection ? "profiles narrowed by " : "whole profiles", selection);
}

struct error *folder_lock(struct folder_lock *lock, const char *folder, const char *selection)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    make_parent_folders(staged_path(&path, folder, 0, TABLE_PROFILES), ACCESSPERMS);
    lock->descriptor =
        open(own_path(&path, folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (lock->descriptor < 0 || flock(lock->descriptor, LOCK_EX) != 0)
        return error_from_errno("%s: cannot export into this folder", folder);
    TRY(finish_commit(folder));
    remove_abandoned_files(folder);
    return require_selection(folder, selection);
}

void folder_unlock(struct folder_lock *lock)
{
    if (lock->descriptor >= 0)
        close(lock->descriptor);
}

struct error *staged_export_init(struct staged_export *staged, const char *folder,
                                 struct readers readers)
{
    *staged = (struct staged_export){.folder = folder};
    if (getentropy(&staged->token, sizeof staged->token) != 0)
        return error_from_errno("no random numbers");
    SCOPED(buffer_deinit) struct buffer path = {0};
    table_set tables = layout_tables();
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (!(tables & TABLE_BIT(table)))
            continue;
        struct output_file *file = &staged->files[table];
        TRY(output_file_open(file, staged_path(&path, folder, staged->token, table), readers));
        file->name = folder;
        staged->streams[table] = file->stream;
    }
    return NULL;
}

static bool day_has_table(const char *folder, const char *name, enum table table)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    DIR *day = opendir(dirname(final_path(&path, folder, name, table)));
    if (!day)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(day)) && entry->d_name[0] == '.')
        ;
    bool has_file = entry != NULL;
    closedir(day);
    return has_file;
}

struct error *staged_export_commit(struct staged_export *staged, const struct folder_lock *lock,
                                   const char *name, table_set filled, const char *selection)
{
    const char *folder = staged->folder;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (staged->streams[table] &&
            (filled & TABLE_BIT(table) || !day_has_table(folder, name, table))) {
            staged->streams[table] = NULL;
            TRY(output_file_close(&staged->files[table], NULL));
        }
    SCOPED(buffer_deinit) struct buffer text = {0};
    layout_describe(&text);
    TRY(write_own_file(folder, "tables", buffer_text(&text)));
    TRY(write_own_file(folder, "selection", selection));
    if (syncfs(lock->descriptor) != 0)
        return error_from_errno("%s", folder);
    text.size = 0;
    buffer_printf(&text, "%016" PRIx64 " %s", staged->token, name);
    TRY(write_own_file(folder, "commit", buffer_text(&text)));
    return finish_commit(folder);
}

void staged_export_deinit(struct staged_export *staged)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (staged->streams[table])
            error_free(output_file_close(&staged->files[table], error_new("not needed")));
}

#include "import/inputs/inputs.h"

#include "base/interner.h"
#include "base/private_folder.h"
#include "base/text.h"
#include "import/inputs/unpack.h"
#include "perfdata/file/foreign_input.h"
#include "perfdata/recording.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 8 // of archives within archives
};

// Why a file is looked at. One that holds no recording is an error, unless that is REASON_OTHER.
enum reason {
    REASON_GIVEN,
    REASON_NAME,  // it is called like a recording
    REASON_OTHER, // it is just there
};

static const char *joined(struct inputs *inputs, const char *folder, const char *name)
{
    if (!folder)
        return NULL;
    char *path = xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
    const char *kept = arena_strdup(&inputs->text, path);
    free(path);
    return kept;
}

// An entry of a folder or archive. Its profile is named after its path from there.
static struct input entry_of(struct inputs *inputs, const struct input *folder, const char *name)
{
    struct input entry = {.path = joined(inputs, folder->path, name),
                          .name = joined(inputs, folder->name, name),
                          .location = joined(inputs, folder->location, name),
                          .depth = folder->depth,
                          .usage = folder->usage};
    entry.profile_name = folder->profile_name ? entry.name + (folder->profile_name - folder->name)
                                              : path_last_part(entry.name);
    return entry;
}

static void add_input(struct inputs *inputs, const struct input *input)
{
    vector_push(&inputs->all, *input);
    if (!input->depth)
        vector_push(&inputs->sources, input->path);
}

static void add_failure(struct inputs *inputs, const struct input *input, struct error *error)
{
    vector_push(&inputs->all, (struct input){.path = input->path,
                                             .name = input->name,
                                             .profile_name = input->name,
                                             .error = error_wrap(error, "%s", input->name)});
}

static bool is_first_visit(struct inputs *inputs, const struct stat *status)
{
    size_t count = inputs->visited.count;
    return hash_map_number(&inputs->visited, status->st_ino, (uint32_t)status->st_dev) > count;
}

static void add_entry(struct inputs *inputs, const struct input *entry, enum reason reason);

// A directory without a sound header is taken too if it is called like a recording, so that its
// fault is reported.
static bool is_recording_directory(struct inputs *inputs, const char *path)
{
    const char *header = joined(inputs, path, "data");
    return input_is_recording(header) ||
           (is_named_like_recording(path_last_part(path)) &&
            (access(header, F_OK) == 0 || access(joined(inputs, path, "data.0"), F_OK) == 0));
}

static void add_folder(struct inputs *inputs, const struct input *folder)
{
    bool is_recording = is_recording_directory(inputs, folder->path);
    if (is_recording) {
        struct input recording = *folder;
        recording.is_directory = true;
        recording.profile_name =
            folder->profile_name ? folder->profile_name : path_last_part(folder->name);
        add_input(inputs, &recording);
    }
    struct dirent **entries = NULL;
    int count = scandir(folder->path, &entries, NULL, versionsort);
    if (count < 0 && !is_recording)
        add_failure(inputs, folder, error_from_errno("cannot list its files"));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct input entry = entry_of(inputs, folder, name);
        bool is_its_own =
            is_recording && (text_equal(name, "data") || text_equal(name, "kcore_dir") ||
                             (is_named_like_part(name) && !input_is_recording(entry.path)));
        if (!is_its_own && !text_equal(name, ".") && !text_equal(name, "..") &&
            !text_equal(name, "lost+found"))
            add_entry(inputs, &entry, is_named_like_recording(name) ? REASON_NAME : REASON_OTHER);
        free(entries[i]);
    }
    free(entries);
}

// Where the content of an archive goes. False if there is no such place.
static bool make_room(struct inputs *inputs, const struct input *archive, struct input *room)
{
    char *path;
    struct error *error = private_folder_add(inputs->temporary, &path);
    vector_push(&inputs->unpacked_folders, path);
    *room = *archive;
    room->path = path;
    room->depth++;
    if (error)
        add_failure(inputs, archive, error);
    return !error;
}

static void add_decompressed(struct inputs *inputs, const struct input *stream,
                             struct archive_reader *reader, const struct archive_member *member)
{
    struct input recording;
    if (!make_room(inputs, stream, &recording))
        return;
    recording.path = joined(inputs, recording.path, "recording");
    if (!unpack_file(reader, member, recording.path))
        reader->error = error_from_errno("cannot write %s", recording.path);
    if (reader->error && !reader->is_damaged)
        return;
    recording.damage = reader->error ? arena_strdup(&inputs->text, reader->error->message) : NULL;
    recording.is_cut = reader->is_cut;
    error_free(reader->error);
    reader->error = NULL;
    add_input(inputs, &recording);
}

// Returns whether the archive has binaries.
static bool add_members(struct inputs *inputs, const struct input *archive,
                        struct archive_reader *reader, struct archive_member *member,
                        enum reason reason)
{
    struct input folder;
    if (!make_room(inputs, archive, &folder))
        return false;
    struct unpacked unpacked = unpack_members(reader, member, folder.path, inputs_binaries(inputs));
    if (reason == REASON_GIVEN)
        folder.profile_name = NULL;
    // A checksum can lie far behind the bytes that it covers. So after damage no member is trusted,
    // but if the archive is only cut short, those before the cut are.
    if (!reader->error || reader->is_cut)
        add_folder(inputs, &folder);
    vector_each (error, &unpacked.errors)
        add_failure(inputs, archive, *error);
    vector_deinit(&unpacked.errors);
    inputs->skipped_count += unpacked.skipped_count;
    if (unpacked.binary_count)
        inputs->binaries_only = archive->name;
    return unpacked.binary_count;
}

// Adds the recordings in an archive or a compressed file. With `may_wait`, a single compressed
// recording is only listed, and is decompressed when its turn comes.
static void add_archive(struct inputs *inputs, struct input input, struct input_file *file,
                        enum reason reason, bool may_wait)
{
    if (input.depth >= MAX_DEPTH) {
        add_failure(inputs, &input,
                    error_new("it is within %d archives, which is the limit", MAX_DEPTH));
        return;
    }
    struct input unread = input;
    if (!input.usage)
        input.usage =
            memset(arena_allocate(&inputs->text, sizeof *input.usage), 0, sizeof *input.usage);
    SCOPED(archive_reader_deinit) struct archive_reader reader;
    archive_reader_init(&reader, file, input.usage, !input.depth);
    size_t count = inputs->all.count;
    struct archive_member member;
    struct error *refusal = NULL;
    if (!archive_reader_next(&reader, &member))
        refusal = error_new("this archive is empty");
    else if (member.name)
        refusal = add_members(inputs, &input, &reader, &member, reason)
                      ? NULL
                      : error_new("this archive holds no perf recording");
    else if (!input_starts_as_recording(member.start))
        refusal = error_wrap(foreign_input_error(member.start), "decompressed");
    else if (may_wait)
        add_input(inputs, &unread);
    else
        add_decompressed(inputs, &input, &reader, &member);

    if (!input.depth && inputs->all.count > count)
        vector_push(&inputs->sources, input.path);
    if (reader.error)
        add_failure(inputs, &input, error_new("%s", reader.error->message));
    else if (refusal && inputs->all.count == count && reason != REASON_OTHER)
        add_failure(inputs, &input, error_new("%s", refusal->message));
    else if (refusal && inputs->all.count == count)
        inputs->skipped_count++;
    error_free(refusal);
}

static void add_file(struct inputs *inputs, const struct input *input, const struct stat *status,
                     enum reason reason)
{
    SCOPED(input_close) struct input_file file;
    struct error *error = input_open(&file, input->path);
    struct span start = input_content(&file);
    if (error) {
        add_failure(inputs, input, error);
    } else if (!input_starts_as_recording(start) && archive_starts_with(start)) {
        if (reason != REASON_OTHER || is_first_visit(inputs, status))
            add_archive(inputs, *input, &file, reason, true);
    } else if (input_starts_as_recording(start) || reason != REASON_OTHER) {
        add_input(inputs, input);
    } else {
        inputs->skipped_count += path_last_part(input->path)[0] != '.';
    }
}

static void add_entry(struct inputs *inputs, const struct input *entry, enum reason reason)
{
    struct stat status;
    if (stat(entry->path, &status) != 0) {
        if (reason != REASON_OTHER || errno == EACCES || errno == ENAMETOOLONG)
            add_failure(inputs, entry, error_from_errno("cannot open"));
    } else if (S_ISDIR(status.st_mode)) {
        if (is_first_visit(inputs, &status))
            add_folder(inputs, entry);
    } else if (S_ISREG(status.st_mode) && (status.st_size || reason != REASON_OTHER)) {
        add_file(inputs, entry, &status, reason);
    } else {
        inputs->skipped_count += path_last_part(entry->path)[0] != '.';
    }
}

// `perf archive` writes NAME.tar.bz2, and the recording may have been compressed since.
static void add_binaries_beside(struct inputs *inputs, const struct input *recording)
{
    const char *path = recording->path, *dot = strrchr(path_last_part(path), '.');
    const size_t lengths[] = {strlen(path), dot ? (size_t)(dot - path) : 0};
    for (size_t i = 0; i < (strstr(path_last_part(path), ".data.") ? 2 : 1); i++) {
        char *text = xasprintf("%.*s.tar.bz2", (int)lengths[i], path);
        const char *name = arena_strdup(&inputs->text, text);
        free(text);
        size_t count = inputs->all.count, skipped_count = inputs->skipped_count;
        if (access(name, F_OK) == 0)
            add_entry(inputs, &(struct input){.path = name, .name = name, .profile_name = name},
                      REASON_OTHER);
        // Only its binaries were asked for, but damage to them is reported.
        size_t kept = count;
        for (size_t j = count; j < inputs->all.count; j++)
            if (inputs->all.items[j].error)
                inputs->all.items[kept++] = inputs->all.items[j];
        inputs->all.count = kept;
        inputs->skipped_count = skipped_count;
    }
}

void inputs_add(struct inputs *inputs, const char *given_path)
{
    if (!inputs->temporary)
        inputs->temporary = private_folder_new();
    hash_map_deinit(&inputs->visited);
    struct stat status = {0};
    bool is_standard_input = text_equal(given_path, "-");
    bool is_stored = !is_standard_input && stat(given_path, &status) == 0 &&
                     (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
    size_t length = strlen(given_path), count = inputs->all.count;
    while (S_ISDIR(status.st_mode) && length > 1 && given_path[length - 1] == '/')
        length--;
    char *location = is_stored ? realpath(given_path, NULL) : NULL;
    struct input input = {.path = arena_strndup(&inputs->text, given_path, length),
                          .location = arena_strdup(&inputs->text, location)};
    free(location);
    input.name = is_standard_input ? "standard input" : input.path;
    input.profile_name = S_ISDIR(status.st_mode) ? NULL : path_last_part(input.name);

    if (!is_stored) {
        add_input(inputs, &input);
    } else if (S_ISREG(status.st_mode)) {
        add_file(inputs, &input, &status, REASON_GIVEN);
    } else {
        is_first_visit(inputs, &status);
        add_folder(inputs, &input);
        if (inputs->all.count == count)
            add_failure(inputs, &input, error_new("this folder holds no perf recording"));
    }
    if (is_stored && inputs->all.count > count && inputs->all.items[count].path == input.path)
        add_binaries_beside(inputs, &input);
}

// Gives one more part of its path to each name that another input has too. False if none changed.
static bool lengthen_shared_names(struct inputs *inputs)
{
    SCOPED(interner_deinit) struct interner names = {0};
    // By name: the input that has it, or NULL for several.
    const char **owners = xcalloc(inputs->all.count + 1, sizeof *owners);
    vector_each (input, &inputs->all) {
        size_t count = names.strings.count;
        uint32_t id = intern_text(&names, input->profile_name);
        if (id > count)
            owners[id] = input->name;
        else if (!text_equal(owners[id], input->name))
            owners[id] = NULL;
    }
    bool has_changed = false;
    vector_each (input, &inputs->all) {
        if (input->profile_name == input->name ||
            owners[interner_find(&names, input->profile_name)])
            continue;
        for (input->profile_name--;
             input->profile_name > input->name && input->profile_name[-1] != '/';)
            input->profile_name--;
        has_changed = true;
    }
    free((void *)owners);
    return has_changed;
}

void inputs_finish(struct inputs *inputs)
{
    if (!inputs->all.count && inputs->binaries_only)
        add_failure(inputs, &(struct input){.name = inputs->binaries_only},
                    error_new("this archive holds binaries, as `perf archive` collects them, but "
                              "no recording: name that too"));
    while (lengthen_shared_names(inputs))
        ;
}

void inputs_unpack(struct inputs *inputs, const struct inputs *outer, const struct input *input,
                   struct input_file *file)
{
    *inputs = (struct inputs){.temporary = outer->temporary, .outer = outer};
    add_archive(inputs, *input, file, REASON_GIVEN, false);
    inputs_finish(inputs);
}

const char *inputs_binaries(const struct inputs *inputs)
{
    return inputs->temporary ? private_folder_path(inputs->temporary) : NULL;
}

void inputs_deinit(struct inputs *inputs)
{
    vector_each (input, &inputs->all)
        error_free(input->error);
    vector_each (folder, &inputs->unpacked_folders) {
        remove_tree(*folder);
        free(*folder);
    }
    if (!inputs->outer)
        private_folder_free(inputs->temporary);
    vector_deinit(&inputs->all);
    vector_deinit(&inputs->sources);
    vector_deinit(&inputs->unpacked_folders);
    hash_map_deinit(&inputs->visited);
    arena_deinit(&inputs->text);
}

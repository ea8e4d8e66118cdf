#include "profile/stored_code.h"

#include "base/text.h"
#include "machine/dso_table.h"

// The stored text with the bytes that were not UTF-8 put back, as the file system spells it.
static const char *restore_path(struct arena *text, const char *stored)
{
    char *path = arena_strdup(text, stored);
    if (path)
        text_restore_bytes(path);
    return path;
}

struct dso_origin stored_origin(const struct profile *profile, struct arena *text)
{
    const struct profiles_row *row = &profile->header;
    struct dso_origin origin = {.hostname = row->hostname,
                                .arch = row->arch,
                                .kernel_release = row->kernel_release,
                                .ended_at_ns = row->file_time_ns,
                                .recording_path = restore_path(text, row->input_path)};
    vector_each (dso, &profile->dsos)
        if (dso_kind_from_name(dso->kind) == DSO_KERNEL)
            origin.kernel_build_id = build_id_from_text(dso->build_id);
    return origin;
}

struct dso_origin stored_dso_origin(const struct profile *profile, const struct dsos_row *dso,
                                    struct arena *text)
{
    if (!dso->recording_id)
        return stored_origin(profile, text);
    const struct merged_recordings_row *row = &profile->recordings.items[dso->recording_id - 1];
    return (struct dso_origin){.hostname = row->hostname,
                               .arch = row->arch,
                               .kernel_release = row->kernel_release,
                               .ended_at_ns = row->file_time_ns,
                               .recording_path = restore_path(text, row->input_path),
                               .kernel_build_id = build_id_from_text(row->kernel_build_id)};
}

struct dso_identity stored_identity(const struct dsos_row *row, struct arena *text)
{
    return (struct dso_identity){
        .kind = dso_kind_from_name(row->kind),
        .path = restore_path(text, row->path),
        .build_id = build_id_from_text(row->build_id),
        .device = zero_if_null(row->device),
        .inode = zero_if_null(row->inode),
        .inode_generation = zero_if_null(row->inode_generation),
        .map_offset = zero_if_null(row->map_offset),
        .map_size = zero_if_null(row->map_size),
        .map_address = zero_if_null(row->map_address),
        .replaced_at_ns = (int64_t)zero_if_null(row->replaced_at_ns),
        .reference_symbol = row->anchor_symbol,
        .reference_address = zero_if_null(row->anchor_address),
        .pid = (int32_t)zero_if_null(row->pid),
        .process_start_ns = zero_if_null(row->process_start_ns),
        .process_ended_at_ns = (int64_t)zero_if_null(row->process_ended_at_ns),
    };
}

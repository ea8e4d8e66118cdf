#include "import/tables/profile_row.h"

#include "base/clock.h"
#include "base/version.h"
#include "import/wall_clock.h"

static void describe_time(struct profiles_row *row, const struct conversion *conversion)
{
    const struct recording_info *info = conversion->info;
    struct time_span span = conversion->span;
    row->imported_at = clock_ns(CLOCK_REALTIME);
    row->file_time_ns = info->modified_ns ? info->modified_ns : row->imported_at;
    row->start_ns = null_if_zero(span.first_ns);
    row->duration_ns = span.first_ns ? (int64_t)(span.last_ns - span.first_ns) : SQL_NULL;

    int64_t exact_offset_ns = info->wall_offset_ns;
    bool is_exact = info->has_wall_clock || wall_clock_offset(conversion, &exact_offset_ns);
    // The guess is that the file was last written just after its last record.
    uint64_t last_ns = conversion->last_record_ns;
    uint64_t offset_ns =
        is_exact ? (uint64_t)exact_offset_ns : (uint64_t)row->file_time_ns - last_ns;
    row->wall_offset_ns = is_exact || last_ns ? (int64_t)offset_ns : SQL_NULL;
    row->started_at_is_exact = is_exact && span.first_ns;
    row->started_at = span.first_ns ? (int64_t)(span.first_ns + offset_ns) : row->file_time_ns;
}

void profile_row_describe(struct profiles_row *row, const struct conversion *conversion)
{
    const struct recording_info *info = conversion->info;
    row->hostname = info->hostname;
    row->arch = info->arch;
    row->sample_count = conversion->profile.header.sample_count;
    row->clock = info->clock;
    row->kernel_release = info->kernel_release;
    row->cpu_model = info->cpu_model;
    row->cpu_count = null_if_zero(MIN_OF(info->cpu_count, (uint32_t)INT32_MAX));
    row->memory_bytes = null_if_zero(info->memory_bytes);
    row->command_line = info->command_line;
    row->recorder_version = info->recorder_version;
    row->input_path = conversion->origin.recording_path;
    row->no_inline = conversion->options->no_inline;
    row->recording_count = row->last_replaced_id = SQL_NULL;
    row->perf2db_version = PERF2DB_VERSION;
    describe_time(row, conversion);
}

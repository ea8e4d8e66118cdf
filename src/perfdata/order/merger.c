#include "perfdata/order/merger.h"

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/file/file_header.h"

#include <dirent.h>
#include <libgen.h>

enum {
    MAX_DIRECTORY_FILES = 8192,
    MAX_KEPT_SIZE = 48 << 20, // of the bytes that a single pass has scanned and not yet given
    MANY_RUNS = 1 << 19,      // from here on, the round markers of a mapped file are used too
};

static struct scanner *add_scanner(struct merger *merger)
{
    struct scanner *scanner = xcalloc(1, sizeof *scanner);
    scanner->scan = &merger->scan;
    vector_push(&merger->scanners, scanner);
    return scanner;
}

static const char *path_in(struct merger *merger, const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    const char *kept = interner_keep(&merger->scan.metadata.texts, path);
    free(path);
    return kept;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// One more than the highest N of a file data.N.
static struct error *count_parts(const char *folder, size_t *count)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return error_from_errno("cannot list its files");
    *count = 0;
    int64_t number;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, "data.") &&
            text_to_integer(entry->d_name + strlen("data."), 0, INT32_MAX, &number))
            *count = MAX_OF(*count, (size_t)number + 1);
    closedir(listing);
    if (*count > MAX_DIRECTORY_FILES)
        return error_new("it has more than %d data files, which is the limit", MAX_DIRECTORY_FILES);
    return NULL;
}

// `perf record --threads` writes each ring buffer to a file of its own.
static struct error *open_parts(struct merger *merger, const char *folder)
{
    struct scan *scan = &merger->scan;
    size_t count = 0;
    TRY(count_parts(folder, &count));
    bool is_backward = false;
    vector_each (event, &scan->metadata.events.all)
        is_backward |= (*event)->recorded.attr.write_backward;
    for (size_t i = 0; i < MAX_OF(count, 1); i++) {
        struct scanner *scanner = add_scanner(merger);
        scanner->part = xasprintf("data.%zu", i);
        scanner->is_one_ring_buffer = !is_backward;
        const char *path = path_in(merger, folder, scanner->part);
        struct stat status;
        if (stat(path, &status) != 0)
            read_stats_add_damage(&scan->stats, scanner->part, 0, "the file is missing");
        else
            TRY(mapped_file_open(&scanner->input.file, path));
        scanner_start(scanner, 0, scanner->input.file.content.size, i + 1, MAX_OF(count, 1));
        scan->metadata.info.modified_ns = MAX_OF(scan->metadata.info.modified_ns,
                                                 timespec_ns(scanner->input.file.status.st_mtim));
        merger->total_size += scanner->outer.filled;
    }
    scan->fingerprint.is_unordered = true;
    return NULL;
}

static struct error *open_files(struct merger *merger, const struct recording_source *source)
{
    const char *path = source->path;
    struct scan *scan = &merger->scan;
    struct recording_info *info = &scan->metadata.info;
    const char *folder = is_folder(path) ? path : NULL;
    if (folder)
        path = path_in(merger, folder, "data");
    struct scanner *first = add_scanner(merger);
    struct error *error = source->opened ? NULL : input_open(&first->input, path);
    if (source->opened) {
        first->input = *source->opened;
        *source->opened = (struct input_file){0};
    }
    error = error ? error : input_prepare(&first->input);
    if (error)
        return folder ? error_wrap(error, "a directory, but its file `data`") : error;
    if (source->damage)
        read_stats_add_damage(&scan->stats, NULL, input_content(&first->input).size, "%s",
                              source->damage);
    scan->stats.cut_count += source->is_cut;
    struct file_header header;
    TRY(file_header_read(&header, input_content(&first->input), &scan->metadata, &scan->fingerprint,
                         &scan->stats));
    scan->queue.swapped = info->is_swapped;
    info->is_live = first->input.is_piped;
    info->modified_ns = first->input.modified_ns;
    merger->is_pipe = first->is_pipe = header.is_pipe;
    first->is_data_cut = header.is_data_cut;
    scanner_start(first, header.data_start, header.data_end, 0, 1);
    merger->total_size = first->outer.filled - first->outer.parsed;

    if (!folder && strcmp(path_last_part(path), "data") == 0) {
        char *copy = xstrdup(path);
        folder = interner_keep(&scan->metadata.texts, dirname(copy));
        free(copy);
    }
    if (folder && is_folder(path_in(merger, folder, "kcore_dir")))
        info->kcore_dir = path_in(merger, folder, "kcore_dir");
    if (header.has_other_files && !folder)
        return error_new(
            "only the header of a `perf record --threads` recording: name its directory");
    return header.has_other_files ? open_parts(merger, folder) : NULL;
}

struct error *merger_open(struct merger *merger, const struct recording_source *source)
{
    *merger = (struct merger){0};
    struct scan *scan = &merger->scan;
    scan->metadata.info.losses = &scan->losses;
    fingerprint_init(&scan->fingerprint);
    run_queue_init(&scan->queue, &scan->metadata.events, &scan->pool);
    TRY(open_files(merger, source));
    // In a pipe, the attrs and features come as records, before the kernel's first.
    while (!scan->queue.heap.count && !scan->metadata.is_from_perf_stat && merger_advance(merger))
        ;
    struct error *error = merger->error;
    merger->error = NULL;
    TRY(error);
    if (scan->metadata.is_from_perf_stat)
        return error_new("made by `perf stat record`, so it has totals and no samples. Read it with"
                         " `perf stat report`, or record with `perf record`");
    if (!scan->metadata.events.all.count && scan->stats.first_damage)
        return error_new("damaged before it describes any event: %s", scan->stats.first_damage);
    if (!scan->metadata.events.all.count)
        return error_new("it describes no event: its recorder stopped before it began");
    return NULL;
}

// The scanner that is furthest behind in time, or NULL if all are done.
static struct scanner *hindmost(const struct merger *merger)
{
    struct scanner *found = NULL;
    vector_each (scanner, &merger->scanners)
        if (!(*scanner)->is_done && (!found || (*scanner)->safe_time < found->safe_time))
            found = *scanner;
    return found;
}

static uint64_t next_bound(const struct merger *merger)
{
    const struct scan *scan = &merger->scan;
    const struct scanner *scanner = hindmost(merger);
    if (!scanner)
        return UINT64_MAX;
    if (!merger->is_single_pass && !scan->pool.resident_count && scan->queue.heap.count < MANY_RUNS)
        return 0;
    if (scan->aux.kind) // a trace can come any number of rounds after the records of its time
        return 0;
    if (!scan->metadata.events.is_timed)
        return UINT64_MAX;
    return scanner->safe_time ? scanner->safe_time + 1 : 0;
}

// Without stack dumps the first pass is cheap. Waits are paired only where no loss comes later.
void merger_try_single_pass(struct merger *merger)
{
    const struct scan *scan = &merger->scan;
    bool has_dumps = false;
    vector_each (event, &scan->metadata.events.all)
        has_dumps |= !!((*event)->recorded.attr.sample_type & PERF_SAMPLE_STACK_USER);
    merger->is_single_pass = has_dumps && !merger->is_pipe && merger->scanners.count == 1 &&
                             !scan->metadata.events.has_paired_records;
}

bool merger_advance(struct merger *merger)
{
    struct scan *scan = &merger->scan;
    struct scanner *scanner = hindmost(merger);
    if (!merger->error && scan->queue.heap.count > MAX_RUNS)
        merger->error = error_new("its records jump back in time more than %d times without a round"
                                  " marker, which is the limit",
                                  MAX_RUNS);
    if (!scanner || merger->error)
        return false;
    size_t start = scanner->outer.parsed;
    merger->is_single_pass &= !scan->pool.resident_count; // compressed records never get two
    scanner->keeps_pages =
        merger->is_single_pass && merger->scanned_size - merger->given_size < MAX_KEPT_SIZE;
    merger->error = scanner_step(scanner);
    if (!scanner->input.is_live)
        merger->scanned_size += scanner->outer.parsed - start;
    if (scanner->is_done && scan->fingerprint.is_unordered)
        scan->fingerprint.is_head_done = true;
    metadata_describe_events(&scan->metadata);
    merger->bound = merger->error ? 0 : next_bound(merger);
    return !merger->error;
}

double merger_progress(const struct merger *merger)
{
    if (merger->scanners.items[0]->input.is_live)
        return -1;
    uint64_t done = merger->scan.pool.resident_count ? merger->scanned_size : merger->given_size;
    return done < merger->total_size ? (double)done / (double)merger->total_size : 1;
}

void merger_finish(struct merger *merger)
{
    struct scan *scan = &merger->scan;
    scan->stats.late_records = scan->queue.late_count;
    bool has_changed = scan->queue.was_overwritten;
    vector_each (scanner, &merger->scanners)
        has_changed |= mapped_file_shrank(&(*scanner)->input.file);
    if (has_changed)
        read_stats_add_damage(
            &scan->stats, NULL, merger->given_size,
            "or near it, the file was cut or overwritten while it was being read");
}

void merger_deinit(struct merger *merger)
{
    struct scan *scan = &merger->scan;
    run_queue_deinit(&scan->queue);
    vector_each (scanner, &merger->scanners) {
        scanner_deinit(*scanner);
        free(*scanner);
    }
    vector_deinit(&merger->scanners);
    block_pool_deinit(&scan->pool);
    aux_data_deinit(&scan->aux);
    metadata_deinit(&scan->metadata);
    fingerprint_deinit(&scan->fingerprint);
    read_stats_deinit(&scan->stats);
    loss_spans_deinit(&scan->losses);
    error_free(merger->error);
}

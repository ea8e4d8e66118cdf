#include "perfdata/file/file_header.h"

#include <inttypes.h>

enum {
    SECTION_ENTRY_SIZE = 16
};

struct section {
    uint64_t offset, size;
};

struct feature_set {
    uint64_t words[FEATURE_COUNT / 64];
};

bool has_perf_magic(struct span start, bool *swapped)
{
    static const uint64_t magic = 0x32454c4946524550; // "PERFILE2" on a little-endian machine
    struct cursor cursor = cursor_over(start, false);
    uint64_t found = cursor_u64(&cursor);
    *swapped = found == __builtin_bswap64(magic);
    if (found == magic || *swapped)
        return true;
    // The first version's number is the same in both orders, so the header's size must tell.
    *swapped = cursor_u64(&cursor) > UINT32_MAX;
    return start.size >= sizeof magic && memcmp(start.bytes, "PERFFILE", sizeof magic) == 0;
}

bool has_pipe_header(struct span start)
{
    struct cursor cursor = cursor_over(start, false);
    cursor_u64(&cursor);
    return has_perf_magic(start, &cursor.swapped) && cursor_u64(&cursor) == PIPE_HEADER_SIZE;
}

static struct section read_section(struct cursor *cursor)
{
    struct section section;
    section.offset = cursor_u64(cursor);
    section.size = cursor_u64(cursor);
    return section;
}

// The cursor has overrun if the section is not within the file.
static struct cursor content_of(struct cursor file, struct section section)
{
    cursor_take(&file, section.offset);
    return cursor_part(&file, section.size);
}

static bool has_feature(const struct feature_set *set, unsigned feature)
{
    return set->words[feature / 64] >> feature % 64 & 1;
}

static struct feature_set read_feature_set(struct cursor *header)
{
    struct feature_set set;
    for (size_t i = 0; i < COUNT_OF(set.words); i++)
        set.words[i] = cursor_u64(header);
    // A big-endian writer with 32-bit longs has the halves of each word the other way round.
    if (header->swapped && !has_feature(&set, FEATURE_HOSTNAME) &&
        has_feature(&set, FEATURE_HOSTNAME + 32))
        for (size_t i = 0; i < COUNT_OF(set.words); i++)
            set.words[i] = set.words[i] << 32 | set.words[i] >> 32;
    return set;
}

static struct error *read_attrs(struct cursor file, struct section section, uint64_t entry_size,
                                struct metadata *metadata, struct fingerprint *fingerprint)
{
    struct cursor attrs = content_of(file, section);
    if (attrs.overran)
        return error_new("damaged or cut short: the description of its events, at offset %" PRIu64
                         ", lies past its end, and no record can be read without that",
                         section.offset);
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_SIZE || attrs.left % entry_size)
        return error_new("damaged: its header gives events a size of %" PRIu64 " bytes",
                         entry_size);
    for (uint64_t id_bytes = 0; attrs.left;) {
        struct cursor attr = cursor_part(&attrs, entry_size - SECTION_ENTRY_SIZE);
        struct cursor ids = content_of(file, read_section(&attrs));
        id_bytes += ids.left;
        if (ids.overran || id_bytes > file.left)
            return error_new("damaged or cut short: the ids of its events lie past its end");
        fingerprint_add_to_head(fingerprint, attr.next, attr.left);
        fingerprint_add_to_head(fingerprint, ids.next, ids.left);
        TRY(event_table_add(&metadata->events, attr, ids));
    }
    return NULL;
}

static bool overlap(struct section a, struct section b)
{
    return a.offset - b.offset < b.size || b.offset - a.offset < a.size;
}

static void read_features(struct cursor file, uint64_t table_offset, const struct feature_set *set,
                          struct section attrs, struct metadata *metadata,
                          struct fingerprint *fingerprint, struct read_stats *stats)
{
    struct cursor table = file;
    cursor_take(&table, table_offset);
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!has_feature(set, feature))
            continue;
        struct section section = read_section(&table);
        struct cursor content = content_of(file, section);
        if (table.overran || content.overran) {
            read_stats_add_damage(stats, NULL, file.left,
                                  "the file ends within the facts that follow its records");
            stats->cut_count++;
            return;
        }
        fingerprint->features_hash =
            XXH3_64bits_withSeed(content.next, content.left, fingerprint->features_hash);
        // From a pipe into a file, `perf inject -b` writes the attrs over its table of build ids.
        // Nothing is lost, since each id is also among the records.
        if (feature == FEATURE_BUILD_ID && attrs.offset >= table_offset && overlap(section, attrs))
            continue;
        // Old perf lists features that it then found nothing to say about.
        if (section.size &&
            (section.offset < table_offset || !metadata_read_feature(metadata, feature, content)))
            read_stats_add_damage(stats, NULL, MAX_OF(section.offset, table_offset),
                                  "feature section %u is malformed", feature);
    }
}

// perf writes the data size last, so 0 usually means an unfinished file. A finished file without
// records has the feature table at the data offset, and its first entry points just past the table.
static bool is_finished(struct cursor file, struct section data, const struct feature_set *set)
{
    uint64_t table_size = 0;
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        table_size += (uint64_t)__builtin_popcountll(set->words[i]) * SECTION_ENTRY_SIZE;
    cursor_take(&file, data.offset);
    return data.size || (table_size ? cursor_u64(&file) == data.offset + table_size : !file.left);
}

struct error *file_header_read(struct file_header *header, struct span content,
                               struct metadata *metadata, struct fingerprint *fingerprint,
                               struct read_stats *stats)
{
    *header = (struct file_header){.is_pipe = has_pipe_header(content),
                                   .data_start = PIPE_HEADER_SIZE,
                                   .data_end = content.size};
    has_perf_magic(content, &metadata->info.is_swapped);
    if (header->is_pipe)
        return NULL;
    struct cursor file = cursor_over(content, metadata->info.is_swapped), fields = file;
    cursor_u64(&fields);
    uint64_t size = cursor_u64(&fields);
    uint64_t attr_entry_size = cursor_u64(&fields);
    struct section attrs = read_section(&fields);
    struct section data = read_section(&fields);
    struct section event_types = read_section(&fields);
    struct feature_set features = {0};
    if (size != FEATURELESS_HEADER_SIZE)
        features = read_feature_set(&fields);
    if (fields.overran)
        return error_new("cut short within its header, after %zu bytes", content.size);
    if ((size != FEATURELESS_HEADER_SIZE && size < FILE_HEADER_SIZE) || data.offset < size)
        return error_new("damaged: its header claims %" PRIu64
                         " bytes, and records from offset %" PRIu64,
                         size, data.offset);

    fingerprint_add_to_head(fingerprint, &data.offset, sizeof data.offset);
    TRY(read_attrs(file, attrs, attr_entry_size, metadata, fingerprint));
    metadata_read_event_types(metadata, content_of(file, event_types));
    metadata->is_from_perf_stat = has_feature(&features, FEATURE_STAT);
    header->has_other_files = has_feature(&features, FEATURE_DIRECTORY);
    header->data_start = MIN_OF(data.offset, content.size);
    if (!is_finished(file, data, &features)) {
        stats->is_unfinished = true;
        stats->unfinished_size = content.size;
    } else if (content_of(file, data).overran) {
        header->is_data_cut = true;
    } else {
        header->data_end = data.offset + data.size;
        read_features(file, header->data_end, &features, attrs, metadata, fingerprint, stats);
    }
    return NULL;
}

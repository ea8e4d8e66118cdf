#include "symbolize/dwarf/unit_cache.h"

#include "base/disk_cache.h"

enum {
    LAYOUT_VERSION = 1,         // raise it when a record's content changes
    MIN_ADDED_SIZE = 128 << 10, // less is found again in about the time that writing it takes
    MAX_RECORDS_SIZE = 1 << 30,
};

struct record_header {
    uint64_t unit;
    uint32_t kind, size;
};

// Line tables leave out the code that the linker dropped, so they depend on where code lies.
static uint64_t key_of(const struct cached_image *cached)
{
    const struct range_index *code = &cached->image->code;
    return XXH3_64bits_withSeed(code->ranges.items, code->ranges.count * sizeof(struct range),
                                hash_pair(cached->key, LAYOUT_VERSION));
}

static XXH128_hash_t digest_of(const struct cached_image *cached, struct span records)
{
    const XXH128_hash_t parts[] = {XXH128_hashFromCanonical(&cached->digest),
                                   XXH3_128bits(records.bytes, records.size)};
    return XXH3_128bits_withSeed(parts, sizeof parts, key_of(cached));
}

static void index_records(struct unit_cache *cache)
{
    struct cursor rest = cursor_over(cache->records, false);
    while (rest.left) {
        uint32_t position = (uint32_t)(cache->records.size - rest.left);
        uint64_t unit = cursor_u64(&rest);
        *hash_map_at(&cache->positions, unit, cursor_u32(&rest)) = position + 1;
        cursor_take(&rest, cursor_u32(&rest));
    }
}

void unit_cache_init(struct unit_cache *cache, struct cached_image *image)
{
    *cache = (struct unit_cache){.image = image};
    pthread_mutex_init(&cache->lock, NULL);
    if (!image->has_digest || !disk_cache_open(key_of(image), &cache->entry))
        return;
    struct span entry = cache->entry.content;
    if (entry.size >= sizeof(XXH128_hash_t)) {
        struct span records = {entry.bytes, entry.size - sizeof(XXH128_hash_t)};
        XXH128_hash_t digest = digest_of(image, records);
        if (memcmp(&digest, entry.bytes + records.size, sizeof digest) == 0)
            cache->records = records;
    }
    if (cache->records.size)
        index_records(cache);
    else
        disk_cache_drop(key_of(image));
}

bool unit_cache_find(const struct unit_cache *cache, uint64_t unit, enum unit_record kind,
                     struct cursor *content)
{
    uint32_t position = hash_map_get(&cache->positions, unit, kind);
    if (!position)
        return false;
    struct cursor rest = cursor_over(cache->records, false);
    cursor_take(&rest, position - 1 + offsetof(struct record_header, size));
    *content = cursor_part(&rest, cursor_u32(&rest));
    return !content->overran;
}

void unit_cache_add(struct unit_cache *cache, uint64_t unit, enum unit_record kind,
                    struct span content)
{
    if (!cache->image->image)
        return;
    struct record_header header = {unit, kind, (uint32_t)content.size};
    pthread_mutex_lock(&cache->lock);
    if (cache->records.size + cache->added.size + content.size < MAX_RECORDS_SIZE) {
        buffer_append(&cache->added, &header, sizeof header);
        buffer_append(&cache->added, content.bytes, content.size);
    }
    pthread_mutex_unlock(&cache->lock);
}

static void write_entry(struct unit_cache *cache)
{
    struct buffer *all = &cache->added;
    buffer_append(all, cache->records.bytes, cache->records.size);
    XXH128_hash_t digest =
        digest_of(cache->image, (struct span){(const uint8_t *)all->bytes, all->size});
    buffer_append(all, &digest, sizeof digest);
    struct disk_cache_entry entry;
    if (!disk_cache_begin(&entry, key_of(cache->image), all->size, cache->image->limit))
        return;
    disk_cache_drop(key_of(cache->image));
    disk_cache_end(
        &entry, disk_cache_append(&entry, (struct span){(const uint8_t *)all->bytes, all->size}));
}

void unit_cache_deinit(struct unit_cache *cache)
{
    if (cache->added.size >= MIN_ADDED_SIZE && cached_image_is_stored(cache->image))
        write_entry(cache);
    mapped_file_close(&cache->entry);
    hash_map_deinit(&cache->positions);
    buffer_deinit(&cache->added);
    pthread_mutex_destroy(&cache->lock);
}

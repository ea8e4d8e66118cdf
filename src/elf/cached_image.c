#include "elf/cached_image.h"

#include "base/disk_cache.h"
#include "base/version.h"

enum {
    MIN_INFLATED_SIZE = 1 << 20, // less is inflated in about a millisecond
    KEYED_END_SIZE = 256,
    CHUNK_SIZE = 256 << 10, // stays in the processor's cache between being hashed and written
    RELEASE_SIZE = 4 << 20,
};

// The image of a kernel module also depends on where its sections were placed. A file from dwz is
// ET_REL too, but has no relocations.
static bool needs_relocating(const struct elf_file *file)
{
    vector_each (section, &file->sections)
        if (section->type == SHT_REL || section->type == SHT_RELA)
            return file->type == ET_REL;
    return false;
}

static bool is_worth_caching(const struct debug_image *image)
{
    size_t inflated = 0;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (image->parts[i].problem)
            return false;
        if (image->parts[i].compression != COMPRESSION_NONE)
            inflated += image->parts[i].content.size;
    }
    return inflated >= MIN_INFLATED_SIZE && !needs_relocating(image->file);
}

// The key only finds an entry, so that a miss costs nothing. A zlib stream ends in a checksum of
// its content, which makes it rare for two files to compete for one key.
static uint64_t key_of(const struct debug_image *image)
{
    uint64_t key = XXH3_64bits(PERF2DB_VERSION, sizeof PERF2DB_VERSION);
    key = XXH3_64bits_withSeed(image->image.bytes, DEBUG_IMAGE_HEADERS_SIZE, key);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct span stored = image->parts[i].stored;
        size_t size = MIN_OF(stored.size, (size_t)KEYED_END_SIZE);
        if (size)
            key = XXH3_64bits_withSeed(stored.bytes + stored.size - size, size, key + stored.size);
    }
    return key;
}

// `bytes` lie in `mapping`, unless that is empty. Only a few MiB of them are resident at a time.
static void hash_mapped(XXH3_state_t *state, struct span bytes, const struct mapped_file *mapping)
{
    for (size_t done = 0, size; done < bytes.size; done += size) {
        size = MIN_OF(bytes.size - done, (size_t)RELEASE_SIZE);
        XXH3_128bits_update(state, bytes.bytes + done, size);
        mapped_file_release(mapping, 0, mapping->content.size);
    }
}

// Starts a digest with all that the image is made from. The key covers the layout.
static XXH3_state_t *begin_digest(const struct cached_image *cached)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        memory_exhausted();
    XXH3_128bits_reset(state);
    XXH3_128bits_update(state, &cached->key, sizeof cached->key);
    const struct debug_image *image = cached->image;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (image->parts[i].section)
            hash_mapped(state, image->parts[i].section->content, &image->file->mapping);
    return state;
}

static XXH128_canonical_t end_digest(XXH3_state_t *state)
{
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(state));
    XXH3_freeState(state);
    return digest;
}

static bool entry_is_right(struct cached_image *cached)
{
    struct span entry = cached->entry.content;
    size_t size = cached->image->image.size;
    if (entry.size != size + sizeof(XXH128_canonical_t))
        return false;
    XXH3_state_t *state = begin_digest(cached);
    hash_mapped(state, (struct span){entry.bytes, size}, &cached->entry);
    cached->digest = end_digest(state);
    return memcmp(&cached->digest, entry.bytes + size, sizeof cached->digest) == 0;
}

void cached_image_fetch(struct cached_image *cached, struct debug_image *image, uint64_t limit)
{
    *cached = (struct cached_image){0};
    if (!limit || !is_worth_caching(image))
        return;
    *cached = (struct cached_image){.image = image, .key = key_of(image), .limit = limit};
    if (!disk_cache_open(cached->key, &cached->entry))
        return;
    cached->has_digest = entry_is_right(cached);
    if (cached->has_digest) {
        debug_image_adopt(image, cached->entry.content.bytes);
    } else {
        mapped_file_close(&cached->entry);
        disk_cache_drop(cached->key);
    }
}

// If a file was overwritten after it was inflated, the digest would tie the old image to its new
// bytes.
static bool is_unchanged(const struct elf_file *file)
{
    const struct stat *then = &file->mapping.status;
    struct stat now;
    return file->owned_bytes ||
           (stat(file->path, &now) == 0 && now.st_dev == then->st_dev &&
            now.st_ino == then->st_ino && now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
            now.st_ctim.tv_nsec == then->st_ctim.tv_nsec && !mapped_file_shrank(&file->mapping));
}

static void *write_entry(void *context)
{
    struct cached_image *cached = context;
    struct span image = cached->image->image;
    struct disk_cache_entry entry;
    if (!disk_cache_begin(&entry, cached->key, image.size + sizeof(XXH128_canonical_t),
                          cached->limit))
        return NULL;
    XXH3_state_t *state = begin_digest(cached);
    bool is_whole = true;
    for (size_t done = 0; is_whole && done < image.size; done += CHUNK_SIZE) {
        struct span chunk = {image.bytes + done, MIN_OF(image.size - done, (size_t)CHUNK_SIZE)};
        XXH3_128bits_update(state, chunk.bytes, chunk.size);
        is_whole = disk_cache_append(&entry, chunk);
    }
    cached->digest = end_digest(state);
    cached->has_digest =
        is_whole && is_unchanged(cached->image->file) &&
        disk_cache_append(&entry, (struct span){cached->digest.digest, sizeof cached->digest});
    disk_cache_end(&entry, cached->has_digest);
    return NULL;
}

void cached_image_store(struct cached_image *cached)
{
    if (cached->image && !cached->entry.content.size)
        cached->has_writer = pthread_create(&cached->writer, NULL, write_entry, cached) == 0;
}

bool cached_image_is_stored(struct cached_image *cached)
{
    if (cached->has_writer)
        pthread_join(cached->writer, NULL);
    cached->has_writer = false;
    return cached->has_digest;
}

void cached_image_release(const struct cached_image *cached)
{
    mapped_file_release(&cached->entry, 0, cached->entry.content.size);
}

void cached_image_deinit(struct cached_image *cached)
{
    cached_image_is_stored(cached);
    mapped_file_close(&cached->entry);
    *cached = (struct cached_image){0};
}

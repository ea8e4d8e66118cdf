// The memory that holds records while they are sorted by time. A block is a whole mapped file, or a
// buffer of records that were piped in or decompressed. Records never move: when too many buffers
// are in use, full ones go to a temporary file, which is mapped at the same address.
#pragma once

#include "base/mapped_file.h"
#include "base/vector.h"

enum {
    BUFFER_BLOCK_SIZE = 512 << 10
};

struct block {
    uint8_t *bytes;
    size_t references;

    const char *part; // the file of a directory that it comes from, or NULL
    uint64_t offset;  // of its first byte there, or of the record that it was decompressed from
    bool is_decompressed;

    const struct mapped_file *file; // NULL for a buffer
    const uint8_t *lowest_read, *highest_read;
    size_t read_size, resident_limit;

    bool is_spilled;
    uint64_t spill_offset;
};

// Zero-initialised is empty.
struct block_pool {
    VECTOR(struct block *) unused;
    size_t resident_count; // buffers in memory, in use or not
    int spill_descriptor;  // open if the file has a size
    uint64_t spill_size;
    VECTOR(uint64_t) unused_spill_offsets;
};

// A new block has one reference. Of a file, about `resident_limit` bytes stay in memory.
struct block *block_for_file(const struct mapped_file *file, size_t resident_limit);
struct block *block_for_buffer(struct block_pool *pool);

// Says that a buffer will not be written again.
MUST_CHECK struct error *block_seal(struct block_pool *pool, struct block *block);

// Takes NULL too.
void block_release(struct block_pool *pool, struct block *block);

void block_evict_read_pages(struct block *block);

// Says that some bytes are being read, so that a file's pages can be evicted afterwards.
static inline void block_note_read(struct block *block, const uint8_t *bytes, size_t size)
{
    if (!block->file)
        return;
    if (UNLIKELY(block->read_size >= block->resident_limit))
        block_evict_read_pages(block);
    block->lowest_read = MIN_OF(block->lowest_read, bytes);
    block->highest_read = MAX_OF(block->highest_read, bytes + size);
    block->read_size += size;
}

// Where in its file the user can look for `bytes`.
static inline uint64_t block_offset_of(const struct block *block, const uint8_t *bytes)
{
    return block->offset + (block->is_decompressed ? 0 : (uint64_t)(bytes - block->bytes));
}

// All blocks must have been released.
void block_pool_deinit(struct block_pool *pool);

#include "perfdata/file/blocks.h"

#include "base/temporary_file.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_RESIDENT_BUFFERS = (40 << 20) / BUFFER_BLOCK_SIZE,
    MAX_SPILLED_GIB = 16,  // each block is a mapping, and a process may have 65,530
    FAULT_REACH = 2 << 20, // a page fault also maps pages this far around it
};

static void forget_reads(struct block *block)
{
    block->lowest_read = block->bytes + block->file->content.size;
    block->highest_read = block->bytes;
    block->read_size = 0;
}

struct block *block_for_file(const struct mapped_file *file, size_t resident_limit)
{
    static uint8_t nothing[1];
    struct block *block = xmalloc(sizeof *block);
    *block = (struct block){.bytes = file->content.size ? (uint8_t *)file->content.bytes : nothing,
                            .references = 1,
                            .file = file,
                            .resident_limit = resident_limit};
    forget_reads(block);
    return block;
}

void block_evict_read_pages(struct block *block)
{
    size_t first = (size_t)(block->lowest_read - block->bytes) / FAULT_REACH * FAULT_REACH;
    size_t end = (size_t)(block->highest_read - block->bytes);
    if (first < end)
        mapped_file_release(block->file, first, end - first);
    forget_reads(block);
}

struct block *block_for_buffer(struct block_pool *pool)
{
    struct block *block;
    if (pool->unused.count) {
        block = pool->unused.items[--pool->unused.count];
    } else {
        block = xmalloc(sizeof *block);
        block->bytes = mmap(NULL, BUFFER_BLOCK_SIZE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (block->bytes == MAP_FAILED)
            memory_exhausted();
        pool->resident_count++;
    }
    *block = (struct block){.bytes = block->bytes, .references = 1};
    return block;
}

static struct error *find_spill_room(struct block_pool *pool, uint64_t *offset)
{
    if (pool->unused_spill_offsets.count) {
        *offset = pool->unused_spill_offsets.items[--pool->unused_spill_offsets.count];
        return NULL;
    }
    if (pool->spill_size >> 30 >= MAX_SPILLED_GIB)
        return error_new("more than %d GiB of its records wait to be put in order of time, which is"
                         " the limit for piped or compressed input",
                         MAX_SPILLED_GIB);
    if (!pool->spill_size)
        TRY(temporary_file_open(&pool->spill_descriptor));
    *offset = pool->spill_size;
    pool->spill_size += BUFFER_BLOCK_SIZE;
    return NULL;
}

struct error *block_seal(struct block_pool *pool, struct block *block)
{
    if (block->references == 1 || pool->resident_count - pool->unused.count <= MAX_RESIDENT_BUFFERS)
        return NULL;
    TRY(find_spill_room(pool, &block->spill_offset));
    TRY(temporary_file_write(pool->spill_descriptor, block->spill_offset,
                             (struct span){block->bytes, BUFFER_BLOCK_SIZE}));
    if (mmap(block->bytes, BUFFER_BLOCK_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED,
             pool->spill_descriptor, (off_t)block->spill_offset) == MAP_FAILED)
        memory_exhausted();
    block->is_spilled = true;
    pool->resident_count--;
    return NULL;
}

static void free_block(struct block *block)
{
    if (!block->file)
        munmap(block->bytes, BUFFER_BLOCK_SIZE);
    free(block);
}

void block_release(struct block_pool *pool, struct block *block)
{
    if (!block || --block->references)
        return;
    if (block->is_spilled)
        vector_push(&pool->unused_spill_offsets, block->spill_offset);
    if (block->is_spilled || block->file)
        free_block(block);
    else
        vector_push(&pool->unused, block);
}

void block_pool_deinit(struct block_pool *pool)
{
    vector_each (block, &pool->unused)
        free_block(*block);
    if (pool->spill_size)
        close(pool->spill_descriptor);
    vector_deinit(&pool->unused);
    vector_deinit(&pool->unused_spill_offsets);
}

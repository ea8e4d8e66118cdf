#include "import/tables/memory_access.h"

// The parts of data_src, each without its "not available" bit.
struct data_source {
    unsigned operation, level, level_number, snoop, lock, tlb;
    bool is_remote;
};

enum {
    SNOOP_EXTENSION_SHIFT = 5, // puts PERF_MEM_SNOOPX_* above PERF_MEM_SNOOP_*
    REMOTE_LEVELS = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 |
                    PERF_MEM_LVL_REM_CCE2,
};

// Words by bit.
static const char *const operations[] = {NULL, "load", "store", "prefetch", "execute"};
static const char *const levels[] = {NULL,  NULL,  NULL,  "L1",    "LFB",   "L2",  "L3",
                                     "RAM", "RAM", "RAM", "cache", "cache", "I/O", "uncached"};
static const char *const snoops[] = {NULL,           "none",    "hit", "miss",
                                     "hit modified", "forward", "peer"};
static const char *const tlb_levels[] = {NULL, NULL, NULL, "L1", "L2", "walker", "fault"};
static const char *const outcomes[] = {NULL, "hit", "miss"};

// By PERF_MEM_LVLNUM_*.
static const char *const numbered_levels[16] = {
    NULL,  "L1",  "L2",    "L3",  "L4",  "L2 MHB", "memory-side cache", "L0", "uncached",
    "CXL", "I/O", "cache", "LFB", "RAM", "PMEM"};

static unsigned bits_at(uint64_t word, unsigned shift, unsigned width)
{
    return (unsigned)(word >> shift) & ((1U << width) - 1);
}

static struct data_source split(uint64_t word)
{
    unsigned level_number = bits_at(word, PERF_MEM_LVLNUM_SHIFT, 4);
    // The remote bit is also set for another core of the same node.
    bool is_same_node = bits_at(word, PERF_MEM_HOPS_SHIFT, 3) == PERF_MEM_HOPS_0;
    return (struct data_source){
        .operation = bits_at(word, PERF_MEM_OP_SHIFT, 5) & ~1U,
        .level = bits_at(word, PERF_MEM_LVL_SHIFT, 14) & ~1U,
        .level_number = numbered_levels[level_number] ? level_number : 0,
        .snoop = (bits_at(word, PERF_MEM_SNOOP_SHIFT, 5) & ~1U) |
                 bits_at(word, PERF_MEM_SNOOPX_SHIFT, 2) << SNOOP_EXTENSION_SHIFT,
        .lock = bits_at(word, PERF_MEM_LOCK_SHIFT, 2),
        .tlb = bits_at(word, PERF_MEM_TLB_SHIFT, 7) & ~1U,
        .is_remote = (bits_at(word, PERF_MEM_REMOTE_SHIFT, 1) ||
                      bits_at(word, PERF_MEM_LVL_SHIFT, 14) & REMOTE_LEVELS) &&
                     !is_same_node,
    };
}

enum {
    PHRASE_SIZE = 96 // holds all the words of any one list
};

// Appends the words of the bits that are set, joined by "or". NULL if the phrase stays empty.
static const char *add_words(char phrase[PHRASE_SIZE], const char *const *words, size_t count,
                             unsigned bits)
{
    char *end = phrase + strlen(phrase);
    const char *last = NULL;
    for (size_t bit = 0; bit < count; bit++) {
        if (!(bits >> bit & 1) || !words[bit] || (last && strcmp(last, words[bit]) == 0))
            continue;
        end = stpcpy(stpcpy(end, last ? " or " : end > phrase ? " " : ""), words[bit]);
        last = words[bit];
    }
    return *phrase ? phrase : NULL;
}

#define ADD_WORDS(phrase, words, bits) add_words(phrase, words, COUNT_OF(words), bits)

void memory_access_write(const struct sample *sample, const struct process *process,
                         int64_t sample_id, struct load *load)
{
    struct data_source source = split(sample->data_source);
    bool has_source =
        source.operation | source.level | source.level_number | source.snoop | source.tlb;
    if (!has_source && !(sample->data_address | sample->physical_address | sample->data_page_size |
                         sample->code_page_size | sample->weight | sample->instruction_latency |
                         sample->retire_latency))
        return;
    const struct mapping *mapping =
        process && sample->data_address
            ? address_space_find(&process->mappings, sample->data_address)
            : NULL;
    char operation[PHRASE_SIZE] = "", level[PHRASE_SIZE] = "", snoop[PHRASE_SIZE] = "",
         tlb[PHRASE_SIZE] = "";
    // Newer processors give the level's number, which the older bits cannot always express.
    const char *level_name = source.level_number ? numbered_levels[source.level_number]
                                                 : ADD_WORDS(level, levels, source.level);
    unsigned outcome = source.level & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS);
    ADD_WORDS(tlb, tlb_levels, source.tlb);
    load_add(load, &(struct sample_memory_row){
                       .sample_id = sample_id,
                       .data_address = null_if_zero(sample->data_address),
                       .mapping_id = mapping ? mapping->id : 0,
                       .physical_address = null_if_zero(sample->physical_address),
                       .data_page_size = null_if_zero(sample->data_page_size),
                       .code_page_size = null_if_zero(sample->code_page_size),
                       .weight = null_if_zero(sample->weight),
                       .instruction_latency = null_if_zero(sample->instruction_latency),
                       .retire_latency = null_if_zero(sample->retire_latency),
                       .issue_latency = null_if_zero(sample->issue_latency),
                       .translation_latency = null_if_zero(sample->translation_latency),
                       .data_source = null_if_zero(has_source ? sample->data_source : 0),
                       .operation = ADD_WORDS(operation, operations, source.operation),
                       .level = level_name,
                       .is_hit = outcome ? !!(outcome & PERF_MEM_LVL_HIT) : SQL_NULL,
                       .is_remote = level_name ? source.is_remote : SQL_NULL,
                       .snoop = ADD_WORDS(snoop, snoops, source.snoop),
                       .tlb = ADD_WORDS(tlb, outcomes, source.tlb),
                       .is_locked = has_source && source.lock != PERF_MEM_LOCK_NA ? source.lock != 0
                                                                                  : SQL_NULL,
                   });
}

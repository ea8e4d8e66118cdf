// The registers of one frame of a sampled stack, and the step to those of its caller.
#pragma once

#include "perfdata/record.h"
#include "unwind/frame_rule.h"
#include "unwind/stack_ending.h"

struct unwind_frame {
    const struct architecture *arch;
    uint64_t known; // a bit for each register that has a value
    uint64_t registers[REGISTER_LIMIT];
    uint64_t vector_granule; // 0 if it was not sampled
    bool is_interrupted;     // its pc is the next instruction to run, and no return address
    bool is_from_fp;         // it was found by frame pointer
    bool may_have_gap;       // some step by frame pointer up to here may have skipped a caller

    // The copy of the stack.
    const uint8_t *dump;
    uint64_t dump_address;
    uint64_t readable; // a whole word can be read at each offset below this
    bool is_swapped;
    bool is_dump_full; // the kernel would have copied more, had there been room

    enum stack_ending ending; // why the last read or step failed
    int64_t missed_offset;    // from the dump's start, of the last read that lay outside it
};

// The innermost user frame of a sample that has user registers. `regs_mask` is sample_regs_user.
void frame_init(struct unwind_frame *frame, const struct architecture *arch,
                const struct sample *sample, uint64_t regs_mask, bool is_swapped);

// Turns the frame into its caller's. On failure it returns false, and only `ending` is valid.
bool frame_step(struct unwind_frame *frame, const struct frame_rule *rule);

// For the functions below: sets `ending` for a read outside the dump, and returns false.
bool frame_miss(struct unwind_frame *frame, uint64_t address);

static inline bool frame_fail(struct unwind_frame *frame, enum stack_ending ending)
{
    frame->ending = ending;
    return false;
}

static inline bool frame_has(const struct unwind_frame *frame, uint64_t number)
{
    return number < REGISTER_LIMIT && (frame->known >> number & 1);
}

static inline bool frame_register(struct unwind_frame *frame, uint64_t number, uint64_t *value)
{
    if (UNLIKELY(!frame_has(frame, number)))
        return frame_fail(frame, ENDING_BAD_FRAME);
    *value = frame->registers[number];
    return true;
}

static inline void frame_set(struct unwind_frame *frame, unsigned number, uint64_t value)
{
    frame->registers[number] = value;
    frame->known |= 1ULL << number;
}

// Reads a word of the stack.
static inline bool frame_read(struct unwind_frame *frame, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - frame->dump_address;
    if (UNLIKELY(offset >= frame->readable))
        return frame_miss(frame, address);
    struct cursor word = cursor_over((struct span){frame->dump + offset, 8}, frame->is_swapped);
    *value = LIKELY(frame->arch->word_size == 8) ? cursor_u64(&word) : cursor_u32(&word);
    return true;
}

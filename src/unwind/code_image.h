// One binary as unwinding sees it: its CFI and its instructions, by ELF virtual address.
// It belongs to one thread, since libdw fills its caches without locks.
#pragma once

#include "unwind/code_finder.h"
#include "unwind/frame_rule.h"

struct code_image;

// A binary for another processor than `arch` gives an image with nothing in it.
struct code_image *code_image_open(struct binary *binary, const struct architecture *arch);
// One function of JIT code, at address 0. Its calls are not decoded, since runtimes patch them.
struct code_image *code_image_open_jit(const struct mapped_code *code,
                                       const struct architecture *arch);
void code_image_close(struct code_image *image);

// From Go's pclntab, else .eh_frame, else .debug_frame, else from what the ABI says of PLT entries,
// sigreturn and the loader's entry point. The operations of the rule last as long as the image.
void code_image_rule(struct code_image *image, uint64_t address, struct frame_rule *rule);

// Decodes the instruction that ends with the byte at `address`. False if the file lacks that code.
bool code_image_call_at(const struct code_image *image, uint64_t address, struct call_site *call);

enum return_kind {
    RETURN_AFTER_CALL = 1, // also where the code is not known
    RETURN_TO_COROUTINE_START,
    RETURN_WITHOUT_CALL,
};

// Whether a call, or something else, can have left `return_address` on the stack.
enum return_kind code_image_return_kind(struct code_image *image, uint64_t return_address);

bool code_image_is_plt(const struct code_image *image, uint64_t address);

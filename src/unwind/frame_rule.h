// How to get from the registers at one code address to those of its caller: a row of CFI, reduced.
// The CFA (canonical frame address) is the stack pointer that the caller had before its call.
#pragma once

#include "unwind/architecture.h"

#include <elfutils/libdw.h>
#include <stddef.h>

enum value_kind {
    SAVED_AT_CFA,        // the word at CFA + offset
    CFA_PLUS,            // CFA + offset
    REGISTER_PLUS,       // base + offset
    SAVED_AT_EXPRESSION, // the word at the address that the operations give
    EXPRESSION,          // what they give
};

// Has no padding, so that equal rules have equal bytes.
struct value_rule {
    uint8_t target; // the caller's register that it restores
    uint8_t kind;   // enum value_kind
    uint16_t base;
    uint32_t operation_count;
    union {
        int64_t offset;
        const Dwarf_Op *operations;
    };
};

enum rule_kind {
    RULE_NORMAL,       // an ordinary frame
    RULE_SIGNAL,       // the "caller" made no call: a signal interrupted it
    RULE_ROOT,         // there is no caller
    RULE_STACK_SWITCH, // the caller's frame may be on another stack
    RULE_MISSING,      // no CFI covers the address
    RULE_DAMAGED,
};

// A register that is not listed keeps its value; the stack pointer becomes the CFA.
// Only the first `register_count` of `registers` need to exist.
struct frame_rule {
    uint16_t kind;         // enum rule_kind
    uint16_t is_all_saved; // each of `registers` is SAVED_AT_CFA
    uint32_t register_count;
    struct value_rule cfa, return_address;
    struct value_rule registers[REGISTER_LIMIT];
};

static inline size_t frame_rule_size(const struct frame_rule *rule)
{
    return offsetof(struct frame_rule, registers) + rule->register_count * sizeof *rule->registers;
}

// The rule at the first instruction of any function.
static inline void frame_rule_at_entry(const struct architecture *arch, struct frame_rule *rule)
{
    *rule = (struct frame_rule){
        .kind = RULE_NORMAL,
        .is_all_saved = true,
        .cfa = {.kind = REGISTER_PLUS, .base = arch->sp},
        .return_address = {.kind = REGISTER_PLUS, .base = arch->link},
    };
    if (arch->link == NO_REGISTER) {
        rule->cfa.offset = arch->word_size;
        rule->return_address =
            (struct value_rule){.kind = SAVED_AT_CFA, .offset = -rule->cfa.offset};
    }
}

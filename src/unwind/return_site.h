// Judges whether a word of the stack can be the return address of code that has no CFI.
#pragma once

#include "unwind/rule_cache.h"

// The instruction before a supposed return address.
enum return_site {
    SITE_UNSEEN = 1, // unknown, since no file holds that code
    SITE_PLAUSIBLE,  // a call that may lead to code without CFI
    SITE_FOREIGN,    // a call of a function with CFI, so not of the function that is being left
    SITE_NO_CALL,
};

// Also strips the PAC from `return_address`, and sets `place` to the byte before it.
enum return_site return_site_of(struct rule_cache *rules, const struct code_finder *finder,
                                uint64_t *return_address, struct unwind_place *place);

static inline bool return_site_is_possible(enum return_site site)
{
    return site == SITE_UNSEEN || site == SITE_PLAUSIBLE;
}

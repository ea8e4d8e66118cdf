#include "profile/endings.h"

#include "base/text.h"

const char *ending_reason(enum stack_ending ending)
{
    static const char *const reasons[ENDING_COUNT] = {
        [ENDING_ROOT] = "root",
        [ENDING_DUMP_TOO_SMALL] = "dump_too_small",
        [ENDING_NOT_COPIED] = "not_copied",
        [ENDING_DEPTH_LIMIT] = "depth_limit",
        [ENDING_NO_CFI] = "no_cfi",
        [ENDING_NO_MAPPING] = "no_mapping",
        [ENDING_BAD_FRAME] = "bad_frame",
        [ENDING_AS_RECORDED] = "as_recorded",
        [ENDING_NO_CALLCHAIN] = "no_callchain",
        [ENDING_NOT_TRACED] = "not_traced",
        [ENDING_STACK_SWITCH] = "stack_switch",
        [ENDING_POSSIBLE_GAP] = "possible_gap",
    };
    return reasons[ending];
}

enum stack_ending ending_from_reason(const char *reason)
{
    enum stack_ending ending = 0;
    while (ending < ENDING_COUNT && !text_equal(ending_reason(ending), reason))
        ending++;
    return ending;
}

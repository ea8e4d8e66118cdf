// How an instruction can pass control on.
#pragma once

enum branch_kind {
    BRANCH_NONE,
    BRANCH_CONDITIONAL,
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_SYSTEM_CALL,
    BRANCH_SYSTEM_RETURN,
    BRANCH_INTERRUPT_RETURN,
    BRANCH_INTERRUPT, // no instruction: it happens before one
};

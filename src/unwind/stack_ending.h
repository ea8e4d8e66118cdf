// Why nothing is known beyond a stack's outermost frame.
#pragma once

enum {
    LARGEST_DUMP = 65528 // that `perf record --call-graph dwarf` takes
};

enum stack_ending {
    ENDING_ROOT, // it is the entry of the program, thread or coroutine
    ENDING_DUMP_TOO_SMALL,
    ENDING_NOT_COPIED, // the kernel could not read the stack, or it goes on in other memory
    ENDING_DEPTH_LIMIT,
    ENDING_NO_CFI,
    ENDING_NO_MAPPING,
    ENDING_BAD_FRAME,   // damaged CFI, or a stack that makes no sense
    ENDING_AS_RECORDED, // the kernel's callchain does not say why it ends
    ENDING_NO_CALLCHAIN,
    ENDING_STACK_SWITCH,
    ENDING_POSSIBLE_GAP, // it is the root, but a step by frame pointer may have skipped a caller
    ENDING_NOT_TRACED,   // its callers were entered before a hardware trace, or in a gap
    ENDING_COUNT,
};

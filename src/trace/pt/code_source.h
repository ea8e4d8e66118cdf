// How the Intel PT decoder gets the machine code that was traced.
#pragma once

#include "base/cursor.h"

enum {
    LARGEST_CODE_REGION = 4 << 20
};

// Code as it lay in memory. The bytes stay valid and unchanged until the decoder is told to forget.
struct code_region {
    uint64_t address;
    struct span bytes;
};

struct code_source {
    void *context;
    // The code around an address. False if it is not at hand.
    bool (*find)(void *context, uint64_t address, struct code_region *region);
};

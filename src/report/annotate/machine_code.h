// Finds the machine code of the build that ran, and lists its instructions a symbol at a time. So
// the hot and the cold part of a function, and each copy of it, are listed if they have cost.
#pragma once

#include "report/annotate/annotation.h"

// The id of the build's instruction around a resolved offset, which for a caller lies at the end of
// its call. Where the code cannot be had, that is one without text, and the build says why.
uint32_t machine_code_find_instruction(const struct annotation *annotation, struct build *build,
                                       const struct lookup *lookup);

void machine_code_close(struct machine_code *code); // takes NULL too

// Shows the unwinder the code of one process.
#pragma once

#include "import/stacks/code_map.h"
#include "unwind/code_finder.h"

struct user_code {
    struct code_map *map;
    struct process *process;
};

// Valid as long as `code`. Its numbers are location ids.
struct code_finder user_code_finder(struct user_code *code);

// `location` must lie in a dso.
struct mapped_code user_code_at(struct locations *locations, const struct location *location);

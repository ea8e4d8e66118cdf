// Finds the function with the most self cost. Zero-initialised is empty.
#pragma once

#include "report/selection/scope.h"

struct hottest {
    struct interner keys; // a function's name, a NUL, and its binary's name
    VECTOR(uint64_t) periods;
};

// Adds a profile's functions: those of the binary named `dso`, unless that is NULL.
void hottest_add(struct hottest *hottest, const struct scoped_profile *scoped, const char *dso);
// Gives two names for the caller to free, and leaves them alone if no function has self cost.
void hottest_choose(const struct hottest *hottest, char **function, char **dso);
void hottest_deinit(struct hottest *hottest);

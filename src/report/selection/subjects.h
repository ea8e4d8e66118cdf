// Finds the functions and binaries that a user names with --function and --dso.
#pragma once

#include "report/selection/scope.h"

// Whether a user who asks for `wanted` means the function `name`. Template arguments, and whatever
// tells functions of one name apart, may be left out: std::sort means std::sort<int*>, and parse
// means "parse (a.c)". Folded code, "a | b", answers to each of its names.
bool function_name_matches(const char *wanted, const char *name);

// Adds the names of the selected profiles' functions that match. Fails if there is none, and then
// offers similar names.
MUST_CHECK struct error *subjects_find_functions(const struct scope *scope, const char *wanted,
                                                 struct interner *names);

// The same failure, for a binary's name.
MUST_CHECK struct error *subjects_check_dso(const struct scope *scope, const char *wanted);

// Finds the passwords and tokens in a command line, by the names and options that they follow.
#pragma once

#include <stddef.h>

// Both give the command with *** for each secret, as text that the caller frees.

// Each of the arguments ends with a NUL. They are joined by spaces.
char *secrets_mask_arguments(const char *arguments, size_t size);
// For a command that is joined already, where a secret without quotes seems to end at a space.
// NULL stays NULL.
char *secrets_mask(const char *command);

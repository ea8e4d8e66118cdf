// The names, options and prefixes by which secrets.c knows a secret.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether a variable, option, header or key of this name holds a secret.
bool is_secret_name(const char *name, size_t length, bool is_in_query);

// Whether a word has the shape of a well-known service's token.
bool is_secret_word(const char *word, size_t length);

// A short option that takes a secret only in some programs.
struct secret_option {
    const char *programs, *option;
    bool is_attached; // with a space after it, the option takes no value
    char user_end;    // if it is set, the value starts with a user's name that ends with this
};

// NULL if the program has none.
const struct secret_option *secret_option_of(const char *program, size_t length);

// Whether `list`, which has a space on both sides of each word, holds this one in any case.
bool word_is_in(const char *list, const char *word, size_t length);

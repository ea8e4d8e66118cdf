// Errors are objects: a function that can fail returns NULL, or an error that its caller owns.
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    char *message;     // says where, then why: "perf.data: not a perf recording"
    bool is_transient; // trying again may succeed, as after a lost connection
};

MUST_CHECK PRINTF_LIKE(1)
    __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...);

// The formatted text, then ": " and what errno means.
MUST_CHECK PRINTF_LIKE(1)
    __attribute__((returns_nonnull)) struct error *error_from_errno(const char *format, ...);

// Puts the formatted text and ": " before the message. NULL stays NULL.
MUST_CHECK PRINTF_LIKE(2) struct error *error_wrap(struct error *error, const char *format, ...);

// The first that is set; frees the other. For clean-up steps that can fail too.
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

void error_free(struct error *error);

// Whether work that failed with `error` should be done again, in which case it frees the error.
// `retries` starts at 0. Any waiting between the attempts is up to the work.
bool error_should_retry(struct error *error, int *retries);

// The call must be safe to repeat, even if it took effect and only its answer was lost.
#define RETRY(call)                                                                                \
    ({                                                                                             \
        struct error *retry_error;                                                                 \
        for (int retries = 0; error_should_retry(retry_error = (call), &retries);)                 \
            ;                                                                                      \
        retry_error;                                                                               \
    })

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)

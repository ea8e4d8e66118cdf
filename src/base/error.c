#include "base/error.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_RETRIES = 5
};

static struct error *error_with_cause(const char *cause, const char *format, va_list arguments)
{
    struct buffer message = {0};
    buffer_vprintf(&message, format, arguments);
    if (cause)
        buffer_printf(&message, ": %s", cause);
    struct error *error = xmalloc(sizeof *error);
    *error = (struct error){.message = buffer_take(&message)};
    return error;
}

struct error *error_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_from_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(cause, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    struct error *wrapped = error_with_cause(error->message, format, arguments);
    va_end(arguments);
    wrapped->is_transient = error->is_transient;
    error_free(error);
    return wrapped;
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_free(second);
    return first;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

bool error_should_retry(struct error *error, int *retries)
{
    if (!error || !error->is_transient || ++*retries > MAX_RETRIES)
        return false;
    error_free(error);
    return true;
}

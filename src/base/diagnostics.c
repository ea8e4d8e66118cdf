#include "base/diagnostics.h"

#include "base/buffer.h"

static struct diagnostic *find(const struct diagnostics *diagnostics, const char *kind)
{
    vector_each (diagnostic, &diagnostics->all)
        if (strcmp(diagnostic->kind, kind) == 0)
            return diagnostic;
    return NULL;
}

void diagnostics_add(struct diagnostics *diagnostics, enum severity severity, const char *kind,
                     uint64_t count, const char *detail_format, ...)
{
    struct diagnostic *known = find(diagnostics, kind);
    if (known)
        known->count += count;
    if (known || !count)
        return;
    struct buffer detail = {0};
    va_list arguments;
    va_start(arguments, detail_format);
    buffer_vprintf(&detail, detail_format, arguments);
    va_end(arguments);
    vector_push(&diagnostics->all,
                (struct diagnostic){kind, severity, count, buffer_take(&detail)});
}

bool diagnostics_have(const struct diagnostics *diagnostics, const char *kind)
{
    return find(diagnostics, kind) != NULL;
}

void diagnostics_remove(struct diagnostics *diagnostics, const char *kind)
{
    struct diagnostic *known = find(diagnostics, kind);
    if (!known)
        return;
    free(known->detail);
    size_t after = --diagnostics->all.count - (size_t)(known - diagnostics->all.items);
    memmove(known, known + 1, after * sizeof *known);
}

void diagnostics_deinit(struct diagnostics *diagnostics)
{
    vector_each (diagnostic, &diagnostics->all)
        free(diagnostic->detail);
    vector_deinit(&diagnostics->all);
}

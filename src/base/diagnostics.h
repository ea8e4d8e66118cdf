// Counts each kind of loss, filter or doubt in one profile. Zero-initialised is empty.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum severity {
    SEVERITY_NOTE,    // only stored
    SEVERITY_WARNING, // also shown in the closing summary
};

struct diagnostic {
    const char *kind; // a lasting string in snake case, which docs/troubleshooting.md lists
    enum severity severity;
    uint64_t count;
    char *detail; // reads well after the count: "samples were lost: raise --mmap-pages"
};

struct diagnostics {
    VECTOR(struct diagnostic) all;
};

// A count of 0 adds nothing. A kind that is there already keeps its detail, and its count grows.
PRINTF_LIKE(5)
void diagnostics_add(struct diagnostics *diagnostics, enum severity severity, const char *kind,
                     uint64_t count, const char *detail_format, ...);
bool diagnostics_have(const struct diagnostics *diagnostics, const char *kind);
void diagnostics_remove(struct diagnostics *diagnostics, const char *kind);
void diagnostics_deinit(struct diagnostics *diagnostics);

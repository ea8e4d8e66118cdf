// Gives a fuzzer's bytes to the reader as a file.
#pragma once

#include "perfdata/recording.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

// NULL if the bytes are refused.
static inline struct recording *open_bytes(const void *bytes, size_t size)
{
    int descriptor = memfd_create("recording", 0);
    REQUIRE(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct recording *recording;
    error_free(recording_open(&(struct recording_source){.path = path, .name = path}, &recording));
    close(descriptor);
    return recording;
}

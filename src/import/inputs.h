// The files that an import's INPUTs stand for.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <sys/types.h>

struct input {
    char *path;
    struct error *error; // for a folder that cannot be read or holds no recording
};

// Zero-initialised is empty.
struct inputs {
    VECTOR(struct input) all;
};

// A folder stands for the recordings in it, by name, unless it is itself a recording. Returns how
// many other entries it has.
size_t inputs_add(struct inputs *inputs, const char *path);

// Permissions for a new database that let nobody read it who cannot read every input.
mode_t inputs_permissions(const struct inputs *inputs);
bool inputs_have_pipe(const struct inputs *inputs);
bool inputs_have_file(const struct inputs *inputs, const char *path);
void inputs_deinit(struct inputs *inputs);

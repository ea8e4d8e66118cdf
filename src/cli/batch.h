// Imports a list of inputs on several threads. They are stored and reported in their order, and
// one that fails does not stop the others.
#pragma once

#include "cli/command.h"
#include "cli/inputs.h"
#include "import/import.h"

enum exit_status batch_run(const struct import_options *options, const struct inputs *inputs,
                           size_t job_count);

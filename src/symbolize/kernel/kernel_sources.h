// The sources of names for code that runs in the kernel.
#pragma once

#include "symbolize/source.h"

extern const struct source_type kernel_source_type, module_source_type, bpf_source_type;

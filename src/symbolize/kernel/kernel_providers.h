// The providers of names for code that runs in the kernel.
#pragma once

#include "symbolize/provider.h"

extern const struct provider_type kernel_provider_type, module_provider_type, bpf_provider_type;

#include "symbolize/jit/jit_providers.h"
#include "symbolize/kernel/kernel_providers.h"
#include "symbolize/provider.h"

static const struct provider_type *const provider_types[DSO_KIND_COUNT] = {
    [DSO_FILE] = &elf_provider_type,          [DSO_VDSO] = &elf_provider_type,
    [DSO_KERNEL] = &kernel_provider_type,     [DSO_MODULE] = &module_provider_type,
    [DSO_BPF] = &bpf_provider_type,           [DSO_KSYMBOL] = &bpf_provider_type,
    [DSO_PERF_MAP] = &perf_map_provider_type, [DSO_JITDUMP] = &jit_dump_provider_type,
};

const struct provider_type *provider_type_of(const struct dso_identity *identity)
{
    enum dso_kind kind = identity->kind;
    if (kind == DSO_FILE && dso_is_injected_code(identity->path))
        return &injected_provider_type;
    return kind < DSO_KIND_COUNT ? provider_types[kind] : NULL;
}

#include "symbolize/jit/jit_sources.h"
#include "symbolize/kernel/kernel_sources.h"
#include "symbolize/source.h"

static const struct source_type *const source_types[DSO_KIND_COUNT] = {
    [DSO_FILE] = &elf_source_type,         [DSO_VDSO] = &elf_source_type,
    [DSO_KERNEL] = &kernel_source_type,    [DSO_MODULE] = &module_source_type,
    [DSO_BPF] = &bpf_source_type,          [DSO_PERF_MAP] = &perf_map_source_type,
    [DSO_JITDUMP] = &jit_dump_source_type,
};

const struct source_type *source_type_of(enum dso_kind kind)
{
    return kind < DSO_KIND_COUNT ? source_types[kind] : NULL;
}

// Takes the input for simpleperf's list of files, in both of its forms.
#include "symbolize/provider.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void examine(struct span files, bool is_protobuf)
{
    const struct provider_type *type = &simpleperf_provider_type;
    struct dso_origin origin = {.simpleperf_files = files, .is_protobuf = is_protobuf};
    struct dso_identity identity = {.path = "/lib.so"};
    void *provider = type->open(&(struct dso_query){.origin = &origin, .identity = &identity});
    SCOPED(workspace_deinit) struct workspace workspace = {0};
    for (uint64_t offset = 0; offset < 0x100; offset += 0x10) {
        workspace.frames.count = 0;
        type->resolve(provider, &workspace, offset);
        if (workspace.frames.count && !simpleperf_lists(&origin, &identity))
            abort();
    }
    type->close(provider);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    examine((struct span){data, size}, false);
    examine((struct span){data, size}, true);
    return 0;
}

// A KSYMBOL record names its range itself: a BPF program, a trampoline or a probe's page.
#include "base/text.h"
#include "symbolize/kernel/kernel_providers.h"

enum {
    TAG_LENGTH = 16
};

static const char program_prefix[] = "bpf_prog_";

struct bpf_provider {
    const char *symbol;
    char *name;
};

// In bpf_prog_TAG_NAME the tag is a hash of the instructions, so it differs between builds. A
// program without a name keeps it.
static char *name_without_tag(const char *symbol)
{
    if (!text_starts_with(symbol, program_prefix))
        return xstrdup(symbol);
    const char *tag = symbol + strlen(program_prefix);
    if (strspn(tag, "0123456789abcdef") != TAG_LENGTH || tag[TAG_LENGTH] != '_')
        return xstrdup(symbol);
    return xasprintf("%s%s", program_prefix, tag + TAG_LENGTH + 1);
}

static void *open_provider(const struct dso_query *query)
{
    struct bpf_provider *provider = xmalloc(sizeof *provider);
    *provider =
        (struct bpf_provider){query->identity->path, name_without_tag(query->identity->path)};
    return provider;
}

static void resolve(void *opaque, struct workspace *workspace, uint64_t file_offset)
{
    (void)file_offset;
    const struct bpf_provider *provider = opaque;
    if (*provider->symbol)
        vector_push(&workspace->frames, (struct source_frame){.name = provider->name,
                                                              .linkage_name = provider->symbol});
}

static struct symbol_report report(void *opaque)
{
    (void)opaque;
    return (struct symbol_report){.source = "recording"};
}

static void close_provider(void *opaque)
{
    struct bpf_provider *provider = opaque;
    free(provider->name);
    free(provider);
}

const struct provider_type bpf_provider_type = {
    .open = open_provider, .resolve = resolve, .report = report, .close = close_provider};

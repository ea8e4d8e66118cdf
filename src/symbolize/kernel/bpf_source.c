// A KSYMBOL record names its range itself: a BPF program, a trampoline or a probe's page.
#include "base/text.h"
#include "symbolize/kernel/kernel_sources.h"

enum {
    TAG_LENGTH = 16
};

static const char program_prefix[] = "bpf_prog_";

struct bpf_source {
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

static void *open_source(const struct dso_query *query)
{
    struct bpf_source *source = xmalloc(sizeof *source);
    *source = (struct bpf_source){query->identity->path, name_without_tag(query->identity->path)};
    return source;
}

static void resolve(void *opaque, struct lane *lane, uint64_t file_offset)
{
    (void)file_offset;
    const struct bpf_source *source = opaque;
    if (*source->symbol)
        vector_push(&lane->frames,
                    (struct source_frame){.name = source->name, .linkage_name = source->symbol});
}

static struct symbol_report report(void *opaque)
{
    (void)opaque;
    return (struct symbol_report){.source = "recording"};
}

static void close_source(void *opaque)
{
    struct bpf_source *source = opaque;
    free(source->name);
    free(source);
}

const struct source_type bpf_source_type = {
    .open = open_source, .resolve = resolve, .report = report, .close = close_source};

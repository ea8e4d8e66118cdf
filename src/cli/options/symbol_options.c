#include "cli/options/symbol_options.h"

#include "base/text.h"
#include "search/debuginfod.h"

#include <sched.h>
#include <sys/stat.h>

enum {
    DEFAULT_CACHE_MIB = 1024,
    DEFAULT_DISK_CACHE_MIB = 2048,
    MAX_THREADS = 256,
};

const struct option_spec symbol_option_specs[] = {
    {"debug-dir", 0, "DIR", "search DIR for binaries and debug files by build id (repeatable)"},
    {"symfs", 0, "DIR", "look for recorded paths below DIR"},
    {"buildid-dir", 0, "DIR", "perf's build-id cache (default: ~/.debug)"},
    {"kallsyms", 0, "FILE", "the recorded kernel's symbol table"},
    {"vmlinux", 'k', "FILE", "the recorded kernel's image, for lines and inlined functions"},
    {"threads", 0, "N", "threads that resolve symbols (default: one a processor)"},
    {"symbol-cache", 0, "MIB", "debug info kept between the files of a batch (default: 1024)"},
    {"disk-cache", 0, "MIB", "debug info kept on disk between runs; 0 for none (default: 2048)"},
    {0},
};

// A mistyped path would otherwise pass for a place without symbols.
static struct error *check_paths(const struct arguments *arguments, const char *name,
                                 bool is_folder)
{
    const char *path;
    for (size_t position = 0; (path = arguments_next(arguments, name, &position));) {
        struct stat status;
        if (stat(path, &status) != 0)
            return error_from_errno("--%s %s", name, path);
        if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
            return error_new("--%s %s: not a %s", name, path,
                             is_folder ? "folder" : "regular file");
    }
    return NULL;
}

static struct error *read_disk_cache_mib(const struct arguments *arguments, int64_t *mib)
{
    const char *text = getenv("PERF2DB_DISK_CACHE");
    if (arguments_has(arguments, "disk-cache") || !text || !*text)
        return arguments_integer(arguments, "disk-cache", 0, INT32_MAX, mib);
    if (text_to_integer(text, 0, INT32_MAX, mib))
        return NULL;
    return error_new("PERF2DB_DISK_CACHE takes a whole number of MiB, or 0 for no cache, not '%s'",
                     text);
}

struct error *symbol_options_init(struct symbolizer_options *options,
                                  const struct arguments *arguments)
{
    *options = (struct symbolizer_options){0};
    for (const struct option_spec *spec = symbol_option_specs; spec->name; spec++) {
        bool is_folder = strcmp(spec->value_name, "DIR") == 0;
        if (is_folder || strcmp(spec->value_name, "FILE") == 0)
            TRY(check_paths(arguments, spec->name, is_folder));
    }
    debuginfod_limit_waiting();
    cpu_set_t processors;
    int64_t threads =
        sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
    int64_t cache_mib = DEFAULT_CACHE_MIB, disk_cache_mib = DEFAULT_DISK_CACHE_MIB;
    TRY(arguments_integer(arguments, "threads", 1, MAX_THREADS, &threads));
    TRY(arguments_integer(arguments, "symbol-cache", 0, INT32_MAX, &cache_mib));
    TRY(read_disk_cache_mib(arguments, &disk_cache_mib));

    VECTOR(const char *) debug_dirs = {0};
    const char *folder;
    for (size_t position = 0; (folder = arguments_next(arguments, "debug-dir", &position));)
        vector_push(&debug_dirs, folder);
    *options = (struct symbolizer_options){
        .search = {.symfs = arguments_value(arguments, "symfs"),
                   .kallsyms = arguments_value(arguments, "kallsyms"),
                   .vmlinux = arguments_value(arguments, "vmlinux"),
                   .buildid_dir = arguments_value(arguments, "buildid-dir"),
                   .debug_dirs = debug_dirs.items,
                   .debug_dir_count = debug_dirs.count,
                   .disk_cache_size = (uint64_t)disk_cache_mib << 20},
        .no_inline = arguments_has(arguments, "no-inline"),
        .thread_count = (unsigned)threads,
        .memory_budget = (size_t)cache_mib << 20,
    };
    return NULL;
}

void symbol_options_deinit(struct symbolizer_options *options)
{
    free((void *)options->search.debug_dirs);
}

#include "elf/debug_image.h"
#include "search/binary_files.h"
#include "search/debug_search.h"
#include "search/placement.h"
#include "search/runtime_search.h"

#include <pthread.h>

struct binary {
    const struct dso_query *query;
    struct found_file runtime;
    struct elf_segment placed; // where a debug file alone puts the code
    char *problem;
    const char *remedy;

    pthread_mutex_t lock; // for the rest, which is made on first use
    bool has_sought_debug_file, has_sought_frames;
    struct found_file debug;
    struct debug_image frames;
};

static struct binary *binary_new(const struct dso_query *query)
{
    struct binary *binary = xcalloc(1, sizeof *binary);
    binary->query = query;
    pthread_mutex_init(&binary->lock, NULL);
    return binary;
}

// Takes over `refusal`, which may be NULL.
static void explain_absence(struct binary *binary, char *refusal)
{
    const struct dso_query *query = binary->query;
    const char *cause = refusal ? refusal : "the file was not found";
    if (binary->debug.file)
        cause = "only its debug file was found, and the recorded mapping does not tell where the "
                "code lies in it";
    const char *download = finder_download_problem(query->finder);
    binary->problem = download ? xasprintf("%s; %s", cause, download) : xstrdup(cause);
    free(refusal);
    if (query->identity->build_id.size)
        binary->remedy = "put the binary that ran in a folder and give --debug-dir DIR; "
                         "`perf archive` on the recorded machine collects it";
    else if (query->identity->kind == DSO_VDSO)
        binary->remedy = "convert on the recorded machine, or record with --buildid-mmap";
    else
        binary->remedy = "give --symfs DIR with the recorded files below DIR (--symfs / vouches "
                         "for this machine's), or record with --buildid-mmap";
}

struct binary *binary_open(const struct dso_query *query)
{
    struct binary *binary = binary_new(query);
    struct runtime_search search = find_runtime_file(query);
    binary->runtime = search.found;
    if (!binary->runtime.file)
        binary->runtime = finder_download(query->finder, &query->identity->build_id, NEED_CODE);
    if (binary->runtime.file ||
        (binary_debug_file(binary).file &&
         place_by_mapping(binary->debug.file, query->identity, &binary->placed)))
        free(search.refusal);
    else
        explain_absence(binary, search.refusal);
    return binary;
}

struct binary *binary_open_named(const struct dso_query *query)
{
    struct binary *binary = binary_new(query);
    struct found_file named = {.source = "named file"};
    struct error *error = elf_file_open(&named.file, query->identity->path);
    if (error) {
        binary->problem = xstrdup(error->message);
        error_free(error);
    } else if (named.file->is_cut_short) {
        binary->problem = xasprintf("%s is damaged or cut short", named.file->path);
    }
    binary->has_sought_debug_file = error || !elf_file_has_code(named.file);
    *(binary->has_sought_debug_file ? &binary->debug : &binary->runtime) = named;
    return binary;
}

void binary_close(struct binary *binary)
{
    debug_image_deinit(&binary->frames);
    elf_file_close(binary->runtime.file);
    elf_file_close(binary->debug.file);
    pthread_mutex_destroy(&binary->lock);
    free(binary->problem);
    free(binary);
}

const char *binary_problem(const struct binary *binary)
{
    return binary->problem;
}

const char *binary_remedy(const struct binary *binary)
{
    return binary->remedy;
}

struct found_file binary_runtime_file(const struct binary *binary)
{
    return binary->runtime;
}

struct found_file binary_debug_file(struct binary *binary)
{
    const struct elf_file *runtime = binary->runtime.file;
    pthread_mutex_lock(&binary->lock);
    if (!binary->has_sought_debug_file && !(runtime && elf_file_has_dwarf(runtime)))
        binary->debug = find_debug_file(binary->query, runtime);
    binary->has_sought_debug_file = true;
    pthread_mutex_unlock(&binary->lock);
    return binary->debug;
}

bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    if (binary->runtime.file)
        return address_of_offset(binary->runtime.file, file_offset, address);
    return !binary->problem && segment_address(&binary->placed, file_offset, address);
}

struct span binary_runtime_image(const struct binary *binary)
{
    return binary->runtime.file ? binary->runtime.file->image : (struct span){0};
}

static bool has_debug_frame(const struct elf_file *file)
{
    return file && elf_file_debug_section(file, "frame");
}

struct span binary_debug_frame_image(struct binary *binary)
{
    const struct elf_file *file = binary->runtime.file;
    if (!has_debug_frame(file))
        file = binary_debug_file(binary).file;
    pthread_mutex_lock(&binary->lock);
    if (!binary->has_sought_frames && has_debug_frame(file)) {
        debug_image_plan(&binary->frames, file, FOR_UNWINDING, true);
        debug_image_fill(&binary->frames, DEBUG_FRAME);
        if (binary->frames.parts[DEBUG_FRAME].problem)
            debug_image_deinit(&binary->frames);
    }
    binary->has_sought_frames = true;
    pthread_mutex_unlock(&binary->lock);
    return binary->frames.image;
}

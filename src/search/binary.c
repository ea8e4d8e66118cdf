#include "base/text.h"
#include "elf/debug_image.h"
#include "search/binary_files.h"
#include "search/debug_search.h"
#include "search/placement.h"
#include "search/runtime_search.h"

#include <pthread.h>

struct binary {
    const struct dso_query *query;
    struct found_file runtime;
    uint64_t image_offset;     // the recorded file offset of its first byte
    struct elf_segment placed; // the code, if the files at hand do not have the recorded offsets
    char *problem;
    const char *remedy;
    atomic_bool has_sound_eh_frame;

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

static const char *remedy_for_absence(const struct binary *binary, enum refusal_kind refusal)
{
    const struct dso_identity *identity = binary->query->identity;
    if (refusal == REFUSED_BY_PERMISSIONS)
        return "run `perf2db symbolize` as a user who may read it";
    if (identity->build_id.size)
        return "run `perf2db symbolize` with --debug-dir DIR, a folder with the binary that ran; "
               "`perf archive` on the recorded machine collects it";
    if (identity->kind == DSO_VDSO)
        return "run `perf2db symbolize` on the recorded machine, or record with --buildid-mmap";
    if (text_starts_with(identity->path, "/memfd:"))
        return "import while the process runs, or record with --buildid-mmap and give --debug-dir "
               "DIR, a folder with the file that was loaded into memory";
    if (text_ends_with(identity->path, ".dll"))
        return "if it is .NET's, record with DOTNET_PerfMapEnabled=2 and -k mono: the jitdump then "
               "names its methods";
    if (refusal == REFUSED_AS_UNPROVEN)
        return "if that is the file that ran, run `perf2db symbolize` with --symfs /; or else with "
               "--symfs DIR, a folder with the files that ran at their paths";
    return "run `perf2db symbolize` with --symfs DIR, a folder with the files that ran at their "
           "paths, or record with --buildid-mmap";
}

static void explain_absence(struct binary *binary, const struct runtime_search *search)
{
    const struct dso_query *query = binary->query;
    const char *cause = search->refusal ? search->refusal : "the file was not found";
    if (!search->refusal && query->identity->replaced_at_ns)
        cause = "the file was replaced after it had been mapped";
    if (binary->debug.file && !(search->refusal && elf_file_has_code(binary->debug.file)))
        cause = "only its debug file was found, and the recorded mapping does not tell where the "
                "code lies in it";
    const char *download =
        query->identity->build_id.size ? finder_download_problem(query->finder) : NULL;
    binary->problem = download ? xasprintf("%s; %s", cause, download) : xstrdup(cause);
    binary->remedy = remedy_for_absence(binary, search->refusal_kind);
}

struct binary *binary_open(const struct dso_query *query)
{
    struct binary *binary = binary_new(query);
    struct runtime_search search = find_runtime_file(query);
    binary->runtime = search.found;
    binary->image_offset = search.image_offset;
    if (!binary->runtime.file)
        binary->runtime = finder_download(query->finder, &query->identity->build_id, NEED_CODE);
    struct elf_segment placed;
    if (binary->runtime.file) {
        if (!search.image_offset &&
            place_moved_code(binary->runtime.file, query->identity, &placed))
            binary->placed = placed;
    } else if (binary_debug_file(binary).file &&
               place_by_mapping(binary->debug.file, query->identity, &placed)) {
        binary->placed = placed;
    } else {
        explain_absence(binary, &search);
    }
    free(search.refusal);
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

atomic_bool *binary_has_sound_eh_frame(struct binary *binary)
{
    return &binary->has_sound_eh_frame;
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
    if (binary->runtime.file && !binary->placed.file_size)
        return address_of_offset(binary->runtime.file, file_offset - binary->image_offset, address);
    return segment_address(&binary->placed, file_offset, address);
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

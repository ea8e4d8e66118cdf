// Finds the recorded core kernel's image or symbol table, and undoes KASLR: offsets count from the
// reference symbol, wherever the file at hand has it.
#include "elf/symbol_table.h"
#include "search/host.h"
#include "symbolize/kernel/kernel_providers.h"
#include "symbolize/kernel/kernel_symbols.h"
#include "symbolize/kernel/running_kernel.h"

static const char any_source_remedy[] =
    "run `perf2db symbolize` with --vmlinux or --kallsyms, or with the recording's `perf archive` "
    "unpacked into ~/.debug";
static const char hidden_reference_remedy[] =
    "record as root or with kernel.kptr_restrict=0, or run `perf2db symbolize` with --kallsyms and "
    "a table of that boot";

// What shows that a table is the recorded kernel's.
enum table_proof {
    BY_USER,     // only the user's word, or perf's that it copied it while recording
    BY_BUILD_ID, // the same build, perhaps of another boot
    BY_BOOT,     // it is from the kernel that runs, and so is the recording
    BY_EXTENT,   // a rescued recording names no host, but has the kernel's exact place and size
};

struct kernel_search {
    struct kernel_symbols *symbols;
    const struct dso_query *query;
    const char *reference_symbol;
    uint64_t reference_address; // at run time; 0 if perf could not read it
    struct build_id build_id;   // as recorded, or else the running kernel's if that is the one
};

enum size_verdict {
    SIZE_TELLS_NOTHING,
    SIZE_FITS,
    SIZE_DIFFERS,
};

// In `file`, or in the table if that is NULL. 0 if there is no such symbol.
static uint64_t address_of(const struct kernel_search *search, const struct elf_file *file,
                           const char *name)
{
    uint64_t address;
    if (!file)
        return kallsyms_address_of(&search->symbols->table, name);
    return elf_symbol_address(file, name, &address) ? address : 0;
}

// perf ends the kernel's map at _etext or _edata. Older releases end it at a page, or take all
// memory.
static enum size_verdict judge_size(const struct kernel_search *search, const struct elf_file *file,
                                    uint64_t base)
{
    const uint64_t page_size = 4096, largest_kernel = 256 << 20;
    uint64_t size = search->query->identity->map_size, end = search->reference_address + size;
    if (!search->reference_address || !size || size >= largest_kernel || (end + 1) % page_size <= 1)
        return SIZE_TELLS_NOTHING;
    uint64_t text_end = address_of(search, file, "_etext");
    if (!text_end)
        return SIZE_TELLS_NOTHING;
    return base + size == text_end || base + size == address_of(search, file, "_edata")
               ? SIZE_FITS
               : SIZE_DIFFERS;
}

static struct error *check_table(const struct kernel_search *search, enum table_proof proof,
                                 uint64_t base)
{
    const char *path = search->symbols->table_path;
    if (!base && search->reference_address)
        return error_new("%s has no symbol %s", path, search->reference_symbol);
    if (proof == BY_USER && judge_size(search, NULL, base) == SIZE_DIFFERS)
        return error_new("%s is from another kernel: its code has another size", path);
    if (proof == BY_BOOT && search->reference_address && base != search->reference_address)
        return error_new("%s is from another boot, and the recording has no kernel build id", path);
    if (proof == BY_EXTENT &&
        (base != search->reference_address || judge_size(search, NULL, base) != SIZE_FITS))
        return error_new("the recording names neither its host nor its kernel's build id");
    return NULL;
}

// Whether the image's banner names another release than the recording.
static bool is_other_release(const struct elf_file *file, const char *release)
{
    static const char banner[] = "Linux version ";
    const struct elf_section *data = elf_file_section(file, ".rodata");
    if (!release || !data || !data->content.size ||
        !memmem(data->content.bytes, data->content.size, banner, strlen(banner)))
        return false;
    char *wanted = xasprintf("%s%s ", banner, release);
    bool is_found = memmem(data->content.bytes, data->content.size, wanted, strlen(wanted));
    free(wanted);
    return !is_found;
}

static struct error *check_image(const struct kernel_search *search, const struct elf_file *file,
                                 uint64_t base)
{
    if (!base)
        return error_new("%s has no symbol %s", file->path, search->reference_symbol);
    if (!search->build_id.size && (is_other_release(file, search->query->origin->kernel_release) ||
                                   judge_size(search, file, base) == SIZE_DIFFERS))
        return error_new("%s is another kernel: its release or size is not the recorded one",
                         file->path);
    return NULL;
}

// A NULL path means /proc/kallsyms.
static bool try_table(const struct kernel_search *search, const char *path, const char *source,
                      enum table_proof proof)
{
    struct kernel_symbols *symbols = search->symbols;
    if (!kernel_symbols_read_table(symbols, path))
        return false;
    uint64_t base = kallsyms_address_of(&symbols->table, search->reference_symbol);
    struct error *error = check_table(search, proof, base);
    if (error) {
        kernel_symbols_refuse(symbols, error, any_source_remedy);
        return false;
    }
    symbols->base = search->reference_address ? base : 0;
    symbols->source = source;
    return true;
}

// Takes over `path`; NULL is no candidate.
static bool try_table_file(const struct kernel_search *search, char *path, const char *source,
                           enum table_proof proof)
{
    bool is_accepted = path && try_table(search, path, source, proof);
    free(path);
    return is_accepted;
}

static bool try_running_kernel(const struct kernel_search *search, enum table_proof proof)
{
    struct build_id running = running_kernel_build_id(NULL);
    bool is_other_build = search->build_id.size && !build_id_matches(&search->build_id, &running);
    if (is_other_build || (proof == BY_BOOT && !origin_is_this_boot(search->query->origin)))
        return false;
    return try_table(search, NULL, "running kernel", proof);
}

static bool find_table(struct kernel_search *search)
{
    const struct dso_query *query = search->query;
    const char *kcore_dir = query->origin->kcore_dir;
    if (query->search->kallsyms && try_table(search, query->search->kallsyms, "kallsyms", BY_USER))
        return true;
    if (kcore_dir &&
        try_table_file(search, xasprintf("%s/kallsyms", kcore_dir), "kcore_dir", BY_USER))
        return true;

    // A refused --kallsyms is reported even if another table fits. Later refusals are not.
    struct kernel_symbols *symbols = search->symbols;
    const char *problem = symbols->problem, *remedy = symbols->remedy;
    enum table_proof proof =
        search->build_id.size && search->reference_address ? BY_BUILD_ID : BY_BOOT;
    if (!search->build_id.size && search->reference_address &&
        !origin_is_this_machine(query->origin) && !origin_is_another_machine(query->origin))
        proof = BY_EXTENT;
    struct build_id id = search->build_id;
    if (!id.size && (proof == BY_EXTENT || origin_is_this_boot(query->origin)))
        id = running_kernel_build_id(NULL);
    // The cached copy is much faster to read, but only the reference address shows its boot.
    char *cached = id.size && search->reference_address
                       ? build_id_cache_entry(query->search, &id, "kallsyms")
                       : NULL;
    if (!try_table_file(search, cached, "build-id cache", proof) &&
        !try_running_kernel(search, proof))
        return false;
    search->build_id = id;
    symbols->problem = problem;
    symbols->remedy = remedy;
    return true;
}

// Takes over the file, which may be NULL.
static bool try_image(const struct kernel_search *search, struct elf_file *file, const char *source)
{
    struct kernel_symbols *symbols = search->symbols;
    if (!file)
        return false;
    uint64_t linked_reference = address_of(search, file, search->reference_symbol);
    struct error *error = check_image(search, file, linked_reference);
    if (error) {
        kernel_symbols_refuse(
            symbols, error,
            "run `perf2db symbolize` with --vmlinux and the recorded kernel's unstripped image");
        elf_file_close(file);
        return false;
    }
    // Without the reference address, offsets are run-time addresses, and a table gives the slide.
    symbols->base = linked_reference;
    if (!search->reference_address)
        symbols->base -= kallsyms_address_of(&symbols->table, search->reference_symbol);
    *(elf_file_has_code(file) ? &symbols->runtime : &symbols->debug) = file;
    symbols->source = source;
    kernel_symbols_drop_table(symbols);
    return true;
}

// The places where distributions and `make install` leave an image, by release.
static struct elf_file *find_installed_image(const struct kernel_search *search)
{
    static const char *const places[][2] = {{"/usr/lib/debug/boot/vmlinux-", ""},
                                            {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                                            {"/lib/modules/", "/build/vmlinux"},
                                            {"/boot/vmlinux-", ""}};
    const char *release = search->query->origin->kernel_release;
    struct elf_file *file = NULL;
    for (size_t i = 0; release && !file && i < COUNT_OF(places); i++) {
        char *path = xasprintf("%s%s%s", places[i][0], release, places[i][1]);
        char *moved = symfs_path(search->query->search, path);
        file = kernel_symbols_open_elf(search->symbols, moved ? moved : path, &search->build_id);
        free(moved);
        free(path);
    }
    return file;
}

static bool find_image(const struct kernel_search *search, enum file_need need)
{
    if (!search->build_id.size)
        return false;
    struct found_file found = finder_find_local(search->query->finder, &search->build_id, need);
    return try_image(search, found.file, found.source);
}

static bool download_image(const struct kernel_search *search)
{
    if (!search->build_id.size)
        return false;
    struct found_file found = finder_download(search->query->finder, &search->build_id, NEED_DWARF);
    return try_image(search, found.file, found.source);
}

static bool try_named_image(const struct kernel_search *search)
{
    const char *path = search->query->search->vmlinux;
    return try_image(search, kernel_symbols_open_elf(search->symbols, path, &search->build_id),
                     "vmlinux");
}

static void find_symbols(struct kernel_search *search)
{
    struct kernel_symbols *symbols = search->symbols;
    // A table comes first where it must supply the slide, or prove which kernel this is.
    bool is_table_tried = !search->reference_address || !search->build_id.size;
    bool has_table = is_table_tried && find_table(search);
    if (!search->reference_address &&
        !(has_table && kallsyms_address_of(&symbols->table, search->reference_symbol))) {
        if (!has_table)
            kernel_symbols_refuse(symbols, error_new("perf could not read the kernel's address"),
                                  hidden_reference_remedy);
        return;
    }
    if (try_named_image(search))
        return;
    // --kallsyms asks for names only, which is much quicker than reading an image.
    bool wants_image = !search->query->search->kallsyms && search->build_id.size;
    if (wants_image && (find_image(search, NEED_DWARF) ||
                        try_image(search, find_installed_image(search), "vmlinux")))
        return;
    // An image has hundreds of megabytes, so it is downloaded only for want of anything else.
    if (has_table || (!is_table_tried && find_table(search)) || find_image(search, NEED_SYMBOLS) ||
        download_image(search))
        return;
    kernel_symbols_refuse(
        symbols,
        error_new(search->build_id.size ? "no image or symbol table has the kernel's build id"
                                        : "the recording has no kernel build id, and is not from "
                                          "the kernel that runs here"),
        search->build_id.size ? any_source_remedy
                              : "run `perf2db symbolize` with --vmlinux or --kallsyms");
}

static void *open_provider(const struct dso_query *query)
{
    const struct dso_identity *identity = query->identity;
    struct kernel_search search = {
        .symbols = kernel_symbols_new(query),
        .query = query,
        .reference_symbol = identity->reference_symbol ? identity->reference_symbol : "_text",
        .reference_address = identity->reference_address,
        .build_id = identity->build_id,
    };
    find_symbols(&search);
    if (!search.symbols->source)
        kernel_symbols_drop_table(search.symbols);
    return search.symbols;
}

const struct provider_type kernel_provider_type = {.share_key = kernel_symbols_share_key,
                                                   .open = open_provider,
                                                   .load = kernel_symbols_load,
                                                   .resolve = kernel_symbols_resolve,
                                                   .report = kernel_symbols_report,
                                                   .memory_size = kernel_symbols_memory_size,
                                                   .close = kernel_symbols_close};

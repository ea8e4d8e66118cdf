// Finds files by build id, in the places the user named and the usual ones. One finder serves a
// whole run, from any thread, so that each --debug-dir is walked once.
#pragma once

#include "elf/elf_file.h"
#include "search/identity.h"

struct finder;

// One piece of code to find files for.
struct dso_query {
    struct finder *finder;
    const struct search_options *search;
    const struct dso_origin *origin;
    const struct dso_identity *identity;
};

enum file_need {
    NEED_CODE,    // the file that ran
    NEED_SYMBOLS, // any file with a .symtab
    NEED_DWARF,
};

struct found_file {
    struct elf_file *file; // the caller closes it; NULL if there is none
    const char *source;    // where it was found, as a string literal for dsos.symbol_source
};

struct finder *finder_new(const struct search_options *search); // which must outlive it
void finder_free(struct finder *finder);

// The file at `path` if it has this build id and meets the need, and else NULL. Takes a NULL path.
struct elf_file *open_by_build_id(const char *path, const struct build_id *id, enum file_need need);
// The same for the file that has this build id below ROOT/usr/lib/debug/.build-id.
struct elf_file *open_system_debug_file(const char *root, const struct build_id *id,
                                        enum file_need need);

// Tries --debug-dir, perf's build-id cache and /usr/lib/debug (below --symfs first).
struct found_file finder_find_local(struct finder *finder, const struct build_id *id,
                                    enum file_need need);
// Files can share a build id and still differ. Of the binaries in --debug-dir and perf's cache that
// have the identity's, finds one that suits its mapping.
struct found_file finder_find_suitable(struct finder *finder, const struct dso_identity *identity);
// Asks the servers of DEBUGINFOD_URLS, and nobody if that is not set.
struct found_file finder_download(struct finder *finder, const struct build_id *id,
                                  enum file_need need);
// Why a download failed other than for want of the file; NULL if none did.
const char *finder_download_problem(struct finder *finder);

// The path of an entry of perf's build-id cache: "elf", "debug", "vdso" or "kallsyms". The caller
// frees it. NULL if there is no such file.
char *build_id_cache_entry(const struct search_options *search, const struct build_id *id,
                           const char *entry);

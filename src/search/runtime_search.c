#include "search/runtime_search.h"

#include "base/text.h"
#include "search/evidence.h"
#include "search/host.h"
#include "search/placement.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char deleted_mark[] = " (deleted)";

char *identity_plain_path(const struct dso_identity *identity)
{
    size_t mark_length = text_ends_with(identity->path, deleted_mark) ? strlen(deleted_mark) : 0;
    return xstrndup(identity->path, strlen(identity->path) - mark_length);
}

// NULL if the file may be used.
static char *objection_to(const struct dso_query *query, const struct elf_file *file,
                          bool is_users_choice, enum refusal_kind *kind)
{
    const struct build_id *recorded = &query->identity->build_id;
    char text[BUILD_ID_TEXT_SIZE];
    if (file->is_cut_short)
        return xasprintf("%s is damaged or cut short", file->path);
    if (recorded->size && !build_id_matches(recorded, &file->build_id))
        return xasprintf("%s is another build than the recorded one: its build id is %s",
                         file->path, build_id_to_text(&file->build_id, text) ? text : "missing");
    if (!elf_file_has_code(file))
        return xasprintf("%s is a debug file without code", file->path);
    if (recorded->size)
        return NULL;
    if (is_for_another_architecture(query->origin, file))
        return xasprintf("%s is for another architecture than the recorded one", file->path);
    struct doubt doubt = is_users_choice ? (struct doubt){0} : evidence_against(query, file);
    if (!doubt.reason)
        return NULL;
    *kind = doubt.is_proof ? REFUSED_AS_UNFIT : REFUSED_AS_UNPROVEN;
    return xasprintf("no build id was recorded; %s exists, but %s", file->path, doubt.reason);
}

static void note_refusal(struct runtime_search *search, char *refusal, enum refusal_kind kind)
{
    if (search->refusal) {
        free(refusal);
        return;
    }
    search->refusal = refusal;
    search->refusal_kind = kind;
}

// Takes over `path`, which may be NULL.
static void try_path(struct runtime_search *search, const struct dso_query *query, char *path,
                     const char *source)
{
    // simpleperf writes base.apk!/lib/x.so, and counts offsets from the start of that member.
    char *mark = path ? strstr(path, ".apk!/") : NULL;
    const char *member = mark ? mark + strlen(".apk!/") : NULL;
    if (mark)
        mark[strlen(".apk")] = '\0';
    struct stat status;
    if (path && !search->found.file && (stat(path, &status) == 0 || errno == EACCES)) {
        struct elf_file *file = NULL;
        struct error *error =
            elf_file_open_member(&file, path, member, query->identity->map_offset);
        enum refusal_kind kind =
            error && access(path, R_OK) != 0 ? REFUSED_BY_PERMISSIONS : REFUSED_AS_UNFIT;
        char *refusal = error ? xstrdup(error->message)
                              : objection_to(query, file, strcmp(source, "symfs") == 0, &kind);
        error_free(error);
        if (refusal) {
            note_refusal(search, refusal, kind);
            elf_file_close(file);
        } else {
            search->found = (struct found_file){file, source};
            search->image_offset = member ? 0 : file->image_offset;
        }
    }
    free(path);
}

// Takes over `link`.
static void try_link(struct runtime_search *search, const struct dso_query *query, char *link,
                     const char *path)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) > 0 && text_starts_with(target, path) &&
        strcmp(target + strlen(path), deleted_mark) == 0)
        try_path(search, query, link, "live process");
    else
        free(link);
}

// A deleted file or a memfd lives on while it is mapped. The owner of a process can open its
// program and its open files that way, but only root its other mappings.
static void try_deleted(struct runtime_search *search, const struct dso_query *query,
                        const char *path)
{
    int32_t pid = query->identity->pid;
    if (search->found.file || !process_still_runs(query->origin, pid))
        return;
    try_link(search, query, xasprintf("/proc/%d/exe", pid), path);
    static const char *const folders[] = {"fd", "map_files"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *folder = xasprintf("/proc/%d/%s", pid, folders[i]);
        DIR *links = opendir(folder);
        for (const struct dirent *link; links && !search->found.file && (link = readdir(links));)
            try_link(search, query, xasprintf("%s/%s", folder, link->d_name), path);
        if (links)
            closedir(links);
        free(folder);
    }
}

static void try_recorded_path(struct runtime_search *search, const struct dso_query *query)
{
    char *path = identity_plain_path(query->identity);
    try_path(search, query, symfs_path(query->search, path), "symfs");
    if (path[0] == '/') {
        try_path(search, query, xstrdup(path), "recorded path");
        if (!search->found.file)
            try_path(search, query, process_path(query->origin, query->identity->pid, path),
                     "live process");
        try_deleted(search, query, path);
    }
    free(path);
}

// The kernel maps the whole file, whose section headers come last.
static struct elf_file *open_own_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct elf_file *file = NULL;
    error_free(elf_file_from_memory(&file, "[vdso]", memcpy(xmalloc(size), header, size), size));
    return file;
}

static void try_own_vdso(struct runtime_search *search, const struct dso_query *query)
{
    const struct dso_identity *identity = query->identity;
    struct elf_file *file = open_own_vdso();
    if (file && (identity->build_id.size ? build_id_matches(&identity->build_id, &file->build_id)
                                         : origin_is_this_machine(query->origin) &&
                                               strcmp(identity->path, "[vdso]") == 0)) {
        search->found = (struct found_file){file, "running kernel"};
        return;
    }
    elf_file_close(file);
    note_refusal(search, xstrdup("nothing shows that it is the running kernel's vdso"),
                 REFUSED_AS_UNFIT);
}

// Some builds are given a fixed id, and some tools rewrite code and keep the id. But mprotect can
// also leave just a part of a mapping, so a file is refused only if more speaks against it.
static void reconsider_misfit(struct runtime_search *search, const struct dso_query *query)
{
    struct elf_file *misfit = search->found.file;
    struct found_file better = finder_find_suitable(query->finder, query->identity);
    bool was_rebuilt = strcmp(misfit->path, query->identity->path) == 0 &&
                       changed_since_recording(query->origin, misfit->path);
    if (!better.file && !was_rebuilt && mapping_is_possible(misfit, query->identity))
        return;
    note_refusal(search,
                 xasprintf("%s has the recorded build id, but its code has another size or place "
                           "than the recorded mapping",
                           misfit->path),
                 REFUSED_AS_UNFIT);
    elf_file_close(misfit);
    search->found = better;
}

struct runtime_search find_runtime_file(const struct dso_query *query)
{
    struct runtime_search search = {0};
    if (query->identity->kind == DSO_VDSO)
        try_own_vdso(&search, query);
    else
        try_recorded_path(&search, query);
    if (!search.found.file)
        search.found = finder_find_local(query->finder, &query->identity->build_id, NEED_CODE);
    if (search.found.file && query->identity->build_id.size &&
        !mapping_suits(search.found.file, query->identity))
        reconsider_misfit(&search, query);
    return search;
}

#include "report/annotate/source/source_access.h"

#include "base/text.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_named_like_source(const char *path)
{
    static const char extensions[] =
        " c h cc cp cpp cxx c++ hh hpp hxx h++ tcc inc inl ipp tpp txx cppm ixx def tbl s sx asm "
        "cu cuh"
        " m mm y yy l ll rl re gperf rs go d di zig swift nim v odin cr f for f77 f90 f95 f03 f08 "
        "adb"
        " ads pas pp ml mli mll mly hs pyx pxd pxi xs vala ispc java kt scala clj groovy js mjs cjs"
        " jsx ts tsx py rb php cs fs erl ex jl lua dart ";
    const char *name = path_last_part(path), *dot = strrchr(name, '.');
    if (!dot)
        return strstr(path, "/include/");
    char word[16];
    int length = snprintf(word, sizeof word, " %s ", dot + 1);
    return dot > name && !strchr(dot, ' ') && length < (int)sizeof word &&
           strcasestr(extensions, word);
}

bool path_is_below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool holds_home(const char *folder, const char *home)
{
    char real[PATH_MAX];
    return home && realpath(home, real) &&
           (text_equal(real, folder) || path_is_below(real, folder));
}

// Whether unrelated things are kept below it, as in /, /tmp and the user's home.
static bool is_shared_folder(const char *folder)
{
    const struct passwd *user = getpwuid(getuid());
    struct stat status;
    return stat(folder, &status) != 0 || status.st_mode & S_ISVTX || text_equal(folder, "/") ||
           holds_home(folder, getenv("HOME")) || holds_home(folder, user ? user->pw_dir : NULL);
}

static bool belongs_to_folder(const char *path, const char *folder)
{
    return path_is_below(path, folder) &&
           (!strchr(path + strlen(folder) + 1, '/') || !is_shared_folder(folder));
}

static bool is_project_root(const char *folder)
{
    static const char *const signs[] = {".git",      ".hg",         "Makefile",   "CMakeLists.txt",
                                        "configure", "meson.build", "Cargo.toml", "go.mod"};
    bool is_root = false;
    for (size_t i = 0; i < COUNT_OF(signs) && !is_root; i++) {
        char *path = xasprintf("%s/%s", folder, signs[i]);
        is_root = access(path, F_OK) == 0;
        free(path);
    }
    return is_root && !is_shared_folder(folder);
}

// Shortens `binary` to each of its folders in turn.
static bool is_in_project_of(const char *path, char *binary)
{
    bool is_own_folder = true;
    for (char *slash; (slash = strrchr(binary, '/')) && slash > binary; is_own_folder = false) {
        *slash = '\0';
        if (belongs_to_folder(path, binary) && (is_own_folder || is_project_root(binary)))
            return true;
    }
    return false;
}

bool is_system_source(const char *path)
{
    return path_is_below(path, "/usr/include") || path_is_below(path, "/usr/local/include") ||
           path_is_below(path, "/usr/lib") || path_is_below(path, "/usr/share");
}

bool build_vouches_for(const struct build *build, const struct source_file *file, const char *path)
{
    char real[PATH_MAX];
    if (file->is_debug_file_downloaded || is_system_source(path))
        return true;
    if (build->is_from_this_machine && realpath(".", real) && belongs_to_folder(path, real))
        return true;
    if (!realpath(file->debug_path, real))
        return false;
    static const char *const installed[] = {"/usr/bin",        "/usr/sbin",     "/usr/lib",
                                            "/usr/lib64",      "/usr/libexec",  "/usr/local/bin",
                                            "/usr/local/sbin", "/usr/local/lib"};
    for (size_t i = 0; i < COUNT_OF(installed); i++)
        if (path_is_below(real, installed[i]))
            return true;
    return is_in_project_of(path, real);
}

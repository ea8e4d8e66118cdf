#include "search/debuginfod.h"

#include "base/clock.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_executable) *find_executable;
    __typeof__(debuginfod_find_source) *find_source;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_get_url) *get_url;
    __typeof__(debuginfod_end) *end;
} library;

static void load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    library.find_executable = dlsym(handle, "debuginfod_find_executable");
    library.find_source = dlsym(handle, "debuginfod_find_source");
    library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library.get_url = dlsym(handle, "debuginfod_get_url");
    library.end = dlsym(handle, "debuginfod_end");
}

void debuginfod_limit_waiting(void)
{
    setenv("DEBUGINFOD_TIMEOUT", "30", false);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
}

bool debuginfod_is_configured(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && urls[strspn(urls, " ")];
}

// The library's own time limit starts only once it has a connection, so it gets this one too.
static _Thread_local int64_t answer_deadline_ns;
static _Thread_local bool has_given_up;

static int give_up_if_unanswered(debuginfod_client *client, long done, long total)
{
    (void)done, (void)total;
    has_given_up = !library.get_url(client) && clock_ns(CLOCK_MONOTONIC) > answer_deadline_ns;
    return has_given_up;
}

static void limit_wait_for_answer(debuginfod_client *client)
{
    const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    long seconds = timeout ? strtol(timeout, NULL, 10) : 0;
    has_given_up = false;
    if (seconds <= 0 || seconds > INT32_MAX)
        return;
    answer_deadline_ns = clock_ns(CLOCK_MONOTONIC) + seconds * 1000000000LL;
    library.set_progressfn(client, give_up_if_unanswered);
}

// In elfutils 0.188, a download that was given up leaves an empty file in the library's cache.
// For ten minutes that would stand for "no server has it".
static void forget_miss(const struct build_id *id, bool wants_executable)
{
    static const char *const caches[][2] = {{DEBUGINFOD_CACHE_PATH_ENV_VAR, ""},
                                            {"HOME", "/.debuginfod_client_cache"},
                                            {"XDG_CACHE_HOME", "/debuginfod_client"},
                                            {"HOME", "/.cache/debuginfod_client"}};
    char text[BUILD_ID_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *folder = getenv(caches[i][0]);
        if (!folder)
            continue;
        char *path = xasprintf("%s%s/%s/%s", folder, caches[i][1], build_id_to_text(id, text),
                               wants_executable ? "executable" : "debuginfo");
        struct stat status;
        if (stat(path, &status) == 0 && !status.st_size)
            unlink(path);
        free(path);
    }
}

static int download(const struct build_id *id, bool wants_executable, const char *source,
                    char **path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    debuginfod_client *client = library.begin ? library.begin() : NULL;
    if (!client)
        return ELIBACC;
    limit_wait_for_answer(client);
    int result = source ? library.find_source(client, id->bytes, id->size, source, path)
                        : (wants_executable ? library.find_executable : library.find_debuginfo)(
                              client, id->bytes, id->size, path);
    library.end(client);
    if (result < 0 && has_given_up) {
        if (!source)
            forget_miss(id, wants_executable);
        return ETIME;
    }
    if (result < 0)
        return -result;
    close(result);
    return 0;
}

int debuginfod_download(const struct build_id *id, bool wants_executable, char **path)
{
    return download(id, wants_executable, NULL, path);
}

int debuginfod_download_source(const struct build_id *id, const char *source, char **path)
{
    return download(id, false, source, path);
}

#include "search/debuginfod.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_executable) *find_executable;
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

int debuginfod_download(const struct build_id *id, bool wants_executable, char **path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    debuginfod_client *client = library.begin ? library.begin() : NULL;
    if (!client)
        return ELIBACC;
    int result = (wants_executable ? library.find_executable
                                   : library.find_debuginfo)(client, id->bytes, id->size, path);
    library.end(client);
    if (result < 0)
        return -result;
    close(result);
    return 0;
}

#include "perfdata/file/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

struct libarchive libarchive;

struct error *libarchive_load(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *library;
    pthread_mutex_lock(&mutex);
    if (!library && (library = dlopen("libarchive.so.13", RTLD_LAZY))) {
#define FIND(name) libarchive.name = dlsym(library, "archive_" #name);
        LIBARCHIVE_FUNCTIONS(FIND)
    }
    struct error *error =
        library
            ? NULL
            : error_new(
                  "no plain recording, and archives need libarchive (Debian's libarchive13): %s",
                  dlerror());
    pthread_mutex_unlock(&mutex);
    return error;
}

#include "store/postgres/libpq.h"

#include <dlfcn.h>
#include <pthread.h>

struct libpq libpq;

struct error *libpq_load(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *library;
    pthread_mutex_lock(&mutex);
    if (!library && (library = dlopen("libpq.so.5", RTLD_LAZY))) {
#define FIND(name) libpq.name = dlsym(library, "PQ" #name);
        LIBPQ_FUNCTIONS(FIND)
    }
    struct error *error =
        library ? NULL : error_new("PostgreSQL needs libpq (Debian's libpq5): %s", dlerror());
    pthread_mutex_unlock(&mutex);
    return error;
}

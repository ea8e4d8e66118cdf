#include "store/sqlite/writeback.h"

#include "base/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    INTERVAL_MS = 8
};

struct writeback {
    int files[2];
    int stop_event;
    pthread_t thread;
    bool has_thread; // without one, the final sync only takes longer
};

static void *write_back(void *context)
{
    const struct writeback *writeback = context;
    while (poll(&(struct pollfd){writeback->stop_event, POLLIN, 0}, 1, INTERVAL_MS) == 0)
        for (size_t i = 0; i < COUNT_OF(writeback->files); i++)
            sync_file_range(writeback->files[i], 0, 0, SYNC_FILE_RANGE_WRITE);
    return NULL;
}

struct writeback *writeback_start(int database, int log)
{
    struct writeback *writeback = xmalloc(sizeof *writeback);
    *writeback = (struct writeback){{database, log}, .stop_event = eventfd(0, EFD_CLOEXEC)};
    writeback->has_thread = writeback->stop_event >= 0 &&
                            pthread_create(&writeback->thread, NULL, write_back, writeback) == 0;
    return writeback;
}

void writeback_stop(struct writeback *writeback)
{
    if (!writeback)
        return;
    if (writeback->has_thread) {
        eventfd_write(writeback->stop_event, 1);
        pthread_join(writeback->thread, NULL);
    }
    close(writeback->stop_event);
    for (size_t i = 0; i < COUNT_OF(writeback->files); i++)
        close(writeback->files[i]);
    free(writeback);
}

#include "search/perf_clock.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// An event that counts nothing, but writes a record with the time when this thread is named.
static int open_event(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_TIME,
                                   .sample_id_all = 1,
                                   .comm = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// The event is never closed, since the kernel is slow again once the last one has gone.
static void *keep_event_open(void *unused)
{
    open_event();
    return unused;
}

static void start_preparing(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_event_open, NULL) == 0)
        pthread_detach(thread);
}

void perf_clock_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_preparing);
}

bool perf_clock_read(struct perf_clock_reading *reading)
{
    *reading = (struct perf_clock_reading){0};
    int event = open_event();
    if (event < 0)
        return false;
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *ring = mmap(NULL, 2 * page_size, PROT_READ, MAP_SHARED, event, 0), name[16];
    if (ring != MAP_FAILED) {
        const struct perf_event_mmap_page *head = (void *)ring;
        // The time is the record's last word.
        if (prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, name) == 0 && head->data_head &&
            head->data_head <= page_size &&
            ioctl(event, PERF_EVENT_IOC_ID, &reading->event_id) == 0)
            reading->time_ns = ((const uint64_t *)(ring + page_size + head->data_head))[-1];
        reading->time_zero = head->cap_user_time_zero ? head->time_zero : 0;
        munmap(ring, 2 * page_size);
    }
    close(event);
    return reading->time_ns;
}

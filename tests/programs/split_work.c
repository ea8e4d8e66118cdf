// Spends known shares of its time in a few functions, on two threads that name themselves.
#include <pthread.h>
#include <sys/prctl.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void churn(unsigned long rounds)
{
    for (unsigned long i = 0; i < rounds; i++)
        sink = sink * 31 + i;
}

static __attribute__((noinline)) void light(void)
{
    churn(10000000);
}

static __attribute__((noinline)) void heavy(void)
{
    churn(30000000);
}

static __attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        heavy();
    sink++;
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "first name");
    light();
    prctl(PR_SET_NAME, "second name");
    descend(5);
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0)
        return 1;
    pthread_join(thread, NULL);
    light();
    return 0;
}

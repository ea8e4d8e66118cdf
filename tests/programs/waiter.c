// Waits in known ways. In each of five rounds the thread "holder" sleeps for 20 ms with a lock that
// the main thread wants. Then the main thread fails to enter a folder seven times, and spins for 50
// ms.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    ROUNDS = 5
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int held_round, taken_round;

static KEPT int hold(void)
{
    return usleep(20000) != 0;
}

static KEPT int release(void)
{
    return pthread_mutex_unlock(&lock) != 0;
}

static KEPT int acquire(void)
{
    return pthread_mutex_lock(&lock) != 0;
}

static KEPT void await_round(atomic_int *reached, int round)
{
    while (*reached < round)
        usleep(200);
}

static void *run_holder(void *unused)
{
    prctl(PR_SET_NAME, "holder");
    for (int round = 1; round <= ROUNDS; round++) {
        pthread_mutex_lock(&lock);
        held_round = round;
        hold();
        // Under load the main thread may be late. In glibc, 2 says that it has come.
        while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_RELAXED) != 2)
            usleep(200);
        release();
        await_round(&taken_round, round);
    }
    return unused;
}

static KEPT void spin(void)
{
    clock_t end = clock() + CLOCKS_PER_SEC / 20;
    while (clock() < end)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

int main(void)
{
    pthread_t holder;
    pthread_create(&holder, NULL, run_holder, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        await_round(&held_round, round);
        acquire();
        pthread_mutex_unlock(&lock);
        taken_round = round;
    }
    pthread_join(holder, NULL);
    int entered = 0;
    for (int i = 0; i < 7; i++)
        entered += chdir("/no/such/folder") == 0;
    spin();
    return entered;
}

// Leaves and enters functions in every way that C has. The argument picks one.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))

static volatile int sink;
static sigjmp_buf escape;

static inline __attribute__((always_inline)) void inlined_step(int number)
{
    sink = sink * 3 + number;
}

APART static void leaf(int rounds)
{
    for (int i = 0; i < rounds; i++)
        inlined_step(i);
}

APART static void middle(int rounds)
{
    leaf(rounds);
    leaf(2 * rounds);
    sink++;
}

APART static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    sink++;
}

APART static void tail_caller(int rounds)
{
    sink++;
    middle(rounds);
}

APART static void plain(void)
{
    void (*volatile indirect)(int) = middle;
    for (int i = 1; i <= 40; i++) {
        indirect(i);
        tail_caller(3);
        sink += getppid() > 0;
    }
    recurse(80); // deeper than the processor's own stack of return addresses
    sink++;
}

static void pong(int left);

APART static void ping(int left)
{
    if (left)
        pong(left - 1);
}

APART static void pong(int left)
{
    sink++;
    ping(left);
}

// Only the outermost call sets the place to jump to.
APART static void dive(int depth, int is_outermost)
{
    if (is_outermost && sigsetjmp(escape, 0)) {
        leaf(1);
        return;
    }
    if (!depth)
        siglongjmp(escape, 1);
    dive(depth - 1, 0);
    sink++;
}

APART static void handler(int number)
{
    leaf(5);
    if (number == SIGILL)
        siglongjmp(escape, 1);
    sink++;
}

APART static void trap(void)
{
    __asm__ volatile("ud2");
}

APART static void signals(void)
{
    signal(SIGUSR1, handler);
    signal(SIGILL, handler);
    for (int i = 0; i < 3; i++)
        kill(getpid(), SIGUSR1);
    if (!sigsetjmp(escape, 1))
        trap();
    middle(1);
    sink++;
}

APART static void *worker(void *unused)
{
    for (int i = 0; i < 30; i++)
        middle(10);
    return unused;
}

APART static void threads(void)
{
    pthread_t workers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
}

static ucontext_t contexts[2];

APART static void coroutine(void)
{
    for (;;) {
        middle(1);
        swapcontext(&contexts[1], &contexts[0]);
    }
}

APART static void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], coroutine, 0);
    for (int i = 0; i < 3; i++)
        swapcontext(&contexts[0], &contexts[1]);
}

APART static void write_values(void)
{
#ifdef __x86_64__
    for (unsigned long value = 1; value <= 3; value++)
        __asm__ volatile("ptwrite %0" : : "a"(value * 1000));
#endif
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    if (strcmp(way, "plain") == 0)
        plain();
    if (strcmp(way, "tail") == 0)
        ping(500);
    if (strcmp(way, "longjmp") == 0)
        dive(4, 1);
    if (strcmp(way, "signals") == 0)
        signals();
    if (strcmp(way, "threads") == 0)
        threads();
    if (strcmp(way, "coroutines") == 0)
        coroutines();
    if (strcmp(way, "ptwrite") == 0)
        write_values();
    middle(2);
    return 0;
}

// Works or waits at the end of random paths through 4,096 functions, each of which has 16 callees.
// Usage: shapes work|wait DEPTH VARIED COUNT
// All paths are DEPTH calls long, and differ in their last VARIED calls. There are COUNT seconds of
// work, or COUNT waits in each of two processes that wake each other.
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FUNCTION_COUNT = 4096,
    CALLEE_COUNT = 16,
    SPINS = 2000,
};

static unsigned varied;
static bool waits;
static int from_other, to_other;

static void wake_other_and_wait(void)
{
    char byte = 0;
    if (write(to_other, &byte, 1) != 1 || read(from_other, &byte, 1) != 1)
        err(1, "pipe");
}

static void (*const functions[FUNCTION_COUNT])(unsigned depth);

static unsigned callee_of(unsigned caller, unsigned depth)
{
    unsigned choice = depth <= varied ? (unsigned)random() % CALLEE_COUNT : depth % CALLEE_COUNT;
    return (caller * CALLEE_COUNT + choice) % FUNCTION_COUNT;
}

#define DEFINE(number)                                                                             \
    static void step_##number(unsigned depth)                                                      \
    {                                                                                              \
        if (depth > 0)                                                                             \
            functions[callee_of(number, depth)](depth - 1);                                        \
        else if (waits)                                                                            \
            wake_other_and_wait();                                                                 \
        else                                                                                       \
            for (unsigned i = 0; i < SPINS; i++)                                                   \
                __asm__ volatile("");                                                              \
    }
#define LIST(number) step_##number,
// Each level adds an octal digit to the number.
// clang-format off
#define EACH_8(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define EACH_64(f, n) EACH_8(f, n##0) EACH_8(f, n##1) EACH_8(f, n##2) EACH_8(f, n##3) \
    EACH_8(f, n##4) EACH_8(f, n##5) EACH_8(f, n##6) EACH_8(f, n##7)
#define EACH_512(f, n) EACH_64(f, n##0) EACH_64(f, n##1) EACH_64(f, n##2) EACH_64(f, n##3) \
    EACH_64(f, n##4) EACH_64(f, n##5) EACH_64(f, n##6) EACH_64(f, n##7)
#define EACH_FUNCTION(f) EACH_512(f, 00) EACH_512(f, 01) EACH_512(f, 02) EACH_512(f, 03) \
    EACH_512(f, 04) EACH_512(f, 05) EACH_512(f, 06) EACH_512(f, 07)
// clang-format on

EACH_FUNCTION(DEFINE)
static void (*const functions[FUNCTION_COUNT])(unsigned depth) = {EACH_FUNCTION(LIST)};

static void start_other_process(void)
{
    int there[2], back[2];
    pid_t child = pipe(there) || pipe(back) ? -1 : fork();
    if (child < 0)
        err(1, "fork");
    from_other = child ? back[0] : there[0];
    to_other = child ? there[1] : back[1];
    srandom((unsigned)child + 1);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: shapes work|wait DEPTH VARIED COUNT");
    waits = strcmp(argv[1], "wait") == 0;
    unsigned depth = (unsigned)strtoul(argv[2], NULL, 10);
    varied = (unsigned)strtoul(argv[3], NULL, 10);
    long count = strtol(argv[4], NULL, 10);
    if (waits) {
        start_other_process();
        for (long i = 0; i < count; i++)
            functions[0](depth);
        return 0;
    }
    while (clock() < count * CLOCKS_PER_SEC)
        for (int i = 0; i < 1000; i++)
            functions[0](depth);
    return 0;
}

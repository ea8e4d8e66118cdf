// Direct and mutual recursion, an inlined function and a hot loop. The first argument scales the
// work, and -DPARSE_WORK=N that of parse alone.
#include <stdlib.h>

#ifndef PARSE_WORK
#define PARSE_WORK 1
#endif
#define NOINLINE __attribute__((noinline))

static volatile unsigned long sink;
static long scale;

static inline __attribute__((always_inline)) void mix(long rounds)
{
    unsigned long state = sink;
    for (long i = 0; i < rounds; i++)
        state = (state ^ state >> 7) * 6364136223846793005UL + 1;
    sink = state;
}

NOINLINE static void parse(void)
{
    mix(scale * PARSE_WORK * 4);
}

NOINLINE static void descend(int depth)
{
    for (long i = 0; i < scale / 4; i++)
        sink += (unsigned long)i;
    if (depth)
        descend(depth - 1);
    sink++;
}

static void pong(int depth);

NOINLINE static void ping(int depth)
{
    mix(scale / 4);
    pong(depth);
    sink++;
}

NOINLINE static void pong(int depth)
{
    if (depth)
        ping(depth - 1);
    else
        descend(2);
    sink++;
}

int main(int argc, char **argv)
{
    scale = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
    for (int round = 0; round < 50; round++) {
        parse();
        descend(5);
        ping(3);
    }
    return 0;
}

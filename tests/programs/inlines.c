// Functions that are inlined, cloned, split and dropped. An argument gives the rounds to run.
long atol(const char *text);
unsigned long strlen(const char *text); // NOLINT(clang-diagnostic-incompatible-library-*)

#define INLINED static inline __attribute__((always_inline))
#define TEN(code) code code code code code code code code code code

volatile long sink;

INLINED void innermost(long value)
{
    sink += value * 3; // the innermost line
}

INLINED void middle(long value)
{
    innermost(value); // calls innermost
    sink ^= value;
}

__attribute__((noinline)) void outer(long rounds)
{
    for (long i = 0; i < rounds; i++)
        middle(i); // calls middle
}

static inline void both_ways(long value)
{
    sink -= value;
}

void (*volatile out_of_line)(long) = both_ways;

__attribute__((cold, noinline)) void complain(void)
{
    sink = -1;
}

__attribute__((noinline)) static void cloned(long unused, long count)
{
    (void)unused;
    for (long i = 0; i < count; i++) {
        if (sink == 123456789) {
            complain();
            sink *= 7;
        }
    }
}

#ifdef WITH_DEAD_CODE
// Once the linker has dropped it, its lines start at 0 and reach over the rest of the program.
void never_called(void)
{
    TEN(TEN(TEN(middle(sink);))) // the dropped line
}
#endif

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? atol(argv[1]) : 1;
    outer(rounds);
    both_ways(rounds);
    out_of_line((long)strlen(argv[0]));
    cloned(1, rounds);
    return 0;
}

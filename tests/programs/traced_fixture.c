// A few calls without the C library, so that their trace is small.

static volatile int sum;

static inline __attribute__((always_inline)) void add(int number)
{
    sum += number;
}

static __attribute__((noinline)) void leaf(int number)
{
    add(number);
}

void _start(void) // NOLINT(bugprone-reserved-identifier): the linker's entry point
{
    enum {
        SYS_EXIT = 60
    };
    for (int i = 0; i < 3; i++)
        leaf(i);
    __asm__ volatile("syscall" : : "a"(SYS_EXIT), "D"(0));
}

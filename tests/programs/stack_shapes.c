// Runs one kind of stack, named by its argument, for a number of milliseconds of processor time.
// tests/support/stack_shapes.py lists who calls whom.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The statement after each call keeps it from becoming a jump.
#define SEPARATE __attribute__((noinline, used)) static
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static long milliseconds;
void *signal_return_address;

// The multiplications wait for each other, so on any processor some samples land among them.
__attribute__((always_inline)) static inline void inlined(unsigned value)
{
    for (int i = 0; i < 4; i++) {
        value *= value;
        KEEP(value);
    }
}

SEPARATE void tiny(int value)
{
    inlined((unsigned)value);
}

SEPARATE void saves_registers(int a, int b, int c)
{
    tiny(a);
    tiny(b);
    tiny(c);
    KEEP(a + b + c);
}

// Its frame is found through the frame pointer, or on x86 by an expression.
SEPARATE void realigned(int size)
{
    char aligned[64] __attribute__((aligned(64)));
    KEEP(aligned);
    KEEP(alloca((size_t)size));
    saves_registers(size, size + 1, size + 2);
    KEEP(0);
}

SEPARATE void variable_frame(int size)
{
    KEEP(alloca((size_t)size));
    realigned(size);
    KEEP(0);
}

SEPARATE void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        for (int i = 0; i < 1000; i++)
            variable_frame(1 + i % 100);
    KEEP(0);
}

SEPARATE void calls(void)
{
    descend(3);
    KEEP(0);
}

SEPARATE void deep(void)
{
    descend(1500);
    KEEP(0);
}

SEPARATE void reads_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

SEPARATE void calls_stub(void)
{
    for (int i = 0; i < 10000; i++) {
        const char *text = "";
        __asm__ volatile("" : "+r"(text));
        KEEP(strlen(text));
    }
}

SEPARATE void enters_kernel(void)
{
    for (int i = 0; i < 100; i++)
        KEEP(getppid());
}

static void (*generated)(void (*)(void));

SEPARATE void calls_generated(void)
{
    generated(calls);
    KEEP(0);
}

SEPARATE void *repeat(void *work)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        ((void (*)(void))work)();
    return NULL;
}

// Set anew after each signal: under an emulator the handler can take longer than this.
static void set_signal_timer(void)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 2000}}, NULL);
}

SEPARATE void handler(int number)
{
    signal_return_address = __builtin_return_address(0);
    for (int i = 0; i < 30000; i++)
        saves_registers(number, i, i);
    set_signal_timer();
    KEEP(0);
}

static void start_signals(int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaction(SIGVTALRM, &action, NULL);
    set_signal_timer();
}

static void generate(const unsigned char *code, size_t size)
{
    int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    generated = (void (*)(void (*)(void)))memcpy(memory, code, size);
}

// x86-64: count down from 0x4000, and call the argument.
#define COUNT_DOWN 0xb9, 0, 0x40, 0, 0, 0xff, 0xc9, 0x75, 0xfc
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, COUNT_DOWN, 0xff, 0xd7, 0x5d, 0xc3};
static const unsigned char frameless[] = {COUNT_DOWN, 0xc3};

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *shape = arguments[1];
    milliseconds = strtol(arguments[2], NULL, 10);

    void (*work)(void) = calls;
    if (strcmp(shape, "deep") == 0) {
        work = deep;
    } else if (strcmp(shape, "vdso") == 0) {
        work = reads_clock;
    } else if (strcmp(shape, "plt") == 0) {
        work = calls_stub;
    } else if (strcmp(shape, "kernel") == 0) {
        work = enters_kernel;
    } else if (strcmp(shape, "signal") == 0) {
        start_signals(0);
    } else if (strcmp(shape, "siginfo") == 0) {
        start_signals(SA_SIGINFO);
    } else if (strcmp(shape, "jit") == 0) {
        generate(framed, sizeof framed);
        work = calls_generated;
    } else if (strcmp(shape, "frameless") == 0) {
        generate(frameless, sizeof frameless);
        work = calls_generated;
    } else if (strcmp(shape, "fork") == 0) {
        if (fork() != 0)
            return wait(NULL) < 0;
    } else if (strcmp(shape, "thread") == 0) {
        pthread_t thread;
        return pthread_create(&thread, NULL, repeat, (void *)work) || pthread_join(thread, NULL);
    }
    KEEP(repeat((void *)work));
    return 0;
}

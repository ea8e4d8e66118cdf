// Works on a stack other than the thread's own. Usage: other_stacks coroutine|switching|signal
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define SEPARATE static __attribute__((noinline, noclone))

enum {
    STACK_SIZE = 1 << 16
};

static ucontext_t scheduler_context, coroutine_context;
static volatile long sink;
static long steps;

SEPARATE void work(void)
{
    for (long i = 0; i < steps; i++)
        sink += i;
}

SEPARATE void coroutine(void)
{
    for (;;) {
        work();
        swapcontext(&coroutine_context, &scheduler_context);
    }
}

SEPARATE void resume(void)
{
    swapcontext(&scheduler_context, &coroutine_context);
    sink++;
}

SEPARATE void handler(int number)
{
    work();
    sink += number;
}

SEPARATE void interrupt(void)
{
    __asm__ volatile("int3"); // unlike raise, it leaves no frame of the C library
    sink++;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    steps = strcmp(arguments[1], "switching") == 0 ? 0 : 1000;
    static char memory[STACK_SIZE];
    stack_t stack = {.ss_sp = memory, .ss_size = STACK_SIZE};
    sigaltstack(&stack, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = stack;
    makecontext(&coroutine_context, coroutine, 0);

    void (*step)(void) = strcmp(arguments[1], "signal") == 0 ? interrupt : resume;
    while (clock() < CLOCKS_PER_SEC / 8)
        for (int i = 0; i < 1000; i++)
            step();
    return 0;
}

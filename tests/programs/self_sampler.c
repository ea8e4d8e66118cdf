// Linked into a program that runs where perf cannot, as under an emulator. On each tick of a timer
// it writes the registers, in perf's order, and the top of the stack to standard output,
// and it ends the program after SAMPLE_COUNT of them.
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

extern char **environ; // NOLINT(readability-redundant-declaration): only with _GNU_SOURCE
extern void *signal_return_address;

static struct {
    uint64_t registers[33];
    uint64_t signal_return_address;
    uint8_t signal_return_code[16];
    uint64_t stack_size;
} sample; // the stack follows it

enum {
    SAMPLE_COUNT = 600,
    DUMP_SIZE = 16384,
    INTERVAL_US = 200,
    START_UP_US = 100000, // an emulator is slow to translate what runs once
};

static timer_t timer;

// Set anew after each sample, so that the program gets to run however slow the emulator is.
static void set_timer(long microseconds)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, microseconds * 1000}}, NULL);
}

// Returns the stack pointer.
static uint64_t copy_registers(const mcontext_t *context)
{
#if defined(__aarch64__)
    memcpy(sample.registers, context->regs, sizeof context->regs);
    sample.registers[32] = context->pc;
    return sample.registers[31] = context->sp;
#elif defined(__riscv)
    memcpy(sample.registers, context->__gregs, sizeof context->__gregs);
    return sample.registers[2];
#else
    // ax bx cx dx si di bp sp ip, by their places in gregs
#if defined(__i386__)
    static const int places[] = {11, 8, 10, 9, 5, 4, 6, 7, 14};
#else
    static const int places[] = {13, 11, 14, 12, 9, 8, 10, 15, 16};
#endif
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        sample.registers[i] = (uintptr_t)context->gregs[places[i]];
    return sample.registers[7];
#endif
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    size_t size =
        (uintptr_t)environ - (uintptr_t)copy_registers(&((ucontext_t *)context)->uc_mcontext);
    sample.stack_size = size < DUMP_SIZE ? size : DUMP_SIZE;
    sample.signal_return_address = (uintptr_t)signal_return_address;
    if (signal_return_address)
        memcpy(sample.signal_return_code, signal_return_address, sizeof sample.signal_return_code);
    if (write(STDOUT_FILENO, &sample, sizeof sample) < 0 ||
        write(STDOUT_FILENO, (char *)environ - size, (size_t)sample.stack_size) < 0)
        _exit(1);
    static int count;
    if (++count == SAMPLE_COUNT)
        _exit(0);
    set_timer(INTERVAL_US);
}

__attribute__((constructor)) static void start_sampling(void)
{
    static char own_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    // qemu ignores that mask on RISC-V. With a higher number than the program's own signal, ours is
    // delivered second when both wait, so the program's handler does not run inside ours.
    sigaction(SIGIO, &action, NULL);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGIO}, &timer);
    set_timer(START_UP_US);
}

// The handler trusts no heap and takes no lock: it reads a list made at the start, and writes.
#include "cli/crash_backtrace.h"

#include "base/memory.h"
#include "base/version.h"

#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum {
    MAX_BINARIES = 128,
    MAX_FRAMES = 64,
    HANDLER_STACK_SIZE = 64 << 10,
};

static const struct {
    int number;
    const char *name;
} fatal_signals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
                     {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

struct loaded_binary {
    const char *path;
    uintptr_t bias, start, end;
};

struct backtrace {
    const struct loaded_binary *binaries[MAX_FRAMES]; // NULL for code that was loaded later
    uintptr_t addresses[MAX_FRAMES];
    size_t count;
};

static struct loaded_binary binaries[MAX_BINARIES];
static size_t binary_count;
static char program_path[PATH_MAX];

static int note_binary(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct loaded_binary binary = {binary_count ? info->dlpi_name : program_path, info->dlpi_addr,
                                   UINTPTR_MAX, 0};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        uintptr_t start = binary.bias + info->dlpi_phdr[i].p_vaddr;
        binary.start = MIN_OF(binary.start, start);
        binary.end = MAX_OF(binary.end, start + info->dlpi_phdr[i].p_memsz);
    }
    binaries[binary_count++] = binary;
    return binary_count == MAX_BINARIES;
}

static void put_bytes(const char *bytes, size_t size)
{
    ssize_t written = write(STDERR_FILENO, bytes, size);
    (void)written;
}

static void put(const char *text)
{
    put_bytes(text, strlen(text));
}

static void put_address(uintptr_t address)
{
    char digits[2 * sizeof address];
    size_t first = sizeof digits;
    do
        digits[--first] = "0123456789abcdef"[address % 16];
    while (address /= 16);
    put(" 0x");
    put_bytes(digits + first, sizeof digits - first);
}

static void put_quoted(const char *path)
{
    put("'");
    for (const char *quote; (quote = strchr(path, '\'')); path = quote + 1) {
        put_bytes(path, (size_t)(quote - path));
        put("'\\''");
    }
    put(path);
    put("'");
}

// Each frame is printed at once, since a smashed stack can end the walk with a second crash.
static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *opaque)
{
    struct backtrace *trace = opaque;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    // The handler's own frames come before the interrupted one.
    if (!was_interrupted && (!trace->count || !address))
        return _URC_NO_REASON;
    address -= !was_interrupted; // into the call
    const struct loaded_binary *binary = NULL;
    for (size_t i = 0; i < binary_count; i++)
        if (address >= binaries[i].start && address < binaries[i].end)
            binary = &binaries[i];
    trace->binaries[trace->count] = binary;
    trace->addresses[trace->count] = address - (binary ? binary->bias : 0);
    put("  ");
    put(binary ? binary->path : "?");
    put_address(trace->addresses[trace->count]);
    put("\n");
    return ++trace->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void put_resolve_command(const struct backtrace *trace, const struct loaded_binary *binary)
{
    bool is_begun = false;
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->binaries[i] != binary)
            continue;
        if (!is_begun) {
            put("  perf2db resolve ");
            put_quoted(binary->path);
        }
        is_begun = true;
        put_address(trace->addresses[i]);
    }
    if (is_begun)
        put("\n");
}

static void on_fatal_signal(int number)
{
    // Of threads that crash together one reports, and ends them all.
    static atomic_flag is_reporting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reporting))
        pause();
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        memcpy(program_path, "perf2db", sizeof "perf2db");

    put("\nperf2db " PERF2DB_VERSION " crashed with ");
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        put(fatal_signals[i].number == number ? fatal_signals[i].name : "");
    put(". This is a bug; profiles stored earlier are whole. Innermost frame first:\n");
    struct backtrace trace = {0};
    _Unwind_Backtrace(on_frame, &trace);
    put("To name the frames for a bug report, run:\n");
    for (size_t i = 0; i < binary_count; i++)
        if (strchr(binaries[i].path, '/')) // the vdso has no file
            put_resolve_command(&trace, &binaries[i]);

    signal(number, SIG_DFL);
    raise(number); // delivered when the handler returns
}

void crash_backtrace_install(void)
{
    dl_iterate_phdr(note_binary, NULL);
    // So that the main thread can report that its stack ran out.
    static char handler_stack[HANDLER_STACK_SIZE];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);

    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK}, earlier;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (sigaction(fatal_signals[i].number, NULL, &earlier) == 0 &&
            earlier.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i].number, &action, NULL);
}

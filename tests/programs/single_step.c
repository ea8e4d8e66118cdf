// Runs an x86-64 program one instruction at a time, and writes down what each thread did.
//
//     single_step STEPS MAPS now|later PROGRAM [ARGUMENT]...
//
// With `later`, the program runs freely up to its first int3. tests/support/stepping.py reads the
// output.
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum kind {
    PLAIN,
    CONDITIONAL,
    JUMP,
    CALL,
    INDIRECT_JUMP,
    INDIRECT_CALL,
    RETURN,
    SYSCALL,
    PTWRITE,
    SIGNAL, // no instruction: the kernel diverts the thread to a handler
};

enum {
    MAX_THREADS = 64,
    PTWRITE_RAX_SIZE = 5,
};

struct step {
    uint64_t tid, kind, address, target;
    uint64_t stack_pointer; // after the step
    uint64_t value; // the next address after a call or conditional jump, or what ptwrite wrote
};

static struct step pending[MAX_THREADS];
static int memory;
static FILE *output;

static void classify(struct step *step)
{
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    uint8_t bytes[32] = {0};
    if (pread(memory, bytes, 16, (off_t)step->address) < 1)
        return;
    const uint8_t *code = bytes;
    while (memchr(prefixes, *code, sizeof prefixes - 1) || (*code & 0xf0) == 0x40)
        code++;
    unsigned operation = code[1] >> 3 & 7;
    bool is_long_conditional = code[0] == 0x0f && (code[1] & 0xf0) == 0x80;
    step->value = step->address + (uint64_t)(code - bytes) + (is_long_conditional ? 6 : 2);
    if (is_long_conditional || (*code & 0xf0) == 0x70 || (*code & 0xfc) == 0xe0)
        step->kind = CONDITIONAL;
    else if (*code == 0xe9 || *code == 0xeb)
        step->kind = JUMP;
    else if (*code == 0xe8)
        step->kind = CALL;
    else if (*code == 0xff && (operation == 2 || operation == 4))
        step->kind = operation == 2 ? INDIRECT_CALL : INDIRECT_JUMP;
    else if (*code == 0xc2 || *code == 0xc3)
        step->kind = RETURN;
    else if (code[0] == 0x0f && code[1] == 0x05)
        step->kind = SYSCALL;
    else if (memcmp(bytes, "\xf3\x48\x0f\xae\xe0", PTWRITE_RAX_SIZE) == 0)
        step->kind = PTWRITE;
}

static struct step *pending_step_of(pid_t tid)
{
    struct step *step = pending;
    while (step->tid && step->tid != (uint64_t)tid)
        if (++step == pending + MAX_THREADS)
            abort();
    step->tid = (uint64_t)tid;
    return step;
}

static void finish(struct step *step, uint64_t target, uint64_t stack_pointer)
{
    step->target = target;
    step->stack_pointer = stack_pointer;
    if ((step->kind == CALL || step->kind == INDIRECT_CALL) &&
        pread(memory, &step->value, sizeof step->value, (off_t)stack_pointer) < 0)
        abort();
    bool repeats = step->kind == PLAIN && target == step->address; // by a rep prefix
    if (step->address && !repeats)
        fwrite(step, sizeof *step, 1, output);
}

// Few processors have ptwrite, so it is carried out here.
static void begin_next(struct step *step, pid_t tid, struct user_regs_struct *registers)
{
    for (;;) {
        *step = (struct step){.tid = step->tid, .address = registers->rip};
        classify(step);
        if (step->kind != PTWRITE)
            return;
        step->value = registers->rax;
        registers->rip += PTWRITE_RAX_SIZE;
        finish(step, registers->rip, registers->rsp);
        ptrace(PTRACE_SETREGS, tid, 0, registers);
    }
}

static void copy_mappings(pid_t pid, const char *to_path)
{
    char path[64], line[4096];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *from = fopen(path, "r"), *to = fopen(to_path, "w");
    while (fgets(line, sizeof line, from))
        fputs(line, to);
    fclose(from);
    fclose(to);
}

static void follow(pid_t pid, int status, const char *mappings_path)
{
    for (pid_t tid = pid; tid > 0; tid = waitpid(-1, &status, __WALL)) {
        if (!WIFSTOPPED(status))
            continue;
        struct step *step = pending_step_of(tid);
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, tid, 0, &registers);
        long event = status >> 16, signal = WSTOPSIG(status);
        if (signal == SIGTRAP || signal == SIGSTOP)
            signal = 0;
        if (event == PTRACE_EVENT_EXIT) {
            finish(step, 0, registers.rsp);
            if (tid == pid)
                copy_mappings(pid, mappings_path);
        } else if (signal) {
            step->kind = SIGNAL;
        } else if (!event) {
            finish(step, registers.rip, registers.rsp);
            begin_next(step, tid, &registers);
        }
        ptrace(PTRACE_SINGLESTEP, tid, 0, signal);
    }
}

int main(int count, char **arguments)
{
    if (count < 5)
        return 2;
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(arguments[4], arguments + 4);
        _exit(127);
    }
    int status;
    waitpid(pid, &status, 0);
    if (strcmp(arguments[3], "later") == 0) {
        ptrace(PTRACE_CONT, pid, 0, 0);
        waitpid(pid, &status, 0);
    }
    if (!WIFSTOPPED(status))
        return 1;
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    memory = open(path, O_RDONLY);
    output = fopen(arguments[1], "w");
    follow(pid, status, arguments[2]);
    return fclose(output) != 0;
}

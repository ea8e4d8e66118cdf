// A JIT runtime at its smallest. It runs two functions in turn at one address, and announces each
// in a jitdump before it makes the memory executable.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    REGION_SIZE = 8192,
    CODE_SIZE = 256
};

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct load_record {
    uint32_t type, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t vma, address, code_size, index;
    char name[8];
    char code[CODE_SIZE];
};

// Refers to nothing outside itself, so a copy of its bytes runs anywhere.
static void spin(long count)
{
    for (volatile long left = count; left; left--)
        ;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int compile_and_run(int dump, char *region, const char *name, uint64_t index)
{
    struct load_record load = {.size = sizeof load,
                               .time = now(),
                               .pid = (uint32_t)getpid(),
                               .vma = (uintptr_t)region,
                               .address = (uintptr_t)region,
                               .code_size = CODE_SIZE,
                               .index = index};
    snprintf(load.name, sizeof load.name, "%s", name);
    if (write(dump, &load, sizeof load) < 0 || mprotect(region, REGION_SIZE, PROT_WRITE) != 0)
        return 1;
    memcpy(region, (const void *)spin, CODE_SIZE);
    __builtin___clear_cache(region, region + CODE_SIZE);
    if (mprotect(region, REGION_SIZE, PROT_READ | PROT_EXEC) != 0)
        return 1;
    ((void (*)(long))region)(30000000);
    return 0;
}

int main(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    int dump = open(path, O_CREAT | O_TRUNC | O_RDWR, 0644);
    struct file_header header = {0x4a695444, 1, sizeof header, 0, 0, (uint32_t)getpid(), now(), 0};
    if (write(dump, &header, sizeof header) < 0 ||
        mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        return 1;
    char *region = mmap(NULL, REGION_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return compile_and_run(dump, region, "first", 1) || compile_and_run(dump, region, "second", 2);
}

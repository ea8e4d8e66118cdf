// Makes very many of one thing, and runs code in each. Usage: stress processes|mappings|jit COUNT
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    SLOT = 16,
};

// x86-64: count the first argument down to zero, and return.
static const unsigned char countdown[SLOT] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};

static void run_at(unsigned char *code, int iterations)
{
    ((void (*)(int))code)(iterations);
}

static unsigned char *map(void *address, size_t size, int protection, int flags, int file)
{
    void *start = mmap(address, size, protection, MAP_PRIVATE | flags, file, 0);
    if (start == MAP_FAILED)
        err(1, "mmap");
    return start;
}

static void make_processes(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            err(1, "fork");
    }
}

// perf does not record munmap, so for a reader all of them stay mapped. The order is scattered.
static void make_mappings(size_t count)
{
    int file = open("countdown.bin", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || write(file, countdown, SLOT) != SLOT)
        err(1, "countdown.bin");
    unsigned char *area = map(NULL, count * 2 * PAGE, PROT_NONE, MAP_ANONYMOUS, -1);
    munmap(area, count * 2 * PAGE);
    for (size_t i = 0; i < count; i++) {
        unsigned char *page = area + i * 7919 % count * 2 * PAGE;
        run_at(map(page, PAGE, PROT_READ | PROT_EXEC, MAP_FIXED, file), 100000);
        munmap(page, PAGE);
    }
}

static void make_jit_symbols(size_t count)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *symbols = fopen(path, "wx");
    if (!symbols)
        err(1, "%s", path);
    unsigned char *area =
        map(NULL, count * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_ANONYMOUS, -1);
    for (size_t i = 0; i < count; i++) {
        memcpy(area + i * SLOT, countdown, SLOT);
        fprintf(symbols, "%lx %x compiled_%zu\n", (unsigned long)(area + i * SLOT), SLOT, i);
    }
    fclose(symbols);
    for (size_t i = 0; i < count; i++)
        run_at(area + i * SLOT, 15000);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: stress processes|mappings|jit COUNT");
    size_t count = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "processes") == 0)
        make_processes(count);
    else if (strcmp(argv[1], "mappings") == 0)
        make_mappings(count);
    else
        make_jit_symbols(count);
    return 0;
}

// Runs `spin` from memory that does not look like its file. The first argument says how.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    PAGE = 4096,
};

long spin(long rounds);
extern char huge_page[];

// `spin` has a huge page to itself, with other code before and after it.
__asm__(".section .text.sorted.1,\"ax\"\n.skip 0x1000\n.balign 0x200000\nhuge_page:\n.previous");
__asm__(".section .text.sorted.3,\"ax\"\n.skip 0x200000\n.previous");

__attribute__((noinline, section(".text.sorted.2"))) long spin(long rounds)
{
    unsigned long sum = 1;
    for (long i = 0; i < rounds; i++)
        sum = sum * 31 ^ (unsigned long)i;
    return (long)sum;
}

static void move(char *start, size_t size)
{
    void *copy = memcpy(malloc(size), start, size);
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        start)
        abort();
    memcpy(start, copy, size);
    mprotect(start, size, PROT_READ | PROT_EXEC);
    free(copy);
}

static int copy_to_memory(const char *path)
{
    int memory = memfd_create("payload", 0);
    if (sendfile(memory, open(path, O_RDONLY), NULL, INT32_MAX) <= 0)
        abort();
    return memory;
}

int main(int count, char **words)
{
    const char *how = count > 2 ? words[1] : "";
    if (strcmp(how, "huge") == 0)
        move(huge_page, HUGE_PAGE);
    if (strcmp(how, "small") == 0)
        move(huge_page, PAGE);
    if (strcmp(how, "memfd") == 0)
        fexecve(copy_to_memory(words[0]), (char *[]){words[0], "in-place", words[2], NULL},
                environ);
    puts("ready");
    fflush(stdout);
    return spin(strtol(words[count - 1], NULL, 10)) == 1;
}

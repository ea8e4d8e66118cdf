// Calls spin through two generated functions without frame pointers, for x86-64. The jitdump has
// unwind tables for one, as Python writes them. The other is named and built like .NET's methods.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef void generated(void *next, void *last);

// push %rbp; xor %ebp, %ebp; call *%rsi; pop %rbp; ret
static const uint8_t with_tables[] = {0x55, 0x31, 0xed, 0xff, 0xd6, 0x5d, 0xc3};
// push %rbx; sub $0x10, %rsp; call *%rdi; add $0x10, %rsp; pop %rbx; ret
static const uint8_t method[] = {0x53, 0x48, 0x83, 0xec, 0x10, 0xff, 0xd7,
                                 0x48, 0x83, 0xc4, 0x10, 0x5b, 0xc3};

// A CIE, an FDE for the code 8 bytes before the section, and the terminator.
static const char eh_frame[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
                               "\x18\0\0\0\x1c\0\0\0\xd8\xff\xff\xff\7\0\0\0\0"
                               "\x41\x0e\x10\x86\2\x45\x0e\x08\0\0\0"
                               "\0\0\0";

static FILE *dump;
static volatile long sink;

static void put(const void *bytes, size_t size)
{
    fwrite(bytes, size, 1, dump);
}

static void begin_record(uint32_t type, size_t body_size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put((uint32_t[]){type, (uint32_t)(16 + body_size)}, 8);
    put((uint64_t[]){(uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec)}, 8);
}

static void load(uint8_t *place, const char *name, const uint8_t *code, size_t size)
{
    memcpy(place, code, size);
    begin_record(0, 40 + strlen(name) + 1 + size);
    put((uint32_t[]){(uint32_t)getpid(), (uint32_t)getpid()}, 8);
    put((uint64_t[]){(uintptr_t)place, (uintptr_t)place, size, (uintptr_t)place}, 32);
    put(name, strlen(name) + 1);
    put(code, size);
}

static __attribute__((noinline)) void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        for (int i = 0; i < 1000000; i++)
            sink += i;
}

static __attribute__((noinline)) void enter(uint8_t *code)
{
    ((generated *)(code + 64))(code, spin);
    sink++;
}

int main(void)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!dump || code == MAP_FAILED ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    put((uint32_t[]){0x4a695444, 1, 40, 62, 0, (uint32_t)getpid(), 0, 0, 0, 0}, 40);
    begin_record(4, 24 + sizeof eh_frame);
    put((uint64_t[]){sizeof eh_frame, 0, 0}, 24);
    put(eh_frame, sizeof eh_frame);
    load(code, "tables", with_tables, sizeof with_tables);
    load(code + 64, "void [App] T::Run()[Optimized]", method, sizeof method);
    fclose(dump);
    enter(code);
    return 0;
}

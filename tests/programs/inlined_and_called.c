// A library in which `hash` and `parse` are both inlined and called, from two directories.
#define INLINED static inline __attribute__((always_inline))

volatile int sink;

#line 1 "/src/util/hash.h"
INLINED void hash(void)
{
    sink += 7;
}

#line 1 "/src/app/main.c"
INLINED void parse(void)
{
    sink *= 3;
    hash();
    sink ^= 5;
}

void walk(void)
{
    sink -= 2;
    parse();
    hash();
    sink |= 9;
}

void (*const out_of_line[])(void) = {hash, parse};

// Stands for a kernel or a module: code in several sections, with a function inlined.
static inline __attribute__((always_inline)) int checksum(volatile int *word)
{
    return *word * 31;
}

int receive(volatile int *word)
{
    return checksum(word) + *word;
}

__attribute__((section(".init.text"))) int set_up(int value)
{
    return value * value + 7;
}

__attribute__((section(".text.unlikely"), aligned(64))) int complain(int value)
{
    return value - 3;
}

const char banner[] = "Linux version 6.1.0-test (a build)";

// Sleeps three times for 20 ms.
#include <unistd.h>

static __attribute__((noinline)) int nap(void)
{
    return usleep(20000) != 0;
}

int main(void)
{
    int failures = 0;
    for (int i = 0; i < 3; i++)
        failures += nap();
    return failures;
}

// The program of the demo recording. It takes only _exit from libc and is linked statically, so
// that its one small binary names every frame on any machine.
#include <stdbool.h>
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noinline))

static bool divides(uint32_t divisor, uint32_t number)
{
    return number % divisor == 0;
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
        if (divides(divisor, number))
            return false;
    return true;
}

OUT_OF_LINE static uint32_t count_primes(uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t number = 2; number < limit; number++)
        count += is_prime(number);
    return count;
}

static uint64_t collatz_step(uint64_t number)
{
    return number % 2 ? 3 * number + 1 : number / 2;
}

OUT_OF_LINE static uint32_t collatz_length(uint64_t number)
{
    uint32_t length = 1;
    for (; number != 1; length++)
        number = collatz_step(number);
    return length;
}

OUT_OF_LINE static uint32_t longest_collatz(uint32_t limit)
{
    uint32_t longest = 0;
    for (uint32_t number = 1; number < limit; number++) {
        uint32_t length = collatz_length(number);
        longest = length > longest ? length : longest;
    }
    return longest;
}

// Each argument has a bit for each column of the next row: all of them, and those under attack.
OUT_OF_LINE static uint32_t place_queens(uint32_t all, uint32_t down, uint32_t left, uint32_t right)
{
    uint32_t solutions = down == all;
    for (uint32_t safe = all & ~(down | left | right); safe; safe &= safe - 1) {
        uint32_t queen = safe & -safe;
        solutions += place_queens(all, down | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return solutions;
}

OUT_OF_LINE int main(void)
{
    bool is_right = count_primes(2000000) == 148933 && longest_collatz(1000000) == 525 &&
                    place_queens((1 << 13) - 1, 0, 0, 0) == 73712;
    return is_right ? 0 : 1;
}

// x86-64: clears the frame pointer, where stacks end, and exits with main's result.
__attribute__((naked)) void _start(void) // NOLINT(bugprone-reserved-identifier)
{
    __asm__("xor %ebp, %ebp; call main; mov %eax, %edi; call _exit");
}

// Tests find its lines by their comments, and its instructions by the labels on them.
#define AT(label) __asm__ volatile(".globl " #label "\n" #label ": nop")

void elsewhere(void);

static inline __attribute__((always_inline)) void inner(void)
{
    AT(in_inner); // inner works
}

static inline __attribute__((always_inline)) void middle(void)
{
    AT(in_middle); // middle works
    inner();       // middle calls
}

static __attribute__((cold, noinline)) void complain(void)
{
    elsewhere();
}

int outer(int depth)
{
    AT(in_outer); // outer works
    middle();     // outer inlines
    if (depth < 0) {
        complain();
        AT(in_cold); // outer is cold
        return 0;
    }
    int result = depth ? outer(depth - 1) : 0; // outer recurses
    elsewhere();
    return result + 1;
}

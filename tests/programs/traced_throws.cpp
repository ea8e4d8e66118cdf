// Throws through a destructor, and out of a recursion. Stepping begins at the int3.
#define APART extern "C" __attribute__((noinline))

static volatile int sink;

APART void clean_up()
{
    sink = sink + 1;
}

struct Guard {
    ~Guard()
    {
        clean_up();
    }
};

APART void thrower()
{
    if (sink >= 0)
        throw 1;
}

APART void guarded()
{
    Guard guard;
    thrower();
}

APART void catcher()
{
    try {
        guarded();
    } catch (int) {
        clean_up();
    }
}

// A trace does not show which of its calls catches.
APART void nested(int depth)
{
    if (!depth) {
        thrower();
    } else if (depth == 2) {
        try {
            nested(1);
        } catch (int) {
            clean_up();
        }
    } else {
        nested(depth - 1);
    }
    sink = sink + 1;
}

APART void both()
{
    catcher();
    nested(4);
    clean_up();
    sink = sink + 1;
}

int main()
{
    catcher(); // binds the library's functions
    __asm__ volatile("int3");
    both();
    __asm__ volatile("syscall" : : "a"(231), "D"(0)); // exit_group, without the C library's steps
}

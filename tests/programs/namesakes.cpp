// Functions that share a name. Two copies of this file are compiled, with UNIT as 3 and as 5.
#define APART __attribute__((noinline))

extern volatile long sink;

namespace
{
struct Worker {
    APART void run(long rounds)
    {
        while (rounds--)
            sink += UNIT;
    }
};
} // namespace

static APART void process(long rounds)
{
    auto step = [](long value) APART { sink ^= value * UNIT; };
    while (rounds--)
        step(rounds);
}

#if UNIT == 3

void first_unit(long rounds)
{
    Worker().run(rounds);
    process(rounds);
    sink += 1;
}

#else

volatile long sink;
void first_unit(long rounds);

namespace math
{
APART void add(long a, long b)
{
    sink += a * b;
}

APART void add(long a)
{
    add(a, sink);
    sink += 2;
}

inline void only_inlined(long a, long b)
{
    sink -= a * b;
}

inline void only_inlined(long a)
{
    only_inlined(a, a);
}

APART void alone(long a)
{
    sink *= a;
}
} // namespace math

int main(int count, char **)
{
    first_unit(count);
    Worker().run(count);
    process(count);
    math::add(count);
    math::only_inlined(count);
    math::alone(count);
}

#endif

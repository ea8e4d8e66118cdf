// C++ functions of every linkage, each both inlined and out of line. Built a second time with
// -DSECOND_UNIT, it only inlines them.
#define INLINED inline __attribute__((always_inline))

extern volatile int sink;
extern void *volatile kept;

namespace
{
struct Hidden {
    INLINED static void poke(int value)
    {
        sink = sink + value;
    }
};
} // namespace

namespace shapes
{
static INLINED void file_local(int value)
{
    sink = sink ^ value;
}

static INLINED void file_local(double value)
{
    sink = sink * static_cast<int>(value);
}

static INLINED void never_out_of_line(int value)
{
    sink = sink | value;
}

template <typename Item> struct Box {
    INLINED static Item twice(Item item)
    {
        sink = sink - 2;
        return item + item;
    }
};

struct NotC4 {
    __attribute__((noinline)) explicit NotC4(int value)
    {
        sink = value;
    }
};
} // namespace shapes

static INLINED void use_all(int value)
{
    Hidden::poke(value);
    shapes::file_local(value);
    shapes::file_local(value * 0.5);
    shapes::never_out_of_line(value);
    sink = shapes::Box<int>::twice(value);
}

#ifdef SECOND_UNIT
__attribute__((noinline, used)) void second_unit(int value)
{
    use_all(value);
}
#else
volatile int sink;
void *volatile kept;

__attribute__((noinline)) void with_lambdas(int factor)
{
    auto scale = [factor](int value) __attribute__((always_inline))
    {
        sink = sink + value * factor;
    };
    auto only_inlined = [](int value) __attribute__((always_inline)) // the second lambda
    {
        sink = sink & value;
    };
    scale(3);
    only_inlined(factor);
    auto volatile method = &decltype(scale)::operator();
    (scale.*method)(4);
}

int main(int argc, char **)
{
    use_all(argc);
    with_lambdas(argc);
    shapes::NotC4 constructed(argc);
    kept = reinterpret_cast<void *>(Hidden::poke);
    kept = reinterpret_cast<void *>(static_cast<void (*)(int)>(shapes::file_local));
    kept = reinterpret_cast<void *>(shapes::Box<int>::twice);
}
#endif

// outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
using System.Runtime.CompilerServices;

class App {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long leaf(int count) {
        long total = 0;
        for (int i = 0; i < count; i++) total = (total * 31 + i) % 1000003; // hot
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long middle(int count) => leaf(count) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long outer() {
        long total = 0;
        for (int i = 0; i < 10000; i++) total += middle(20000);
        return total;
    }

    static void Main() => System.Console.WriteLine(outer());
}

// outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
public class App {
    static long leaf(int count) {
        long total = 0;
        for (int i = 0; i < count; i++) total = (total * 31 + i) % 1000003; // hot
        return total;
    }

    static long middle(int count) {
        long total = leaf(count); // calls leaf
        return total + 1;
    }

    static long outer() {
        long total = 0;
        for (int i = 0; i < 20; i++) {
            total += middle(500 + i); // calls middle
        }
        return total;
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 40000; i++) total += outer();
        System.out.println(total);
    }
}

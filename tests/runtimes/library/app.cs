// Spends its time in the standard library, whose methods are precompiled.
class App {
    static void Main() {
        var words = new string[100000];
        for (int i = 0; i < words.Length; i++) words[i] = (i * 7919L % 100003).ToString();
        for (int i = 0; i < 5; i++) System.Array.Sort((string[])words.Clone());
    }
}

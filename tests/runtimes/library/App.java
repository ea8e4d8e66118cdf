// Spends its time in the compiler.
public class App {
    public static void main(String[] arguments) {
        for (int i = 0; i < 20; i++)
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "out", "App.java");
    }
}

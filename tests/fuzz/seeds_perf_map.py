"""A map with overlapping lines, in the style of each runtime."""

SYMBOLS = [
    "JS:*fib /app/main.js:1:13",
    "LazyCompile:~ node:fs:3:7",
    "JS:sum-3-liftoff",
    "py::<module>:/app/main.py",
    "long pkg.Main$$Lambda$1/0x0000000800c01000.fib(int)",
    "Lpkg/Main;fib(I)J",
    "instance void [App] Space.Type::Run(int32)[QuickJitted]",
    "[JIT] each@a.rb:2",
    "TRACE-1$leaf$5",
    "julia_leaf_13",
    "$lists:map/2-CodeInfoPrologue",
]


def seeds(folder):
    for number, symbol in enumerate(SYMBOLS):
        text = f"7f0000001000 100 Interpreter\n0x00007f0000001020 0x20 {symbol}\r\n"
        text += f"7f0000002000 20 {symbol.replace('1', '2').replace('app', 'b')}\n"
        (folder / str(number)).write_text(text)

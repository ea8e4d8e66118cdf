"""The ways in which runtimes differ: their line records, their names and their unwind tables."""

import pytest
from support.jit_dump import JitDump
from support.jit_recording import CODE, PID, anonymous_recording, dump_recording, imported, names
from support.product import convert
from support.programs import build, record, run

LLVM_FOLDER = "llvm-IR-jit-20250101-abcdef"
# The folder of the dump, whether V8 wrote it, the symbol, its (offset, line) entries, and the lines
# that the offsets 0, 7, 8 and 0x7f of the code have.
CONVENTIONS = {
    "specification": (".", False, "f", [(0, 1), (8, 2)], [1, 1, 2, 2]),
    "late start": (".", False, "f", [(0x40, 1), (0x48, 2)], [None, None, None, 2]),
    "llvm": (LLVM_FOLDER, False, "f", [(0x40, 1), (0x48, 2), (0xBF, 3)], [1, 1, 2, 3]),
    "llvm without its bias": (LLVM_FOLDER, False, "f", [(0, 1), (8, 2)], [1, 1, 2, 2]),
    "v8": (".", True, "JS:*f /a.js:1:1", [(0x47, 1), (0x48, 2)], [None, 1, 2, 2]),
    "v8 baseline": (".", True, "JS:^f /a.js:1:1", [(0x40, 1), (0x48, 2)], [None] * 4),
    "erlang": (".", False, "m:f/1", [(-0x30, 1), (8, 2), (0x80, 0)], [1, 1, 2, 2]),
    "jvm agent": (".", False, "LMain;f()V", [(8, 1), (0x20, 2)], [1, 1, 2, None]),
    "past the code": (".", False, "f", [(0x40, 1), (0xBF, 2)], [None] * 4),
}


@pytest.mark.parametrize("producer", CONVENTIONS)
def test_line_conventions(tmp_path, producer):
    folder, is_v8, symbol, entries, expected = CONVENTIONS[producer]
    dump = JitDump(PID, v8=is_v8)
    dump.lines(1, CODE, [(offset, line, b"/a.js") for offset, line in entries])
    dump.load(1, CODE, 0x80, symbol)
    (tmp_path / folder).mkdir(exist_ok=True)
    samples = [(1, offset) for offset in (0, 7, 8, 0x7F)]
    db = imported(dump_recording(dump.write(tmp_path / folder), samples))
    assert [lines[0] for lines in db.stacks("line")] == expected


def hottest_place(db):
    return db.rows("select function, line from line_costs order by self_samples desc limit 1")[0]


def inject(data):
    injected = data.with_name("injected.data")
    run("perf", "inject", "--jit", "-i", data, "-o", injected, cwd=data.parent)
    return injected


@pytest.mark.parametrize("ids", ["", "--buildid-mmap"])
def test_lines_of_llvms_own_listener(tmp_path, monkeypatch, ids):
    monkeypatch.setenv("JITDUMPDIR", str(tmp_path))
    stores = "sink = 1; sink = 2; sink = 3; sink = 4; sink = 5; sink = 6; sink = 7; sink = 8;"
    (tmp_path / "app.c").write_text(
        f"volatile long sink;\nint main(void) {{\n{stores}\n"
        f"for (long i = 0; i < 200000000; i++) sink += i;\n{stores}\nreturn 0; }}\n"
    )
    flags = ["-O1", "-g", "-emit-llvm", "-c"]
    program = build(tmp_path / "app.bc", tmp_path / "app.c", *flags, compiler="clang")
    data = record(tmp_path / "perf.data", f"-N -k mono {ids}", "lli", "-jit-kind=mcjit", program)
    assert hottest_place(convert(data)) == hottest_place(convert(inject(data))) == ("main", 4)


def test_injected_files_without_program_headers(tmp_path):
    """perf wrote none before 6.0."""
    program = build(tmp_path / "tiny_jit", "tiny_jit.c", "-O1", "-fno-stack-protector")
    injected = inject(record(tmp_path / "perf.data", "-N -k mono", program, cwd=tmp_path))
    for path in tmp_path.glob("jitted-*.so"):
        content = bytearray(path.read_bytes())
        content[0x20:0x28], content[0x38:0x3A] = bytes(8), bytes(2)  # e_phoff and e_phnum
        path.write_bytes(content)
    assert {"first", "second"} <= set(names(convert(injected, "--symfs", "/")))


def test_injected_file_is_not_mistaken_for_one_with_the_same_code(tmp_path):
    program = build(tmp_path / "tiny_jit", "tiny_jit.c", "-O1", "-fno-stack-protector")
    injected = inject(record(tmp_path / "perf.data", "-N -k mono", program, cwd=tmp_path))
    first, second = sorted(tmp_path.glob("jitted-*.so"))
    assert {"first", "second"} <= set(names(convert(injected)))
    (tmp_path / "kept").mkdir()
    second.rename(tmp_path / "kept" / second.name)
    first.unlink()
    run("rm", "-rf", tmp_path / "home/.debug")
    db = convert(injected, "--debug-dir", tmp_path / "kept")
    costs = "select function, self_samples from function_costs where dso = '[jit]'"
    assert dict(db.rows(costs))[None] > 0 and "first" not in names(db)


def test_unwinding_records(tmp_path):
    flags = ["-O1", "-fno-omit-frame-pointer"]
    program = build(tmp_path / "jit_trampoline", "jit_trampoline.c", *flags)
    options = "-N -k mono -e cpu-clock:u -F 999 --call-graph dwarf,4096"
    db = convert(record(tmp_path / "perf.data", options, program, cwd=tmp_path))
    stacks = [stack for stack in db.stacks() if stack[0] == "spin"]
    assert len(stacks) > 10
    assert {tuple(stack[:5]) for stack in stacks} == {("spin", "tables", "T::Run", "enter", "main")}
    assert db.column(
        "select distinct stack_ending from sample_details where function = 'spin'"
    ) == ["root"]


@pytest.mark.parametrize("listed_at, expected", [(3, "T::Sort"), (1, None)])
def test_precompiled_method_in_a_mapped_file(tmp_path, listed_at, expected):
    """What was listed before the file was mapped has been freed since."""
    address, library = CODE + 0x20000000, tmp_path / "System.Private.CoreLib.dll"
    library.write_bytes(b"MZ" + bytes(0x2000))
    dump = JitDump(PID)
    dump.load(listed_at * 10**9, address, 16, "void [A] T::Sort(int32)[PreJIT]")
    recording = dump_recording(dump.write(tmp_path), [])
    recording.mmap(address, 0x1000, library, pid=PID, time=2 * 10**9)
    recording.sample(address, pid=PID, time=4 * 10**9)
    assert names(imported(recording)) == [expected]


NAMESAKES = {
    "JS:*run /app/a.js:3:5": "run (a.js:3)",
    "JS:^run /app/a.js:3:5": "run (a.js:3)",
    "JS:*run /app/a.js:19:5": "run (a.js:19:5)",
    "JS:*run /app/a.js:19:40": "run (a.js:19:40)",
    "JS:*run /app/x/index.js:1:1": "run (x/index.js)",
    "JS:*run /app/y/index.js:1:1": "run (y/index.js)",
    "JS:*GET /users /app/a.js:30:1": "GET /users",
    "JS:*GET /orders /app/a.js:31:1": "GET /orders",
    "JS:* /app/x/index.js:2:1": "(anonymous x/index.js:2:1)",
    "JS:* /app/y/index.js:2:1": "(anonymous y/index.js:2:1)",
    "py::<module>:/lib/json/__init__.py": "<module> (json/__init__.py)",
    "py::<module>:/lib/re/__init__.py": "<module> (re/__init__.py)",
    "py::main:/app/a.py": "main (a.py)",
    "py::main:/app/b.py": "main (b.py)",
    "long p.M.sum(int)": "p.M.sum(int)",
    "long p.M.sum(long[], p.M)": "p.M.sum(long[], p.M)",
    "Lp/M;max(I)I": "p.M.max(int)",
    "Lp/M;max([JLp/M;)J": "p.M.max(long[], p.M)",
    "void p.M$$Lambda/0x00007f0800c01000.run()": "p.M$$Lambda.run (#1)",
    "void p.M$$Lambda/0x00007f0800c02000.run()": "p.M$$Lambda.run (#2)",
    "void [A] T::Add(int32)[QuickJitted]": "T::Add(int32)",
    "void [A] T::Add(int32)[OptimizedTier1]": "T::Add(int32)",
    "void [A] T::Add(string)[PreJIT]": "T::Add(string)",
    "julia_norm_99": "norm (#1)",
    "julia_norm_100": "norm (#2)",
    "[JIT] each@a.rb:2": "each (a.rb:2)",
    "[JIT] each@a.rb:9": "each (a.rb:9)",
}


@pytest.mark.parametrize("step", [1, 2], ids=["all sampled", "half sampled"])
@pytest.mark.parametrize("kind", ["perf map", "jitdump"])
def test_namesakes_are_told_apart(tmp_path, kind, step):
    """A name must not depend on which of its namesakes have samples."""
    offsets = range(0, 16 * len(NAMESAKES), 16)
    if kind == "jitdump":
        dump = JitDump(PID)
        for offset, symbol in zip(offsets, NAMESAKES):
            dump.load(1, CODE + offset, 16, symbol)
        recording = dump_recording(dump.write(tmp_path), [(1, each) for each in offsets[::step]])
    else:
        lines = [f"{CODE + offset:x} 10 {symbol}\n" for offset, symbol in zip(offsets, NAMESAKES)]
        (tmp_path / f"perf-{PID}.map").write_text("".join(lines))
        recording = anonymous_recording(*offsets[::step])
    assert names(imported(recording, "--debug-dir", tmp_path)) == list(NAMESAKES.values())[::step]

"""The names of functions: demangled, and never one name for two functions."""

import resource
import shutil

import pytest
from support.oracle import code_addresses, functions_of, resolve
from support.product import convert, perf2db
from support.programs import PROGRAMS, build, record, run

APART = "__attribute__((noinline))"


def names_of(binary, wanted):
    """The outermost name at the start of each function whose symbol contains `wanted`."""
    starts = [start for start, _, symbol in functions_of(binary) if wanted in symbol]
    return sorted(frames[-1].name for frames in resolve(binary, starts).values())


def library_with_symbols(folder, symbols):
    text = "".join(f'.type "{s}",@function\n"{s}": ret\n.size "{s}",1\n' for s in symbols)
    (folder / "code.s").write_text(text)
    return build(folder / "code.so", folder / "code.s", "-shared", "-nostdlib")


def test_ocaml_symbols(tmp_path):
    names = {
        "camlDemo__$2b$21_81": "Demo.+!",
        "camlStdlib__List__map2_287": "Stdlib.List.map2",
        "camlStdlib__List.rev_append_99": "Stdlib.List.rev_append",
        "camlDemo__entry": "Demo.entry",
        "caml_apply2": "caml_apply2",
        "camlIdl_free": "camlIdl_free",
    }
    assert names_of(library_with_symbols(tmp_path, names), "caml") == sorted(names.values())


def test_a_long_symbol_is_demangled_whatever_the_stack_limit(tmp_path):
    library = library_with_symbols(tmp_path, ["_ZN2ns9000" + "f" * 9000 + "Ev"])
    ((start, _, _),) = functions_of(library)

    def limit_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (512 << 10, 512 << 10))

    for _ in range(10):
        done = perf2db("resolve", "--threads=1", library, hex(start), preexec_fn=limit_stack)
        assert "\tns::fff" in done.stdout


def test_ocaml_functions_of_one_name_are_numbered(tmp_path):
    library = library_with_symbols(tmp_path, ["camlDemo__go_87", "camlDemo__go_156"])
    assert names_of(library, "caml") == ["Demo.go (#1)", "Demo.go (#2)"]


def program_of(folder, files, *flags, compiler="gcc"):
    """Builds a program from the text of each of its files."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"extern volatile long sink;\n{text}\n")
    sources = [name for name in files if not name.endswith(".h")]
    run(compiler, *sources, *flags, "-o", "program", cwd=folder)
    return folder / "program"


def with_statics(first, second, how=APART):
    """Two files have a static `process`. The first one's takes three quarters of the time."""
    files = {
        name: f"static {how} void process(long n) {{ while (n--) sink += n * {factor}; }}\n"
        f"{APART} void {caller}(long n) {{ process(n); sink++; }}"
        for name, caller, factor in ((first, "a", 97), (second, "b", 99))
    }
    files["main.c"] = (
        "volatile long sink; void a(long), b(long);\n"
        "int main(int count, char **v) { a(count * 90000000L); b(count * 30000000L); }"
    )
    return files


def all_names(binary):
    return {f.name for frames in resolve(binary, code_addresses(binary)).values() for f in frames}


@pytest.mark.parametrize(
    "command",
    [
        "gcc -g",
        "gcc",
        "gcc -g1",
        "gcc -g -flto",
        "gcc -g -gsplit-dwarf",
        "gcc -fuse-ld=gold",
        "gcc -fuse-ld=mold",
        "clang -g",
        "clang -gline-tables-only -fuse-ld=lld",
    ],
)
def test_static_functions_of_two_files(tmp_path, command):
    compiler, *flags = command.split()
    binary = program_of(tmp_path, with_statics("a.c", "b.c"), "-O1", *flags, compiler=compiler)
    assert names_of(binary, "process") == ["process (a.c)", "process (b.c)"]


@pytest.mark.parametrize(
    "flags, names",
    [
        ("-g", ["process (x/util.c)", "process (y/util.c)"]),
        ("", ["process (#1)", "process (#2)"]),
        ("-flto", ["process (#1)", "process (#2)"]),
    ],
)
def test_static_functions_of_two_files_with_one_name(tmp_path, flags, names):
    binary = program_of(tmp_path, with_statics("x/util.c", "y/util.c"), "-O1", *flags.split())
    assert names_of(binary, "process") == names


def test_a_name_does_not_depend_on_what_else_was_sampled(tmp_path):
    binary = program_of(tmp_path, with_statics("a.c", "b.c"), "-O1", "-g")
    start = min(start for start, _, symbol in functions_of(binary) if symbol == "process")
    assert resolve(binary, [start])[start][0].name == "process (a.c)"


@pytest.mark.parametrize("how", [APART, "inline __attribute__((always_inline))"])
def test_static_functions_have_a_cost_each(tmp_path, how):
    binary = program_of(tmp_path, with_statics("a.c", "b.c", how), "-O1", "-g")
    database = convert(record(tmp_path / "perf.data", "-F 2000", binary))
    query = "select function from function_costs order by self_samples desc limit 2"
    assert sorted(database.column(query)) == ["process (a.c)", "process (b.c)"]


def test_a_headers_static_function_is_one_and_a_global_keeps_its_name(tmp_path):
    files = {
        "include/shared.h": f"static {APART} void shared(long n) {{ sink += n; }}",
        "x/a.c": '#include "../include/shared.h"\nvoid twin(long n) { shared(n); sink++; }',
        "main.c": f'#include "include/shared.h"\nstatic {APART} void twin(long n) {{ sink *= n; }}'
        "\nvolatile long sink; int main(int n, char **v) { shared(n); twin(n); }",
    }
    binary = program_of(tmp_path, files, "-O1", "-g")
    assert names_of(binary, "shared") == ["shared", "shared"]
    assert names_of(binary, "twin") == ["twin", "twin (main.c)"]


@pytest.mark.parametrize("command", ["g++ -g", "g++", "clang++ -g"])
def test_cpp_namesakes(tmp_path, command):
    compiler, *flags = command.split()
    for name, unit in (("a", 3), ("b", 5)):
        source = shutil.copy(PROGRAMS / "namesakes.cpp", tmp_path / f"{name}.cpp")
        options = ["-O1", "-c", f"-DUNIT={unit}", *flags]
        build(tmp_path / f"{name}.o", source, *options, compiler=compiler)
    binary = build(tmp_path / "program", tmp_path / "a.o", tmp_path / "b.o", compiler=compiler)
    names = all_names(binary)
    assert {"math::add(long)", "math::add(long, long)", "math::alone"} < names
    for file in ("a.cpp", "b.cpp"):
        assert {f"process ({file})", f"(anonymous namespace)::Worker::run ({file})"} < names
        assert [name for name in names if name and name.endswith(f"operator() ({file})")]
    for frames in resolve(binary, code_addresses(binary)).values():
        assert len({frame.name for frame in frames}) == len(frames), "it looks like recursion"
    assert ("math::only_inlined(long)" in names) == bool(flags)


def test_rust_closures_of_one_function(tmp_path, monkeypatch):
    monkeypatch.delenv("HOME")
    source = tmp_path / "two.rs"
    source.write_text(
        "fn main() {\n let a = |x: u32| x + 1;\n let b = |x: u32| x * 3;\n"
        ' println!("{}", a(b(2)));\n}\n'
    )
    binary = build(tmp_path / "two", source, "-g", compiler="rustc")
    first, second = names_of(binary, "3two4main2")
    assert first != second and "closure" in first and "closure" in second

"""The costs that annotate gives to lines and instructions."""

import re
from collections import Counter

import pytest
from support.annotated import TEXT, Annotated, annotate, line_of
from support.jit_dump import JitDump
from support.oracle import llvm_resolve
from support.perf_writer import KERNEL, KERNEL_START, Recording
from support.product import PERF2DB, convert, perf2db
from support.programs import build, record, run
from support.released_database import format_version, restore_release
from support.toy_profiles import Library, add_up, query, random_samples

STACKS = [
    ("in_outer",),
    ("in_middle", "return"),
    ("in_inner", "return", "return", "return"),
    ("in_cold",),
    ("call", "return"),
]


@pytest.fixture
def library(tmp_path):
    return Annotated(tmp_path / "project")


def costs_of(rows):
    return [
        (r["inline_depth"], r["function"], r["line"], r["self_period"], r["total_period"])
        for r in rows
    ]


def test_lines_and_inlined_calls(library, target):
    convert(library.record(STACKS), target=target)
    assert costs_of(annotate(target, "--function", "outer")) == [
        (0, "outer", line_of("outer works"), 1, 1),
        (0, "outer", line_of("outer inlines"), 0, 110),
        (1, "middle", line_of("middle calls"), 0, 100),
        (2, "inner", line_of("inner works"), 100, 100),
        (1, "middle", line_of("middle works"), 10, 10),
        (0, "outer", line_of("outer is cold"), 1000, 1000),
        (0, "outer", line_of("outer recurses"), 10000, 10110),
    ]
    assert costs_of(annotate(target, "--function", "middle")) == [
        (0, "middle", line_of("middle works"), 10, 10),
        (0, "middle", line_of("middle calls"), 0, 100),
        (1, "inner", line_of("inner works"), 100, 100),
    ]


def test_the_listing_shows_a_short_function_whole(library):
    text = perf2db("annotate", library.record(STACKS), "--full").stdout
    assert text.startswith("outer in lib.so: self 99.01% (100.00% with inlined code), total 100")
    assert re.findall(r"\d+ \| ?(.*)", text) == TEXT[TEXT.index("int outer") :].splitlines()
    assert re.search(r" 1 +90.00% +90.99% +\d+ \|.*outer recurses", text)
    assert re.search(r" 1 +0.90% +0.90% +: +> inner at annotated.c:\d+: .*inner works", text)


def test_the_selection_decides_the_function_and_its_costs(library):
    recording = library.record([("in_outer",), ("in_inner",), ("in_middle",)])
    assert annotate(recording)[0]["function"] == "middle"
    assert annotate(recording, "--where", "period < 100")[0]["function"] == "inner"
    assert costs_of(annotate(recording, "--no-inline")) == [
        (0, "outer", line_of("outer works"), 1, 1),
        (0, "outer", line_of("outer inlines"), 110, 110),
    ]
    for options, message in [
        (["--function", "oute"], "similar names: 'outer'"),
        (["--dso", "lib"], "similar names: 'lib.so'"),
        (["--function", "inner", "--ignore", "inner"], "no sample of the selection has"),
    ]:
        assert message in perf2db("annotate", recording, *options, status=1).stderr


def test_recursion_counts_a_sample_once(tmp_path):
    toy = Library(tmp_path / "toy.so", "abc")
    samples = random_samples(15, "abc", 300)
    rows = annotate(toy.write(samples), "--function", "b")
    totals = add_up(samples, lambda s: [toy.line(f) for f in s.stack if f[0] == "b"])
    selves = add_up(samples, lambda s: [toy.line(f) for f in s.stack[-1:] if f[0] == "b"])
    assert {row["line"]: row["total_period"] for row in rows} == totals
    assert {row["line"]: row["self_period"] for row in rows} == selves


def test_a_call_and_its_return_address_are_one_instruction(library):
    rows = annotate(library.record(STACKS), "--asm")
    at = library.labels
    costs = {r["address"]: (r["self_period"], r["total_period"]) for r in rows if r["total_period"]}
    assert costs == {
        at["in_outer"]: (1, 1),
        at["in_middle"]: (10, 10),
        at["in_inner"]: (100, 100),
        at["in_cold"]: (1000, 1000),
        at["call"]: (10000, 10110),
    }
    assert {row["symbol"] for row in rows} == {"outer", "outer.cold"}
    (call,) = [row["instruction"] for row in rows if row["address"] == at["call"]]
    assert re.fullmatch(r"call +\w+ <outer>", call)
    assert any(row["instruction"].endswith("<elsewhere@plt>") for row in rows)
    inlined = annotate(library.record(STACKS), "--asm", "--function", "inner")
    assert [(row["address"], row["instruction"]) for row in inlined] == [(at["in_inner"], "nop")]


@pytest.mark.parametrize("arch", ["aarch64", "riscv64", "i686"])
def test_other_architectures(tmp_path, arch):
    library = Annotated(tmp_path / "project", compiler=f"{arch}-linux-gnu-gcc")
    rows = annotate(library.record(arch=arch), "--asm")
    listing = run(f"{arch}-linux-gnu-objdump", "-d", "--no-show-raw-insn", library.path)
    theirs = {int(a, 16): word for a, word in re.findall(r"^ +(\w+):\t(\S+)", listing, re.M)}
    assert len(rows) > 10
    assert all(row["instruction"].split()[0] == theirs[row["address"]] for row in rows)


def test_only_profiles_of_one_build_are_added_up(tmp_path, target):
    old = Annotated(tmp_path / "project", compiler="clang")
    convert(old.record(), target=target)
    convert(old.record([("in_outer",)] * 2), target=target)
    new = Annotated(tmp_path / "project", compiler="clang", text=b"\n\n" + TEXT.encode())
    convert(new.record(), target=target)
    line = line_of("outer works")
    rows = annotate(target, "--profile", "all")
    assert [(r["build_id"], r["line"], r["self_period"], bool(r["source"])) for r in rows] == [
        (old.build_id, line, 12, False),
        (new.build_id, line + 2, 1, True),
    ]
    done = perf2db("annotate", target, "--profile", "all", "--asm")
    assert "lib.so is another build than the recorded one" in done.stderr
    first, second = done.stdout.split("outer in lib.so")[1:]
    assert "2 profiles" in first and "nop" not in first and "nop" in second


def test_instantiations_share_a_listing(tmp_path):
    source = tmp_path / "sums.cpp"
    source.write_text(
        "template <int N> __attribute__((noinline)) void spin() {\n"
        "    for (volatile long i = 0; i < 10000000; i = i + N) ;\n"
        "    if constexpr (N < 7) spin<N + 1>();\n"
        "}\n"
        "int main() { spin<1>(); }\n"
    )
    program = build(tmp_path / "sums", source, "-O1", "-g", "-std=c++17", compiler="g++")
    database = convert(record(tmp_path / "perf.data", "-F 20000", program))
    text = perf2db("annotate", database, "--function", "spin").stdout
    count = database.value(
        "select sum(self_samples) from function_costs where function like 'spin<%'"
    )
    rows = annotate(database, "--function", "spin")
    assert sum(row["self_samples"] for row in rows) == count
    assert text.count("volatile") == 1 and text.count("% spin<") == 5 and "and 2 more" in text


def test_libc_against_perf_annotate_and_llvm_symbolizer(tmp_path):
    source = tmp_path / "churn.c"
    source.write_text(
        "#include <stdlib.h>\nvoid *kept[4096];\nint main(void) {\n"
        "    for (unsigned i = 0; i < 1500000; i++) {\n"
        "        free(kept[i * 7 % 4096]);\n"
        "        kept[i * 7 % 4096] = malloc(1100 + i * 2654435761u % 3000);\n"
        "    }\n}\n"
    )
    recording = record(tmp_path / "perf.data", "-F 10000", build(tmp_path / "churn", source, "-O1"))
    report = run("perf", "annotate", "-i", recording, "--stdio", "-n", "--no-source", "_int_malloc")
    theirs = {int(a, 16): int(n) for n, a in re.findall(r"^ +(\d+) +: +(\w+): ", report, re.M)}
    rows = annotate(recording, "--function", "_int_malloc", "--asm")
    assert sum(theirs.values()) > 20
    assert {row["address"]: row["self_samples"] for row in rows} == theirs

    libc = convert(recording).value("select path from dsos where name = 'libc.so.6'")
    sampled = [address for address, count in theirs.items() if count]
    expected = Counter()
    for address, frames in llvm_resolve(libc, sampled).items():
        expected[frames[-1].line] += theirs[address]
    rows = annotate(recording, "--function", "_int_malloc")
    assert {r["line"] or 0: r["total_samples"] for r in rows if not r["inline_depth"]} == expected


def test_a_long_function_is_folded_without_losing_cost(tmp_path):
    padding = "".join(f"    AT(step{n});\n" for n in range(200))
    text = TEXT.replace("    middle(); ", f"{padding}    middle(); ")
    library = Annotated(tmp_path / "project", text=text.encode())
    recording = library.record([("step20",), ("step60",), ("step100",), ("step150",), ("step199",)])
    listing = perf2db("annotate", recording).stdout
    assert "step150" in listing and "step20" not in listing and len(listing.splitlines()) < 25
    assert sum(map(int, re.findall(r"^ +(\d+) +[\d.]+%", listing, re.M))) == 5
    assert perf2db("annotate", recording, "--full").stdout.count("AT(step") == 200


def test_a_database_of_version_1(target):
    restore_release(target)
    (top, *_) = query(target, "top-functions", "--profile", 1)
    rows = annotate(target, "--profile", 1, "--function", top["function"])
    own = [row for row in rows if not row["inline_depth"]]
    assert sum(row["self_period"] for row in own) == top["self_period"]
    assert format_version(target) == 1


@pytest.mark.parametrize("is_merged", [False, True])
def test_jit_code(tmp_path, is_merged):
    dump = JitDump()
    dump.load(1, 0x5000, 16, "compiled")
    recording = Recording(clock=(0, 0))
    recording.event("cpu-clock")
    recording.mmap(0x9000, 0x1000, dump.write(tmp_path))
    recording.mmap(0x5000, 0x1000, "//anon")
    recording.sample(ip=0x5004)
    source = recording.write(tmp_path / "perf.data")
    if is_merged:  # a profile merged across architectures has none, but each binary has its own
        other = Recording(arch="aarch64")
        other.event("cpu-clock")
        other.sample(ip=0x7000)
        files = source, other.write(tmp_path / "other.data")
        source = tmp_path / "merged.db"
        perf2db(*files, "--merge", "--symfs", "/", "-o", source)
    rows = annotate(source, "--function", "compiled", "--asm", "--symfs", "/")
    assert len(rows) > 1
    assert [(r["symbol"], r["address"]) for r in rows if r["self_samples"]] == [
        ("compiled", 0x5004)
    ]


def test_other_commands_do_not_load_libopcodes():
    assert "libopcodes" not in run("readelf", "-d", PERF2DB)


def test_the_kernel_needs_its_image(tmp_path):
    image = Annotated(tmp_path / "linux", "-Wl,--defsym=_text=0x1000")
    recording = Recording()
    recording.event("cpu-clock")
    recording.kernel_mmap(build_id=image.build_id)
    recording.sample(ip=KERNEL_START + image.labels["in_outer"] - 0x1000, mode=KERNEL)
    database = convert(recording.write(tmp_path / "perf.data"), "--vmlinux", image.path)
    assert "give it as --vmlinux" in perf2db("annotate", database, "--asm").stderr
    text = perf2db("annotate", database, "--asm", "--vmlinux", image.path).stdout
    assert re.search(rf"100.00% +{image.labels['in_outer']:x} \| +nop", text)
    assert "outer works" in text and "a kernel patches" in text


@pytest.mark.parametrize("operands", [(), ("perf.db", "main")])
def test_it_takes_one_source(operands):
    assert "give one database or recording" in perf2db("annotate", *operands, status=2).stderr

"""Identical functions that the linker or the compiler folded into one."""

import pytest
from support.debug_packages import system_libc
from support.oracle import functions_of, resolve
from support.product import convert, perf2db
from support.programs import build, record, run

LOOP = "{{ long s = 1; for (long i = 0; i < n; i++) s = {0}(s, i); return s; }}"
SUM = "static inline long {0}(long s, long i) {{ return s * 31 ^ i; }}\n"
SUM += "LINKAGE __attribute__((noinline)) long sum_{0}s(long n) " + LOOP + "\n"
SUM += "long use_{0}s(long n) {{ return sum_{0}s(n) + {1}; }}\n"
MAIN = """
long use_prices(long), use_weights(long);
__attribute__((noinline)) long real(long n) { return n * n + 7; }
#ifndef __cplusplus
long another_name(long) __attribute__((alias("real")));
#endif
int main(int count, char **words)
{
    return (count > 5 ? use_prices(count) : use_weights(count * 100000000L)) == real(count);
}
"""
BOTH = "sum_prices | sum_weights"
ICF = "-fno-ipa-icf -ffunction-sections -Wl,--icf=all -fuse-ld="


def program(folder, command, linkage="", one_file=True):
    prices, weights = SUM.format("price", 1), SUM.format("weight", 2)
    (folder / "a.c").write_text(prices + weights * one_file + MAIN)
    (folder / "b.c").write_text(weights * (not one_file))
    compiler, *flags = command.split()
    flags += [folder / "b.c", "-O2", f"-DLINKAGE={linkage}"]
    return build(folder / "program", folder / "a.c", *flags, compiler=compiler)


def frames_in(binary, wanted):
    """Each distinct chain of names and lines in the functions whose symbols contain `wanted`."""
    spans = {(start, size) for start, size, symbol in functions_of(binary) if wanted in symbol}
    chains = resolve(binary, [a for start, size in spans for a in range(start, start + size)])
    return {tuple((frame.name, frame.line) for frame in chain) for chain in chains.values()}


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("linkage", ["", "static"])
@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_by_the_linker(tmp_path, linker, linkage, one_file):
    binary = program(tmp_path, f"gcc -g {ICF}{linker}", linkage, one_file)
    assert frames_in(binary, "sum_") == {((BOTH, 0),)}
    assert frames_in(binary, "real") == {(("real", 5 + 3 * one_file + 1),)}


@pytest.mark.parametrize(
    "command, linkage",
    [
        ("gcc -g", "static"),
        ("gcc", "static"),
        ("gcc -g -flto", ""),
        ("g++ -g", "static"),
        (f"gcc {ICF}lld", ""),
        (f"g++ -g {ICF}mold", ""),
    ],
)
def test_folded_by_the_compiler_or_without_dwarf(tmp_path, command, linkage):
    assert frames_in(program(tmp_path, command, linkage), "sum_") == {((BOTH, 0),)}


@pytest.mark.parametrize("one_file", [True, False])
def test_folded_by_a_mold_that_drops_the_symbols(tmp_path, one_file):
    binary = program(tmp_path, f"gcc -g {ICF}mold", "", one_file)
    run("objcopy", "--strip-symbol=sum_weights", binary)  # as mold 2 does
    assert frames_in(binary, "sum_") == {(("sum_prices | ...", 0),)}
    assert {name for chain in frames_in(binary, "use_p") for name, _ in chain} == {"use_prices"}


def test_instantiations_of_one_template_keep_their_lines(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "template <class T> __attribute__((noinline)) T *after(T **p) { return p[1]; }\n"
        "int main(int, char **v) { return after(v) == (char *)after((int **)v); }\n"
    )
    flags = f"-O2 -g {ICF}lld".split()
    binary = build(tmp_path / "program", tmp_path / "a.cpp", *flags, compiler="g++")
    assert frames_in(binary, "after") == {(("after<char> | after<int>", 1),)}


def test_symbolize_takes_back_a_name_that_only_seemed_certain(tmp_path):
    binary = program(tmp_path, f"gcc -g {ICF}lld")
    whole = binary.read_bytes()
    run("objcopy", "--strip-symbol=sum_weights", binary)
    database = convert(record(tmp_path / "perf.data", "-N -F 2000", binary))
    query = "select distinct symbol from sample_details where symbol like 'sum%'"
    assert database.column(query) == ["sum_prices"]
    binary.unlink()
    (tmp_path / "whole").write_bytes(whole)
    perf2db("symbolize", database, "--debug-dir", tmp_path)
    assert database.column(query) == [BOTH]


def test_libc_aliases_are_not_taken_for_folding():
    libc = system_libc()
    exported = [line.split() for line in run("nm", "-D", "--defined-only", libc).splitlines()]
    starts = {int(address, 16) for address, kind, _ in exported if kind in "TW"}
    assert not [f[-1].name for f in resolve(libc, starts).values() if " | " in (f[-1].name or "")]


@pytest.mark.parametrize(
    "command, remedy, mended",
    [
        (f"gcc -g {ICF}lld", "link without --icf", "gcc -g -fno-ipa-icf -fuse-ld=lld"),
        ("gcc -g", "compile with -fno-ipa-icf", "gcc -g -fno-ipa-icf"),
    ],
)
def test_the_remedy_gives_the_function_that_ran(tmp_path, command, remedy, mended):
    def hottest(command):
        binary = program(tmp_path, command, "static")
        database = convert(record(tmp_path / "perf.data", "-F 2000", binary))
        query = "select symbol from sample_details group by 1 order by count(*) desc limit 1"
        remedies = "select remedy from dsos where name = 'program'"
        return database.value(query), database.value(remedies)

    name, given = hottest(command)
    assert name == BOTH and given.startswith(remedy)
    assert hottest(mended) == ("sum_weights", None)

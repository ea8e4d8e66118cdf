"""V8 names the file of the outer function for code that it has inlined from another script."""

import shutil

import pytest
from support.jit_dump import JitDump
from support.jit_recording import CODE, PID, dso, dump_recording, imported
from support.product import convert
from support.programs import PROGRAMS, record, run

OWN = [(10, 5), (11, 9), (12, 5)]
INLINED = [(11, 9), (12, 7), (13, 7), (90, 3)]  # the first is the outer function's too
REMEDY = "--no-baseline-batch-compilation"


def places(folder, *others, tier="*"):
    """The file and line of each position of f's optimized code, in a dump that has `others` too."""
    dump, positions = JitDump(PID, v8=True), sorted({*OWN, *INLINED})
    for number, (symbol, listed) in enumerate([(f"JS:{tier}f /a.js:10:1", positions), *others]):
        file = symbol.split()[1].split(":")[0].encode()
        address = CODE + 0x100 * number
        dump.lines(1, address, [(0x40 + n, position, file) for n, position in enumerate(listed)])
        dump.load(1, address, 0x80, symbol)
    db = imported(dump_recording(dump.write(folder), [(2, n) for n in range(len(positions))]))
    found = [line and file for (file,), (line,) in zip(db.stacks("file"), db.stacks("line"))]
    assert all(line in (None, at[0]) for (line,), at in zip(db.stacks("line"), positions))
    return dict(zip(positions, found)), dso(db, "remedy", "jitdump")


def test_baseline_code_tells_the_scripts_apart(tmp_path):
    found, remedy = places(tmp_path, ("JS:^f /a.js:10:1", OWN), ("JS:^g /b.js:11:1", INLINED))
    assert found == {**dict.fromkeys(OWN, "/a.js"), **dict.fromkeys(INLINED, "/b.js"), OWN[1]: None}
    assert remedy is None


def test_a_position_that_another_script_has_by_chance_says_nothing(tmp_path):
    stranger = [(10, 5), (90, 3), *((line, 1) for line in range(20, 60))]
    found, _ = places(tmp_path, ("JS:^f /a.js:10:1", OWN), ("JS:^h /c.js:9:1", stranger))
    assert found == {**dict.fromkeys(INLINED), **dict.fromkeys(OWN, "/a.js")}


def test_without_baseline_code_the_function_still_claims_its_first_lines(tmp_path):
    found, _ = places(tmp_path, ("JS:^h /c.js:9:1", OWN))
    assert [found[position] for position in [*OWN, (13, 7)]] == [None, None, None, "/a.js"]


def test_without_baseline_code_a_distant_line_is_left_out(tmp_path):
    found, remedy = places(tmp_path)
    assert (found[10, 5], found[90, 3]) == ("/a.js", None) and REMEDY in remedy


def test_maglev_has_only_the_lines_that_baseline_code_confirms(tmp_path):
    assert not any(places(tmp_path, tier="o+")[0].values())
    by_chance = "JS:^h /a.js:89:1", [(90, 3), (91, 3)]
    found, _ = places(tmp_path, ("JS:^f /a.js:10:1", OWN), by_chance, tier="o+")
    assert [position for position in found if found[position]] == OWN


@pytest.mark.parametrize("options, blank_lines", [([], 100), ([REMEDY], 100), ([REMEDY], 12)])
def test_real_node(tmp_path, options, blank_lines):
    outer, inner = tmp_path / "inlining.js", tmp_path / "inlined.js"
    shutil.copy(PROGRAMS / outer.name, outer)
    inner.write_text("\n" * blank_lines + (PROGRAMS / inner.name).read_text())
    command = ["node", "--perf-prof", *options, outer]
    data = record(tmp_path / "perf.data", "-N -k mono", *command, cwd=tmp_path)
    lines = "select distinct file, line from sample_details where function = 'churn' and line > 0"
    true_places = {(str(outer), line) for line in range(4, 10)}
    true_places |= {(str(inner), blank_lines + line) for line in range(2, 7)}
    found = set(convert(data).rows(lines))
    assert not found - true_places
    if options:
        assert str(inner) in dict(found)
    if blank_lines == 100:  # perf inject keeps no columns, so only the distance can tell
        injected = tmp_path / "injected.data"
        run("perf", "inject", "--jit", "-i", data, "-o", injected, cwd=tmp_path)
        assert not set(convert(injected).rows(lines)) - true_places

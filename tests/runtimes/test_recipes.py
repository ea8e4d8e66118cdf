"""Each recipe of the manual gives what the manual says, no less than perf, and nothing false.

With `PYTEST_FLAGS=-s` it prints the figures for the manual's table.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from runtimes.recipes import recipes, record_with, remove_runtime_files
from support.product import convert
from support.programs import run

SHAPE = ["leaf", "middle", "outer"]
MARKS = {"leaf": "hot", "middle": "calls leaf", "outer": "calls middle"}
RECIPES = recipes()


@pytest.fixture
def record(use_runtime, tmp_path, monkeypatch):
    databases = []

    def record(recipe, programs):
        folder = use_runtime(recipe.folder)
        databases.append(record_with(recipe, programs, folder, tmp_path / "work", monkeypatch))
        return databases[-1]

    yield record
    for db in databases:
        remove_runtime_files(db)


def shape_name(function):
    found = re.fullmatch(r"(?:\w+(?:\.|::?))?(leaf|middle|outer)(?:/\d)?", function or "")
    return found and found[1]


def shape_frames(db):
    """For each sample that is in `leaf`: its frames in the shape, as (name, file, line)."""
    stacks = zip(db.stacks(), db.stacks("file"), db.stacks("line"))
    frames = (
        [(shape_name(name), file, line) for name, file, line in zip(*stack) if shape_name(name)]
        for stack in stacks
    )
    return [stack for stack in frames if stack and stack[0][0] == "leaf"]


def marked_lines(work, runtime):
    suffix = {"node": "js", "julia": "jl", "erlang": "erl"}.get(runtime, runtime)
    (source,) = work.glob(f"?pp.{suffix}")
    lines = list(enumerate(source.read_text().splitlines(), 1))[1:]
    return source.name, {
        name: next(number for number, text in lines if text.endswith(" " + mark))
        for name, mark in MARKS.items()
    }


def share(items, test):
    return sum(map(bool, map(test, items))) / len(items)


def check_lines(stacks, source, lines, may_lack=()):
    """Returns the share of frames that have the marked line."""
    # Julia gives the lines of the operators that it inlines, which are in its own library.
    frames = [frame for stack in stacks for frame in stack if frame[1] and frame[2]]
    own = [frame for frame in frames if Path(frame[1]).name == source]
    assert all(file.endswith(".jl") or Path(file).name == source for _, file, _ in frames)
    # V8 itself gives a call the line of the loop around it where it has peeled that loop.
    for name in SHAPE:
        found = [line for function, _, line in own if function == name]
        assert found or name in may_lack, f"{name} has no lines"
        assert not found or share(found, lambda line: line == lines[name]) > 0.85
    return share(stacks, lambda stack: stack[0][2])


def perfs_stacks(work, recipe):
    """For each sample, the symbols of its JIT frames, as perf gives them after `perf inject`."""
    data = work / "perf.data"
    if recipe.has_jitdump:
        data = work / "injected.data"
        run("perf", "inject", "--jit", "-i", "perf.data", "-o", data, cwd=work, timeout=900)
    text = run(
        *("perf", "script", "-i", data, "--no-inline", "--no-demangle", "-F", "time,ip,sym,dso"),
        errors="replace",
        timeout=900,
    )
    pattern = r"^\t *\w+ (.*) \(.*(?:perf-\d+\.map|jitted-[\d-]*\.so)\)$"
    return [
        [name for name in re.findall(pattern, sample, re.MULTILINE) if name != "[unknown]"]
        for sample in re.split(r"^ *\d+\.\d+: *$", text, flags=re.MULTILINE)[1:]
    ]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.title)
def test_program_of_known_shape(recipe, each_perf, record, tmp_path):
    work = tmp_path / "work"
    db = record(recipe, "shape")
    stacks = shape_frames(db)
    assert len(stacks) > 0.3 * db.value("select count(*) from samples")
    callers = [[name for name, _, _ in stack] for stack in stacks]
    whole = share(callers, lambda names: names == SHAPE)
    # A chain of frame pointers skips a caller during a function's first and last instructions.
    # How many samples fall there depends on the processor.
    assert share(callers, lambda names: names == SHAPE[: len(names)]) > 0.92
    assert whole > 0.9 if recipe.has_callers else whole == 0
    if recipe.has_lines:
        with_line = check_lines(stacks, *marked_lines(work, recipe.runtime))
        assert with_line > 0.9
    else:
        with_line = share(stacks, lambda stack: stack[0][2])
        assert with_line == 0

    theirs = [" ".join(symbols) for symbols in perfs_stacks(work, recipe)]
    their_leaves = [symbols for symbols in theirs if "leaf" in symbols]
    their_whole = sum(bool(re.search("leaf.*middle.*outer", text)) for text in their_leaves)
    print(
        f"\n{recipe.title}, {each_perf}: {len(stacks)} samples in leaf (perf: {len(their_leaves)}),"
        f" {with_line:.1%} with a line, {callers.count(SHAPE)} whole (perf: {their_whole})"
    )
    assert len(stacks) >= len(their_leaves) and callers.count(SHAPE) >= their_whole
    if recipe.has_jitdump:
        injected = shape_frames(convert(work / "injected.data"))
        assert len(injected) >= len(their_leaves)
        if recipe.has_lines:
            # Only the dump can confirm the lines of Maglev's code, in which callers may stay.
            may_lack = SHAPE[1:] if recipe.runtime == "node" else ()
            check_lines(injected, *marked_lines(work, recipe.runtime), may_lack)


def is_name_of(symbol, name):
    """Whether all the words of our name, less what tells namesakes apart, are in perf's symbol."""
    words = re.findall(r"\w+", re.sub(r"\(.*", "", name))
    return all(word in symbol for word in words)


@pytest.mark.parametrize(
    "recipe", [each for each in RECIPES if each.runtime != "go"], ids=lambda recipe: recipe.title
)
def test_code_of_the_runtimes_own_library(recipe, record, tmp_path):
    db = record(recipe, "library")
    ours = [
        [name for name, dso in zip(*stack) if name and dso == "[jit]"]
        for stack in zip(db.stacks(), db.stacks("dso"))
    ]
    theirs = perfs_stacks(tmp_path / "work", recipe)
    # V8 lists its built-in code too, which perf2db names from the program's own symbols.
    builtin = re.compile(r"(Builtin|BytecodeHandler):" if recipe.runtime == "node" else "$^")
    if recipe.runtime == "node":
        ours = [[name for name in names if not builtin.match(name)] for names in ours]
    theirs = [[symbol for symbol in symbols if not builtin.match(symbol)] for symbols in theirs]
    assert len(ours) == len(theirs)
    print(f"\n{recipe.title}: {sum(map(len, ours))} named frames, perf {sum(map(len, theirs))}")
    # perf looks up a return address itself, which now and then lies in the next function.
    assert sum(map(len, ours)) * 1.001 >= sum(map(len, theirs)) > 100
    pairs = [pair for pair in zip(theirs, ours) if len(pair[0]) == len(pair[1])]
    differing = [pair for pair in pairs if not all(map(is_name_of, *pair))]
    assert len(differing) <= len(pairs) // 1000, differing


@pytest.mark.parametrize(
    "title, option",
    [
        ("Node.js", "--perf-prof"),
        (".NET 8", "DOTNET_PerfMapEnabled=2"),
        (".NET 10", "DOTNET_PerfMapStubGranularity=2"),
        ("Java 17, without the agent", "-XX:+DumpPerfMapAtExit"),
    ],
)
def test_remedy_is_what_the_command_lacks_of_the_recipe(record, title, option):
    (recipe,) = [each for each in RECIPES if each.title == title]
    db = record(replace(recipe, command=recipe.command.replace(option, "")), "shape")
    remedies = "select remedy from dsos where name = '[jit]' and problem > ''"
    assert not shape_frames(db)
    assert {option in remedy for remedy in db.column(remedies)} == {True}
    libraries = db.column("select remedy from dsos where name like '%.dll' and problem > ''")
    assert all("DOTNET_PerfMapEnabled" in remedy for remedy in libraries)


def test_dotnet_skips_no_caller_after_on_stack_replacement(record):
    (recipe,) = [each for each in RECIPES if each.title == ".NET 8"]
    command = recipe.command.replace("OnStackReplacement=0", "OnStackReplacement=1")
    stacks = shape_frames(record(replace(recipe, command=command), "shape"))
    callers = [[name for name, _, _ in stack] for stack in stacks]
    assert ["leaf", *SHAPE] in callers
    assert share(callers, lambda names: list(dict.fromkeys(names)) == SHAPE) > 0.99

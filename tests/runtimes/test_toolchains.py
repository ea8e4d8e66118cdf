"""Names from toolchains that `make test` does without: new Go, OCaml, mold 2 and BOLT."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.oracle import resolve
from support.product import convert
from support.programs import build, record, run
from support.stripped_go import BUILDS, check_stripped_go

OCAML = """let[@inline never] ( +! ) a n =
  let s = ref a in for i = 1 to n do s := (!s * 31) lxor i done; !s
module M = struct let[@inline never] go n = 1 + (1 +! n) end
module N = struct let[@inline never] go n = 2 + (2 +! n) end
let () = print_int (M.go 200000000 + N.go 100000000)
"""
TWINS = """#include <string.h>
#define SUM(name) __attribute__((noinline)) long name(long n) { long s = 1; \\
    for (long i = 0; i < n; i++) s = s * 31 ^ i; return s; }
SUM(unused)
SUM(used)
int main(int count, char **v) { return (count > 5 ? unused : used)(strlen(*v) + 300000000) == 1; }
"""


def hottest(database):
    query = "select dso, symbol from sample_details group by 1, 2 order by count(*) desc limit 1"
    return database.rows(query)[0]


@pytest.fixture
def twins(tmp_path):
    (tmp_path / "app.c").write_text(TWINS)
    return tmp_path / "app.c"


@pytest.mark.parametrize("way", BUILDS)
def test_stripped_go(use_runtime, tmp_path, tmp_path_factory, way):
    go = use_runtime("go") / "bin/go"
    check_stripped_go(go, way, tmp_path, tmp_path_factory.getbasetemp() / "go-cache")


def test_ocaml(tmp_path):
    (tmp_path / "demo.ml").write_text(OCAML)
    run("ocamlopt", "-g", "demo.ml", "-o", "demo", cwd=tmp_path)
    recording = record(tmp_path / "perf.data", "-F 499 --call-graph dwarf", tmp_path / "demo")
    calls = {tuple(stack[:2]) for stack in convert(recording).stacks() if stack[0] == "Demo.+!"}
    assert calls == {("Demo.+!", "Demo.go (#1)"), ("Demo.+!", "Demo.go (#2)")}


def test_new_mold(use_runtime, tmp_path, twins):
    (tmp_path / "ld").symlink_to(use_runtime("mold") / "bin/mold")
    flags = "-O2 -g -fno-builtin -fno-ipa-icf -ffunction-sections -Wl,--icf=all".split()
    binary = build(tmp_path / "app", twins, f"-B{tmp_path}", *flags)
    assert hottest(convert(record(tmp_path / "perf.data", "", binary))) == ("app", "unused | ...")
    entry = int(re.search(r"(\w+) t strlen\$plt", run("nm", binary))[1], 16)
    run("strip", binary)
    assert resolve(binary, [entry])[entry][0].name == "strlen@plt"


def test_bolts_huge_pages(tmp_path, twins):
    plain = build(tmp_path / "plain", twins, "-O2", "-fno-ipa-icf", "-Wl,-q")
    (tmp_path / "profile").write_text("no_lbr\n1 used 20 1000\n")
    # It finds its runtime library from its own real path.
    bolt = Path(os.path.realpath(shutil.which("llvm-bolt-16")))
    run(bolt, plain, "-o", tmp_path / "app", "-data", tmp_path / "profile", "-hugify")
    database = convert(record(tmp_path / "perf.data", "", tmp_path / "app"))
    assert "//anon" in database.column("select path from dsos")
    assert hottest(database) == ("app", "used")

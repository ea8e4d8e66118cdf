"""Short runs of real programs, in which more input makes one known function slower."""

import random
from dataclasses import dataclass
from pathlib import Path

from tools import run

ROUNDS = 10
# A round records the unchanged program twice, and each slowdown (in percent) once.
SLOWDOWNS = [20, 50, 100]

PYTHON = """
import json, sys, difflib, zlib
rows = [{"id": i, "name": f"item{i}", "tags": [str(i % 7)] * 3} for i in range(4000)]
lines = [f"line {i * 7919 % 997}" for i in range(600)]
for _ in range(40):
    sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])
    list(difflib.unified_diff(lines, sorted(lines)))
    for _ in range(int(sys.argv[1])):
        zlib.crc32(bytes(100000))
"""
NODE = """
const crypto = require("crypto"), block = Buffer.alloc(30000);
const rows = Array.from({length: 4000}, (_, id) => ({id, name: `item${id}`, tags: [id % 7]}));
for (let round = 0; round < 28; round++) {
  JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name ? -1 : 1);
  const hash = crypto.createHash("md5");
  for (let i = 0; i < +process.argv[1]; i++) hash.update(block);
}
"""
PERL = """
my $text = "abc def " x 10000;
for my $round (1 .. 32) {
    my %seen;
    $seen{"item" . $_ * 7919 % 9973}++ for 1 .. 25000;
    my @parts = map { /(\\d+)$/ } sort keys %seen;
    $text =~ tr/a-z/b-za/ for 1 .. $ARGV[0];
}
"""
SQLITE = """
create table t as select value id, 'item' || (value * 7919 % 9973) name
    from generate_series(1, 360000);
create index by_name on t (name);
select count(*), max(name) from t group by id % 100;
select max(sha3(zeroblob(200000 + value % 2))) is null from generate_series(1, {size});
"""
JQ = """
([range(30000) | {id: ., name: "item\\(. * 7919 % 9973)"}] | group_by(.name) | tojson | fromjson
    | length), (("abc" * 450000) as $text | range($size) | $text | contains("abd"))
"""


@dataclass
class Program:
    name: str
    command: list[str]  # {size} is 100 plus the slowdown, and {input} a text file of that size
    # Matches the start of the slower function's name, or of its binary's if the code has no name.
    slowed: str | None
    is_held_out: bool  # it had no part in choosing the test and its constants


PROGRAMS = [
    Program("python3", ["/usr/bin/python3", "-c", PYTHON, "{size}"], "crc32_z", False),
    Program("node", ["node", "-e", NODE, "{size}"], "ossl_md5", False),
    Program("gzip", ["gzip", "-9c", "{input}"], "gzip", False),
    Program("sqlite3", ["sqlite3", ":memory:", SQLITE], "sqlite3", False),
    Program("perl", ["perl", "-e", PERL, "{size}"], "Perl_do_trans", True),
    # glibc picks its strstr by processor: __strstr_avx512 on one, the inlined strstr3 on another.
    Program("jq", ["jq", "-n", "--argjson", "size", "{size}", JQ], "_*strstr", True),
    Program("xz", ["xz", "-1c", "{input}"], "liblzma", True),
    Program(
        "g++", ["g++", "-O2", "-S", "-o-", "-xc++", "-include", "iostream", "/dev/null"], None, True
    ),
]


def text_file(store: Path, size: int) -> Path:
    path, chance = store / f"text-{size}.txt", random.Random(1)
    if not path.exists():
        words = [f"{chance.getrandbits(24):x}" for _ in range(3000)]
        path.write_text(" ".join(chance.choices(words, k=9000 * size)))
    return path


def recordings(store: Path, program: Program, frequency: int) -> list[tuple[int, Path]]:
    """Each run's slowdown and file, oldest first. Only runs that `store` lacks are recorded."""
    chance = random.Random(program.name)
    runs: list[tuple[int, Path]] = []
    for _ in range(ROUNDS):
        slowdowns = [0, 0, *(SLOWDOWNS if program.slowed else [])]
        for slowdown in chance.sample(slowdowns, len(slowdowns)):
            path = store / f"{program.name}-{frequency}-{len(runs):02}-{slowdown}.data"
            runs.append((slowdown, path))
            if path.exists():
                continue
            size, part = 100 + slowdown, path.with_suffix(".part")
            command = [
                word.replace("{size}", str(size)).replace("{input}", str(text_file(store, size)))
                for word in program.command
            ]
            options = f"-F{frequency}", "-ecpu-clock", "--buildid-mmap", "--no-bpf-event"
            run("perf", "record", "-q", *options, "-o", part, "--", *command)
            part.rename(path)
    return runs

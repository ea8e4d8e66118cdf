"""A forked worker returns into code that its parent generated, and generates more of its own."""

import os

import pytest
from runtimes.recipes import recipes, remove_runtime_files
from support.product import convert
from support.programs import need_perf, run

PYTHON = """
import os
def warm(): return sum(i * i for i in range(3_000_000))
def in_child(): return sum(i * i for i in range(3_000_000))
def in_parent(): return sum(i * i for i in range(3_000_000))
def serve():
    warm()
    if os.fork():
        in_parent(); os.wait()
    else:
        in_child(); warm()
serve()
"""
RUBY = """
def warm; i = 0; i += 1 while i < 5000; end
def in_child; i = 0; i += 2 while i < 10000; end
def in_parent; i = 0; i += 3 while i < 15000; end
100.times { warm }
fork { 20000.times { in_child; warm } }
20000.times { in_parent }
Process.wait
"""
PHP = """<?php
function warm() { for ($i = $x = 0; $i < 30000000; $i++) $x = ($x * 3 + $i) % 1003; return $x; }
function in_child() { for ($i = $x = 0; $i < 30000000; $i++) $x = ($x * 5 + $i) % 1003; return $x; }
function in_parent() { for ($i = $x = 0; $i < 30000000; $i++) $x = ($x + $i) % 1003; return $x; }
warm();
if (pcntl_fork()) { in_parent(); pcntl_wait($status); } else { in_child(); warm(); }
"""
PROGRAMS = {"python": ("app.py", PYTHON), "ruby": ("app.rb", RUBY), "php": ("app.php", PHP)}


@pytest.mark.parametrize(
    "recipe", [each for each in recipes() if each.runtime in PROGRAMS], ids=lambda each: each.title
)
def test_forked_worker(recipe, use_runtime, tmp_path):
    runtime = recipe.runtime
    need_perf()
    use_runtime(recipe.folder)
    (tmp_path / PROGRAMS[runtime][0]).write_text(PROGRAMS[runtime][1])
    os.utime(tmp_path / PROGRAMS[runtime][0], (1, 1))  # PHP does not compile a file that is new
    run("bash", "-c", f"{recipe.command} > /dev/null", cwd=tmp_path)
    db = convert(tmp_path / "perf.data")
    remove_runtime_files(db)
    functions = {}
    for pid, stack in zip(
        db.column("select pid from sample_details order by sample_id"), db.stacks()
    ):
        functions.setdefault(pid, set()).update(stack)
    parent, child = functions.values()
    assert "in_parent" in parent - child and {"in_child", "warm"} <= child
    assert "in_child" not in parent
    jit = "select sum(total_samples) from function_costs where dso = '[jit]' and function is null"
    assert (db.value(jit) or 0) < 0.02 * db.value("select count(*) from samples")
    assert runtime != "python" or "serve" in child

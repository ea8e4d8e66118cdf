"""Stacks through BOLT's output, Go's stack switches and JIT code without frame pointers."""

import os

import pytest
from support.go_switches import check_go_stacks, record_go
from support.product import convert
from support.programs import PROGRAMS, build, record, run
from support.stack_shapes import check_calls, ending_shares, endings, share, symbol_stacks

DWARF = "-e cpu-clock:u -F 999 -k mono --call-graph dwarf,16384"


def test_functions_that_bolt_left_alone(tmp_path):
    plain = build(tmp_path / "plain", "stack_shapes.c", "-O2", "-pthread", "-Wl,-q")
    (tmp_path / "profile").write_text("no_lbr\n1 repeat/1 0 1000\n1 repeat 0 1000\n1 main 0 9\n")
    run("llvm-bolt-16", plain, "-o", tmp_path / "app", "-data", tmp_path / "profile", "-lite")
    assert run("readelf", "-wf", tmp_path / "app").count("ZERO terminator") > 1
    db = convert(record(tmp_path / "perf.data", DWARF, tmp_path / "app", "calls", 300))
    check_calls(symbol_stacks(db))
    assert ending_shares(db)["root"] > 0.98


@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_current_go(tmp_path, use_runtime, flags):
    use_runtime("go")
    check_go_stacks(record_go(tmp_path, "go", f"-ldflags={flags}"))


def test_llvm_jit_without_frame_pointers_skips_no_caller(tmp_path):
    (tmp_path / "host.c").write_text(
        "volatile long sink;\n"
        "void inner(long (*f)(long)) { for (int i = 0; i < 3000; i++) sink += f(100000); }\n"
        "void (*volatile next)(long (*)(long)) = inner;\n"
        "void outer(long (*f)(long)) { next(f); sink++; }\n"
    )
    (tmp_path / "app.c").write_text(
        "void outer(long (*)(long));\n"
        "static long generated(long n) {\n"
        "    volatile long room[40];\n"
        "    for (long i = 0; i < n; i++) room[i & 31] = i;\n"
        "    return room[1];\n"
        "}\n"
        "int main(void) { outer(generated); return 0; }\n"
    )
    flags = ["-O2", "-fno-omit-frame-pointer", "-shared", "-fPIC"]
    host = build(tmp_path / "host.so", tmp_path / "host.c", *flags)
    code = build(
        tmp_path / "app.bc", tmp_path / "app.c", "-O2", "-emit-llvm", "-c", compiler="clang"
    )
    command = ["lli", "-jit-kind=mcjit", f"-load={host}", code]
    environment = {**os.environ, "JITDUMPDIR": str(tmp_path)}
    stacks = symbol_stacks(
        convert(record(tmp_path / "perf.data", DWARF, *command, env=environment))
    )
    generated = [stack for stack in stacks if stack[0] == "generated"]
    assert len(generated) > 20 and all(stack[1:2] in ([], ["inner"]) for stack in generated)


@pytest.mark.parametrize("options", [DWARF, "-e cpu-clock:u -F 999 -g"])
def test_java_is_told_to_keep_frame_pointers_and_that_helps(tmp_path, use_runtime, options):
    use_runtime("java")
    run("javac", "-d", tmp_path, PROGRAMS / "Hot.java")

    def imported(*flags):
        command = ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", *flags]
        db = convert(record(tmp_path / "perf.data", options, *command, "-cp", tmp_path, "Hot"))
        stacks = zip(symbol_stacks(db), endings(db))
        return db, [(stack, ending) for stack, ending in stacks if stack[0] == "Hot.fib"]

    def share_from_main(stacks):
        return share(stacks, lambda sample: "JavaMain" in sample[0])

    db, stacks = imported()
    assert db.rows("select * from diagnostics where detail like '%PreserveFramePointer%'")
    assert share_from_main(stacks) < 0.5
    _, stacks = imported("-XX:+PreserveFramePointer")
    assert share_from_main(stacks) > 0.9

"""Steps by frame pointer out of generated code, in samples that are placed by hand."""

import pytest
from support import perf_writer as perf
from support.product import convert
from support.programs import build
from support.stack_shapes import endings, location_stacks, map_program, symbol_addresses

BP, SP, IP = 6, 7, 8
STACK, JIT = 0x7FFC00001000, 0x7F0000000000
INNER, OUTER, ELSEWHERE = JIT + 0x105, JIT + 0x205, JIT + 0x100005
FIELDS = perf.BASIC | perf.CALLCHAIN | perf.REGS_USER | perf.STACK_USER

# _start calls `outer`, which calls `inner` or generated code. Both keep frame pointers.
HOST = """
        .macro framed name
\\name:  .cfi_startproc
        push %rbp
        mov %rsp, %rbp
        .cfi_def_cfa rbp, 16
        .cfi_offset rbp, -16
        call *%rax
in_\\name:
        .cfi_endproc
        .endm
        .globl _start
_start: .cfi_startproc
        .cfi_undefined rip
        call outer
in_start:
        .cfi_endproc
        framed outer
        framed inner
"""


@pytest.fixture(name="unwind")
def fixture_unwind(tmp_path):
    (tmp_path / "host.s").write_text(HOST)
    program = build(
        tmp_path / "host", tmp_path / "host.s", "-nostdlib", "-static", "-Wl,--build-id"
    )
    at = symbol_addresses(program)

    def unwind(*samples):
        """A sample is its pc and its frames' words. A frame record follows each list of words."""
        recording = perf.Recording()
        recording.event("cycles", FIELDS, regs_mask=0x1FF, exclude_callchain_user=True)
        map_program(recording, program)
        recording.mmap(JIT, 0x200000, "//anon")
        for pc, *frames in samples:
            frames, words, records = [*frames, ["in_outer"], ["in_start"]], [], []
            for frame in frames[:-1]:
                words += [at.get(word, word) for word in frame]
                records.append(len(words))
                words.append(0)
            for record, following in zip(records, records[1:]):
                words[record] = STACK + 8 * following
            registers = {IP: pc, SP: STACK, BP: STACK + 8 * records[0]}
            recording.sample(pc, regs=registers, stack=recording.words(*words, at["in_start"]))
        db = convert(recording.write(tmp_path / "perf.data"))
        names = {at[name]: name for name in ("in_inner", "in_outer", "in_start")}
        stacks = location_stacks(db, "coalesce(l.address, l.file_offset) + 1")
        callers = [[names.get(address, address) for address in stack[1:]] for stack in stacks]
        return list(zip(callers, endings(db))), db

    return unwind


HOST_FRAMES = ["in_outer", "in_start"]


def test_code_with_a_frame_pointer_is_whole(unwind):
    stacks, _ = unwind((INNER, [1, STACK, JIT + 0x400], [OUTER, 2]))
    assert stacks == [([OUTER, *HOST_FRAMES], "root")]


def test_native_caller_is_not_skipped(unwind):
    stacks, db = unwind((INNER, [1, 2, 3, "in_inner"]))
    assert stacks == [([], "no_cfi")]
    remedy = db.value("select remedy from stack_endings")
    assert "JIT" in remedy and "--debug-dir" not in remedy


def test_generated_caller_that_may_be_skipped_is_marked(unwind):
    stacks, db = unwind((INNER, [1, 2, 3, OUTER]))
    assert stacks == [(HOST_FRAMES, "possible_gap")]
    assert db.diagnostics()["stacks_possible_gap"] == 1


def test_old_return_address_is_harmless_near_code_that_keeps_frame_pointers(unwind):
    stacks, _ = unwind((OUTER, [1, 2]), (INNER, [1, OUTER, 3]), (ELSEWHERE, [1, OUTER, 3]))
    assert [ending for _, ending in stacks] == ["root", "root", "possible_gap"]


def test_frameless_callee_of_code_that_keeps_frame_pointers(unwind):
    stacks, _ = unwind((OUTER - 2, [2, 3]), (INNER, [1, OUTER, 2, 3]))
    assert [ending for _, ending in stacks] == ["root", "possible_gap"]


def test_caller_of_a_function_in_its_prologue(unwind):
    whole = (INNER, [1], [OUTER, 2, 3])
    stacks, _ = unwind(whole, (INNER - 5, [OUTER, 2, 3]), (INNER - 4, [OUTER, 2]))
    assert stacks[1:] == [([OUTER, *HOST_FRAMES], "root"), (HOST_FRAMES, "possible_gap")]

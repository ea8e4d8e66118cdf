"""Kernel code for traces: tests/programs/toy_kernel.s, and the ways that lead through it."""

import re
import struct

from support import stepping as s
from support.perf_writer import KERNEL_START
from support.programs import build, run

KINDS = {"call": s.CALL, "jmp": s.JUMP, "ret": s.RETURN}
KINDS |= {"sysretq": s.FAR_RETURN, "iretq": s.FAR_RETURN}


class ToyKernel:
    def __init__(self, folder):
        flags = ["-nostdlib", "-static", f"-Wl,-e,_text,-Ttext={KERNEL_START:#x},--build-id=none"]
        image = build(folder / "toy_kernel", "toy_kernel.s", *flags)
        run("objcopy", "-Obinary", "-j.text", image, folder / "toy_kernel.text")
        self.code = (folder / "toy_kernel.text").read_bytes()
        self.symbols = s.Symbols(image)
        self.size = self.symbols.address_of("_etext") - KERNEL_START
        self.instructions = {}  # by address: kind, size and direct target
        listing = run("objdump", "-d", "--insn-width=16", image)
        for address, code, name, target in re.findall(
            r"^(\w+):\t([^\t]+)\t(\w+)(?: +(\w+) <)?", listing, re.M
        ):
            facts = (KINDS.get(name, s.PLAIN), len(code.split()), int(target or "0", 16))
            self.instructions[int(address, 16)] = facts

    def walk(self, function, resume_address):
        """The steps from an entry of the kernel to its return to user code."""
        address, returns, steps = self.symbols.address_of(function), [], []
        while address != resume_address:
            kind, size, target = self.instructions[address]
            if kind == s.CALL:
                returns.append(address + size)
            elif kind == s.RETURN:
                target = returns.pop()
                if self.symbols.name_at(address) == "__x86_indirect_thunk_rax":
                    target = self.symbols.address_of("sys_toy")
            elif kind != s.JUMP:
                target = resume_address if kind == s.FAR_RETURN else address + size
            steps.append(s.Step(kind, address, target, value=address + size))
            address = target
        return steps

    def interrupt(self, function, address, resume_address=None):
        inside = self.walk(function, resume_address or address)
        return [s.Step(s.INTERRUPT, address, inside[0].address), *inside]

    def around(self, steps):
        """A thread's steps with those of its system calls and faults."""
        result = []
        for step in steps:
            if step.kind == s.SYSCALL:
                inside = self.walk("entry_SYSCALL_64", step.target)
                result += [step._replace(target=inside[0].address), *inside]
            elif step.kind == s.SIGNAL and result[-1].kind == s.FAR_RETURN:
                result[-1] = result[-1]._replace(target=step.target)
            elif step.kind == s.SIGNAL:
                result += self.interrupt("asm_timer_interrupt", step.address, step.target)
            else:
                result.append(step)
        return result

    def patch(self):
        """Turns the static key on. Returns its address, and its old and new bytes."""
        address, target = map(self.symbols.address_of, ("sys_toy", "toy_tracepoint"))
        self.instructions[address] = (s.JUMP, 5, target)
        old = self.code[address - KERNEL_START :][:5]
        return address, old, struct.pack("<Bi", 0xE9, target - address - 5)

    def write_kcore_dir(self, folder):
        folder.mkdir(parents=True)
        symbols = zip(self.symbols.starts, self.symbols.names)
        (folder / "kallsyms").write_text("".join(f"{at:016x} T {name}\n" for at, name in symbols))
        (folder / "modules").write_text("")
        header = b"\x7fELF\2\1\1".ljust(16, b"\0")
        header += struct.pack("<HHIQQQI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
        code = self.code.ljust(4096, b"\xcc")
        header += struct.pack("<II6Q", 1, 7, 4096, KERNEL_START, 0, len(code), len(code), 4096)
        (folder / "kcore").write_bytes(header.ljust(4096, b"\0") + code)

"""Small libraries whose functions stand at known addresses, for written recordings."""

import re
from pathlib import Path

from support.programs import build, run


class Library:
    """A shared library with these functions. Each has one line: the first is on line 1."""

    def __init__(self, path, *functions, flags=("-g",)):
        source = Path(f"{path}.c")
        source.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"int {name}(int x) {{ return x + {n}; }}\n" for n, name in enumerate(functions))
        source.write_text("".join(lines))
        self.path = build(path, source, "-shared", "-fPIC", "-nostdlib", *flags)
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.path))[1]
        symbols = (line.split() for line in run("nm", "--defined-only", self.path).splitlines())
        self.offsets = {name: int(address, 16) for address, _, name in symbols}

    def map(self, recording, base, **identity):
        """Maps the file from its start, so that a function lies at base + its ELF address."""
        recording.mmap(base, 0x4000, self.path, build_id=self.build_id, **identity)

    def at(self, base, function):
        """An address inside the function, also as a return address."""
        return base + self.offsets[function] + 4

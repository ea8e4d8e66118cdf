"""Checks that a folder of src/ includes only from itself and from the layers below it."""

import re
import sys
from pathlib import Path

LAYERS = [
    ["generated"],
    ["base"],
    ["elf", "secrets"],
    ["perfdata", "search"],
    ["machine", "unwind", "symbolize", "store", "trace"],
    ["profile"],
    ["import", "report"],
    ["cli"],
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}


def violations(source):
    for path in sorted(source.rglob("*.[ch]")):
        folder = path.relative_to(source).parts[0]
        if folder not in HEIGHTS:
            yield f"{path}: {folder} is in no layer"
            continue
        for included in re.findall(r'^\s*#\s*include\s+"([^"]+)"', path.read_text(), re.M):
            other = included.split("/")[0]
            is_below = HEIGHTS.get(other, len(LAYERS)) < HEIGHTS[folder]
            if ".." in included or not (other == folder or is_below):
                yield f"{path}: {folder} may not include {included}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)

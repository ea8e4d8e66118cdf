"""Prints the flame graph's page, or the script of its picture, as a C string.

Both must be single files, so the modules are joined: each comes after those that it imports, and
loses its `import` lines and the word `export`. Names at their top level must therefore differ.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.M)


def read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def join_modules(name: str, joined: set[str]) -> str:
    if name in joined:
        return ""
    joined.add(name)
    text = read(name)
    imported = "".join(join_modules(module, joined) for module in IMPORT.findall(text))
    return imported + re.sub(r"^export ", "", IMPORT.sub("", text), flags=re.M)


def allowed_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page() -> str:
    """Its policy lets the browser run just this script and this style, and load nothing."""
    script, style = join_modules("page.js", set()), read("page.css")
    policy = (
        "default-src 'none'; base-uri 'none'; form-action 'none';"
        f" script-src {allowed_source(script)}; style-src {allowed_source(style)}"
    )
    return read("page.html").format(policy=policy, style=style, script=script)


def picture() -> str:
    return f'"use strict";\n{join_modules("picture.js", set())}'


def c_string(line: bytes) -> str:
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % byte[0][0], line)
    return f'"{escaped.decode()}"'


if __name__ == "__main__":
    for text_line in {"page": page, "picture": picture}[sys.argv[1]]().encode().splitlines(True):
        print(c_string(text_line))

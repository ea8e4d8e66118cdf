"""Spends its time in the standard library."""

import argparse
import ast
import difflib
from pathlib import Path

source = Path(argparse.__file__).read_text()
for _ in range(3):
    list(difflib.unified_diff(source.split("\n"), ast.unparse(ast.parse(source)).split("\n")))

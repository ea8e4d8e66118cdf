"""Keeps the interpreter busy in several parts of its library. Usage: library_mix.py CPU_SECONDS"""

import argparse
import ast
import difflib
import json
import pickle
import re
import sys
import time
from collections import Counter
from fractions import Fraction
from pathlib import Path

SOURCE = Path(argparse.__file__).read_text(encoding="utf-8")

while time.process_time() < float(sys.argv[1]):
    words = Counter(re.findall(r"\w+", SOURCE))
    compile(ast.parse(SOURCE), "source", "exec")
    for _ in range(10):
        pickle.loads(pickle.dumps(json.loads(json.dumps(words.most_common()))))
    lines = SOURCE.splitlines()
    list(difflib.unified_diff(lines, sorted(lines)))
    sum(Fraction(1, n) for n in range(1, 1500))

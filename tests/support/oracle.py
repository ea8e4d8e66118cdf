"""Compares `perf2db resolve` with llvm-symbolizer."""

import json
import os
import random
import re
from collections import namedtuple

from support.product import perf2db
from support.programs import run

Frame = namedtuple("Frame", "name file line linkage_name")
UNKNOWN = Frame(None, None, 0, None)


def functions_of(binary):
    """The (address, size, raw name) of each sized code symbol."""
    rows = [line.split(None, 3) for line in run("llvm-nm", "-S", binary).splitlines()]
    found = [(int(r[0], 16), int(r[1], 16), r[3]) for r in rows if len(r) == 4 and r[2] in "tTW"]
    return [function for function in found if function[1]]


def address_of(binary, name):
    (address,) = [start for start, _, symbol in functions_of(binary) if symbol == name]
    return address


def code_addresses(binary, limit=3000):
    """Every address inside a function, or a seeded sample of them."""
    spans = sorted({(start, size) for start, size, _ in functions_of(binary)})
    if sum(size for _, size in spans) <= limit:
        return sorted({a for start, size in spans for a in range(start, start + size)})
    chance = random.Random(1)
    picked = chance.choices(spans, [size for _, size in spans], k=limit)
    return sorted({start + chance.randrange(size) for start, size in picked})


def resolve(binary, addresses, *options):
    """Maps each address to its frames, innermost first."""
    text = "".join(f"{address:x}\n" for address in addresses)
    frames = {}
    output = perf2db("resolve", "--linkage-names", *options, binary, input=text).stdout
    for row in output.splitlines():
        address, name, place, linkage_name = row.split("\t")[:4]
        file, line = place.rsplit(":", 1)
        fields = [None if field == "??" else field for field in (name, file, linkage_name)]
        frames.setdefault(int(address, 16), []).append(Frame(*fields[:2], int(line), fields[2]))
    return frames


def llvm_resolve(binary, addresses):
    text = "".join(f"{address:#x}\n" for address in addresses)
    command = ["llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={binary}"]
    frames = {}
    for row in map(json.loads, run(*command, input=text).splitlines()):
        frames[int(row["Address"], 16)] = [
            Frame(None, frame["FileName"] or None, frame["Line"], frame["FunctionName"] or None)
            for frame in row["Symbol"]
        ]
    return frames


def same_place(ours, theirs):
    if ours.line != theirs.line:
        return False
    # Without a line, LLVM gives the file that the symbol table names.
    if ours.file == theirs.file or (ours.file is None and not theirs.line):
        return True
    # In DWARF 5 it puts a relative compile directory before itself: ./malloc/./malloc/arena.c.
    folder = os.path.dirname(ours.file or "/")
    return not folder.startswith("/") and theirs.file == f"{folder}/{ours.file}"


def same_function(ours, theirs):
    """For an inlined function LLVM gives the DWARF's linkage name, or else its plain name."""
    if theirs.linkage_name in (ours.linkage_name, ours.name):
        return True
    # gcc's C4 and D4 stand for all variants of a constructor or destructor; we give the real one.
    variant = re.compile(r"(?<=[CD])[24]")
    if variant.sub("", theirs.linkage_name or "?") == variant.sub("", ours.linkage_name or ""):
        return True
    # We qualify a plain name, or take the symbol of the function's out-of-line copy.
    identifier = re.split(r"[<.]", theirs.linkage_name or "?")[0] or "<lambda"
    name = ours.name or "?"
    return identifier in name or (identifier.startswith("_") and name.lstrip("_") in identifier)


def agree(ours, theirs):
    # For folded functions LLVM gives the lines of one of them.
    if " | " in (ours[-1].name or ""):
        return not ours[-1].line or same_place(ours[-1], theirs[-1])
    return (
        len(ours) == len(theirs)
        and all(map(same_place, ours, theirs))
        and all(map(same_function, ours[:-1], theirs[:-1]))
    )


def differences(binary, addresses, oracle_binary=None, options=()):
    """The addresses at which a file, a line or the inline chain differs, with both answers."""
    ours = resolve(binary, addresses, *options)
    theirs = llvm_resolve(oracle_binary or binary, addresses)
    assert set(ours) == set(theirs) == set(addresses)
    return {
        hex(address): (ours[address], theirs[address])
        for address in addresses
        if not agree(ours[address], theirs[address])
    }

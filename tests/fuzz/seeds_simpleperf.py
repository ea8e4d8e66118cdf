"""A list of two files in each form, with symbols of each kind of mangling."""

from support.simpleperf_files import FORMS

NAMES = ["main", "main", "_ZN2ns1fEi", "_ZNK2ns1fEd", "_ZL1gv.cold", "camlA__$2b_1", "_D1a1fFiZv"]


def seeds(folder):
    symbols = [(0x1000 + 0x10 * number, 0x10, name) for number, name in enumerate(NAMES)]
    for feature, write in FORMS.items():
        files = write("/other", 0, 0, []) + write("/lib.so", 0x1000, 0, symbols)
        (folder / str(feature)).write_bytes(files)

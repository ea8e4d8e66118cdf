"""The names of functions: demangled, and never one name for two functions."""

import resource

from support.oracle import functions_of, resolve
from support.product import perf2db
from support.programs import build


def names_of(binary, wanted):
    """The outermost name at the start of each function whose symbol contains `wanted`."""
    starts = [start for start, _, symbol in functions_of(binary) if wanted in symbol]
    return sorted(frames[-1].name for frames in resolve(binary, starts).values())


def library_with_symbols(folder, symbols):
    text = "".join(f'.type "{s}",@function\n"{s}": ret\n.size "{s}",1\n' for s in symbols)
    (folder / "code.s").write_text(text)
    return build(folder / "code.so", folder / "code.s", "-shared", "-nostdlib")


def test_ocaml_symbols(tmp_path):
    names = {
        "camlDemo__$2b$21_81": "Demo.+!",
        "camlStdlib__List__map2_287": "Stdlib.List.map2",
        "camlStdlib__List.rev_append_99": "Stdlib.List.rev_append",
        "camlDemo__entry": "Demo.entry",
        "caml_apply2": "caml_apply2",
        "camlIdl_free": "camlIdl_free",
    }
    assert names_of(library_with_symbols(tmp_path, names), "caml") == sorted(names.values())


def test_a_long_symbol_is_demangled_whatever_the_stack_limit(tmp_path):
    library = library_with_symbols(tmp_path, ["_ZN2ns9000" + "f" * 9000 + "Ev"])
    ((start, _, _),) = functions_of(library)

    def limit_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (512 << 10, 512 << 10))

    for _ in range(10):
        done = perf2db("resolve", "--threads=1", library, hex(start), preexec_fn=limit_stack)
        assert "\tns::fff" in done.stdout

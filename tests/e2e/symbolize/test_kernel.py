"""Names of the core kernel, its modules and BPF programs."""

import os
import platform
import re
from collections import Counter
from pathlib import Path

import pytest
from support.perf_writer import KERNEL, KERNEL_START, Recording
from support.product import convert
from support.programs import build, need_perf, record, run

KERNEL_ID = "ab" * 20
SLID_START = KERNEL_START + 0x1E00000
MODULE_START = 0xFFFFFFFFC0400000
SYMBOLS = [
    (0, "T _text"),
    (0, "T startup"),
    (0x100, "T schedule"),
    (0x100, "T __sched_text_start"),
    (0x200, "t copy.isra.0"),
    (0x300, "W idle"),
    (0x410, "T _etext"),
    (0x800, "D jiffies"),
]
OFFSETS = [0x10, 0x100, 0x2FF, 0x300, 0x420, 0x808]
NAMES = ["startup", "schedule", "copy", "idle", None, None]
NO_NAMES = [None] * len(NAMES)


def table_text(start=KERNEL_START, symbols=SYMBOLS):
    return "".join(f"{start + offset:016x} {rest}\n" for offset, rest in symbols)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def cache_table(text, build_id=KERNEL_ID):
    """Puts a table where `perf record` and `perf archive` do."""
    folder = write(Path.home() / f".debug/[kernel.kallsyms]/{build_id}/kallsyms", text).parent
    link = Path.home() / f".debug/.build-id/{build_id[:2]}/{build_id[2:]}"
    link.parent.mkdir(parents=True)
    link.symlink_to(folder)


def kernel_recording(offsets=OFFSETS, start=SLID_START, origin=None, **mapping):
    recording = Recording(**(origin or {}))
    recording.kernel_mmap(start, **{"build_id": KERNEL_ID, **mapping})
    for offset in offsets:
        recording.sample(start + offset)
    return recording


def imported(recording, *options):
    return convert(recording.write(Path.home() / "perf.data"), *options)


def names(db):
    return [stack[-1] for stack in db.stacks()]


def dso(db, column, kind="kernel"):
    return db.value(f"select {column} from dsos where kind = ?", kind)


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def this_machine():
    return {
        "hostname": platform.node(),
        "arch": platform.machine(),
        "osrelease": platform.release(),
    }


@pytest.fixture(scope="module")
def running_symbols():
    need_perf(as_root=True)
    lines = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    return {words[2]: int(words[0], 16) for words in lines}


@pytest.mark.parametrize(
    "options, source", [("", "build-id cache"), ("-N", "running kernel"), ("-z", "running kernel")]
)
def test_real_kernel_agrees_with_perf(tmp_path, options, source):
    need_perf(as_root=True)
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=200k"]
    data = record(tmp_path / "perf.data", f"-e cpu-clock:k {options}", *copy)
    expected = Counter()
    for line in run("perf", "script", "-i", data, "-F", "ip,sym,dso").splitlines():
        _, symbol, path = line.split()
        if path == "([kernel.kallsyms])" and not re.search("_text_(start|end)$", symbol):
            expected[symbol.split(".")[0]] += 1
    db = convert(data, *(["--kallsyms", "/proc/kallsyms"] if has_image() else []))
    found = Counter(
        re.split(r"[. ]", name)[0]
        for name in db.column(
            "select f.name from samples s join stacks k on k.id = s.stack_id"
            " join frames r on r.location_id = k.location_id and not r.is_inlined"
            " join functions f on f.id = r.function_id"
        )
    )
    assert expected and {name: found[name] for name in expected} == expected
    assert has_image() or dso(db, "symbol_source") == source


def has_image():
    """With the kernel's debug package installed, names come from DWARF and not from kallsyms."""
    places = ["/usr/lib/debug/boot/vmlinux-%s", "/usr/lib/debug/lib/modules/%s/vmlinux"]
    places += ["/lib/modules/%s/build/vmlinux", "/boot/vmlinux-%s"]
    return any(os.path.exists(place % platform.release()) for place in places)


@pytest.mark.parametrize(
    "change, expected",
    [
        ({}, "vfs_read"),
        ({"build_id": KERNEL_ID}, None),
        ({"hostname": "elsewhere"}, None),
        ({"osrelease": "4.4.0"}, None),
        ({"slide": 0x200000}, None),
        ({"modified": 1_000_000}, None),
    ],
)
def test_running_kernel_only_names_its_own_recordings(tmp_path, running_symbols, change, expected):
    origin = {key: change.get(key, value) for key, value in this_machine().items()}
    start = running_symbols["_text"]
    offset = running_symbols["vfs_read"] - start
    slid = start + change.get("slide", 0)
    recording = kernel_recording([offset], slid, origin, build_id=change.get("build_id"))
    path = recording.write(tmp_path / "perf.data")
    if "modified" in change:
        os.utime(path, (change["modified"],) * 2)
    db = convert(path)
    assert names(db) == [expected]
    assert expected or "--kallsyms" in dso(db, "remedy")


@pytest.mark.parametrize("growth, expected", [(0, "vfs_read"), (16, None)])
def test_rescued_recording_is_known_by_the_kernels_extent(
    tmp_path, running_symbols, growth, expected
):
    start = running_symbols["_text"]
    ends = (running_symbols.get(name, 0) for name in ("_etext", "_edata"))
    end = next((end for end in ends if end % 4096), None)
    size = (end or running_symbols["_etext"]) - start + growth
    recording = kernel_recording([running_symbols["vfs_read"] - start], start, size=size)
    db = convert(recording.write(tmp_path / "perf.data", finished=False), status=3)
    assert names(db) == [expected if end else None]


def test_cached_table_of_another_boot_is_slid():
    cache_table(table_text())
    db = imported(kernel_recording())
    assert names(db) == NAMES
    assert db.value("select linkage_name from functions where name = 'copy'") == "copy.isra.0"


def test_build_id_listed_under_a_vmlinux_path():
    cache_table(table_text())
    recording = kernel_recording(build_id=None)
    recording.build_id("/usr/lib/debug/boot/vmlinux-6.1.0", KERNEL_ID, KERNEL)
    assert names(imported(recording)) == NAMES


def test_table_of_zeros_is_refused():
    cache_table(table_text(0, [(0, rest) for _, rest in SYMBOLS]))
    db = imported(kernel_recording())
    assert names(db) == NO_NAMES
    assert "kptr_restrict" in dso(db, "problem") and "root" in dso(db, "remedy")


def test_refused_option_is_reported_and_the_cache_is_used(tmp_path):
    cache_table(table_text())
    zeros = write(tmp_path / "zeros", table_text(0, [(0, rest) for _, rest in SYMBOLS]))
    db = imported(kernel_recording(), "--kallsyms", zeros)
    assert names(db) == NAMES
    assert str(zeros) in dso(db, "problem")


@pytest.mark.parametrize(
    "text",
    [
        table_text(),
        "\ufeff" + table_text().replace("\n", " \r\n").rstrip(),
        table_text(symbols=sorted(SYMBOLS, key=lambda symbol: symbol[1][2:])),
        table_text() + f"{KERNEL_START + 0x280:x} t stray\t[some_module]\n",
    ],
    ids=["plain", "windows", "by-name", "with-module"],
)
def test_kallsyms_option(tmp_path, text):
    db = imported(kernel_recording(size=0x410), "--kallsyms", write(tmp_path / "table", text))
    assert names(db)[:4] == NAMES[:4]


def test_table_of_another_size_of_kernel_is_refused(tmp_path):
    db = imported(kernel_recording(size=0x950), "--kallsyms", write(tmp_path / "t", table_text()))
    assert names(db) == NO_NAMES
    assert "another kernel" in dso(db, "problem")


def test_hidden_kernel_address_needs_a_table_of_that_boot(tmp_path):
    cache_table(table_text(SLID_START - 0x100))
    recording = Recording()
    recording.kernel_mmap(0, 0, build_id=KERNEL_ID)
    recording.kernel_mmap(0, 2**64 - 1, "/lib/modules/6.1.0-test/hidden.ko")
    for offset in OFFSETS:
        recording.sample(SLID_START + offset)
    db = imported(recording)
    assert names(db) == NO_NAMES and "kptr_restrict" in dso(db, "remedy")
    table = write(tmp_path / "table", table_text(SLID_START))
    assert names(imported(recording, "--kallsyms", table)) == NAMES


def test_kcore_dir(tmp_path):
    recording = kernel_recording()
    folder = recording.write_directory(tmp_path / "perf.data", [recording.records, []])
    write(folder / "kcore_dir/kallsyms", table_text(SLID_START))
    assert names(convert(folder)) == NAMES


class Code:
    """kernel_code.c, linked as a kernel or as a module."""

    def __init__(self, path, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        common = ["-g", "-O2", "-nostdlib", "-fno-pic", "-fcf-protection=none", "-Wl,--build-id"]
        self.path = build(path, "kernel_code.c", *common, *flags)
        self.build_id = build_id_of(path)
        lines = (line.split() for line in run("nm", path).splitlines())
        self.symbols = {name: int(address, 16) for address, _, name in lines}

    def frames(self, address):
        """What llvm-symbolizer finds there, as (function, line)."""
        words = run("llvm-symbolizer", "-e", self.path, hex(address)).split()
        return [(name, int(at.split(":")[-2])) for name, at in zip(words[::2], words[1::2])]


def frames(db):
    return [list(zip(*columns)) for columns in zip(db.stacks(), db.stacks("line"))]


@pytest.fixture
def vmlinux(tmp_path):
    link = f"-Wl,-Ttext={KERNEL_START + 0x1000:#x},--defsym=_text=complain-0x1000,-e,receive"
    return Code(tmp_path / "images/vmlinux", "-static", link)


@pytest.mark.parametrize("option", ["--vmlinux", "--debug-dir"])
def test_image_gives_lines_and_inlines(vmlinux, option):
    address = vmlinux.symbols["receive"]
    recording = kernel_recording([address - vmlinux.symbols["_text"]], build_id=vmlinux.build_id)
    db = imported(recording, option, vmlinux.path if option == "--vmlinux" else vmlinux.path.parent)
    assert frames(db) == [vmlinux.frames(address)]
    assert db.stacks() == [["checksum", "receive"]]
    assert db.value("select address from locations") % 2**64 == address


def test_image_of_another_build_is_refused(vmlinux):
    offset = vmlinux.symbols["receive"] - vmlinux.symbols["_text"]
    db = imported(kernel_recording([offset]), "--vmlinux", vmlinux.path)
    assert names(db) == [None]
    assert "another build" in dso(db, "problem")


@pytest.mark.parametrize("release, expected", [("6.1.0-test", "receive"), ("6.1.0", None)])
def test_image_without_a_recorded_build_id_must_have_the_release(vmlinux, release, expected):
    offset = vmlinux.symbols["receive"] - vmlinux.symbols["_text"]
    recording = kernel_recording([offset], origin={"osrelease": release}, build_id=None)
    assert names(imported(recording, "--vmlinux", vmlinux.path)) == [expected]


MODULE_PATH = "/lib/modules/6.1.0-test/kernel/net/my-net.ko"


def module_recording(offsets, path=MODULE_PATH, build_id=None):
    recording = kernel_recording([])
    recording.kernel_mmap(MODULE_START, 0x4000, path, build_id)
    for offset in offsets:
        recording.sample(MODULE_START + offset)
    return recording


@pytest.mark.parametrize(
    "packer, ending", [(None, ""), ("xz", ".xz"), ("zstd", ".zst"), ("gzip", ".gz")]
)
def test_module_file(tmp_path, packer, ending):
    module = Code(tmp_path / f"root{MODULE_PATH}", "-r")
    if packer:
        run(packer, "-q", module.path)
        module.path.unlink(missing_ok=True)
    # .text has under 64 bytes, and the kernel puts .text.unlikely, not .init.text, after it.
    recording = module_recording([0, 64, 0x80], MODULE_PATH + ending, module.build_id)
    db = imported(recording, "--symfs", tmp_path / "root")
    assert frames(db) == [[("checksum", 4), ("receive", 9)], [("complain", 19)], [(None, None)]]
    assert dso(db, "name", "module") == "[my_net]"


def test_module_with_a_separate_debug_file(tmp_path):
    module = Code(tmp_path / "my-net.ko", "-r")
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", module.path, tmp_path / "debug/any-name")
    db = imported(
        module_recording([0, 64], build_id=module.build_id), "--debug-dir", tmp_path / "debug"
    )
    assert frames(db) == [[("checksum", 4), ("receive", 9)], [("complain", 19)]]


@pytest.mark.parametrize("build_id", ["cd" * 20, None])
def test_local_module_does_not_name_another_machines(tmp_path, build_id):
    module = Code(tmp_path / "my-net.ko", "-r")
    db = imported(module_recording([0], str(module.path), build_id))
    assert names(db) == [None] and dso(db, "remedy", "module")
    assert names(imported(module_recording([0], str(module.path), module.build_id))) == ["receive"]


@pytest.mark.parametrize("path", [MODULE_PATH + ".xz", "[my_net]"])
@pytest.mark.parametrize("shift, expected", [(0, ["first", "second"]), (-0x1000, [None, None])])
def test_module_in_kallsyms_of_the_same_boot_only(tmp_path, path, shift, expected):
    lines = [
        (0x1000, "t second\t[my_net]"),
        (0x20, "t other\t[not_my_net]"),
        (0, "T first\t[my_net]"),
    ]
    table = write(tmp_path / "table", table_text() + table_text(MODULE_START + shift, lines))
    db = imported(module_recording([0x30, 0x1010], path), "--kallsyms", table)
    assert names(db) == expected


@pytest.mark.parametrize("path, expected", [(MODULE_PATH, "first"), ("[my_net]", None)])
def test_cached_table_names_installed_modules_only(path, expected):
    cache_table(table_text() + table_text(MODULE_START, [(0, "T first\t[my_net]")]))
    assert names(imported(module_recording([0x30], path))) == [expected]


def test_bpf_programs_come_and_go():
    start, recording = 0xFFFFFFFFC0001000, kernel_recording([])
    symbols = ["bpf_prog_0123456789abcdef_filter", "bpf_prog_fedcba9876543210", "bpf_trampoline_7"]
    for symbol in symbols:
        recording.ksymbol(start, 0x80, symbol)
        recording.sample(start + 8)
        recording.ksymbol(start, 0x80, symbol, removed=True)
    recording.sample(start + 8)
    assert names(imported(recording)) == ["bpf_prog_filter", *symbols[1:], None]


def test_pages_of_ftrace_and_kprobes_are_not_bpf():
    recording = kernel_recording([])
    for start, symbol, kind in [(0x1000, "bpf_trampoline_7", 1), (0x2000, "ftrace_trampoline", 2)]:
        recording.ksymbol(MODULE_START + start, 0x80, symbol, type=kind)
        recording.sample(MODULE_START + start + 8)
    assert imported(recording).rows("select dso, function from sample_details order by 1") == [
        ("[bpf]", "bpf_trampoline_7"),
        ("[ftrace_trampoline]", "ftrace_trampoline"),
    ]


def test_static_functions_of_one_name_in_kallsyms_are_numbered():
    symbols = ["T _text", "t show", "t show.cold", "t store", "t show", "T _etext"]
    cache_table(table_text(symbols=[(0x100 * n, rest) for n, rest in enumerate(symbols)]))
    found = names(imported(kernel_recording([0x400, 0x300, 0x200, 0x100])))
    assert found == ["show (#2)", "store", "show", "show (#1)"]

"""Writes perf.data, to make recordings that the machine at hand cannot.

    recording = Recording(hostname="build-7")
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    recording.comm("spin")
    recording.mmap(0x400000, 0x1000, "/bin/spin", build_id="ab" * 20)
    recording.sample(callchain=[USER_CONTEXT, 0x400010, 0x400120])
    path = recording.write(tmp_path / "perf.data")

Every record takes `pid` (100 by default), `tid` (the pid), `cpu` (0), `event` (the first) and
`time` (1000 after the latest so far). Records are written in the order in which they are added.
"""

import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

# fmt: off
(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))
# fmt: on
BASIC = IP | TID | TIME | CPU | PERIOD | IDENTIFIER

READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << bit for bit in range(5))
BRANCH_ANY, BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 3, 1 << 11, 1 << 17, 1 << 19
HARDWARE, SOFTWARE, TRACEPOINT, HW_CACHE, RAW_EVENT, BREAKPOINT = range(6)
KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(1, 6)

HYPERVISOR_CONTEXT, KERNEL_CONTEXT, USER_CONTEXT = (2**64 - n for n in (32, 128, 512))
GUEST_CONTEXT, GUEST_KERNEL_CONTEXT, GUEST_USER_CONTEXT = (2**64 - n for n in (2048, 2176, 2560))
DEFERRED_CONTEXT = 2**64 - 640
KERNEL_START = 0xFFFFFFFF81000000

ATTR_FLAGS = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv
    exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark precise_1 precise_2
    mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel
    exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward namespaces
    ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap
    defer_callchain defer_output""".split()


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def terminated(text, unit=8):
    return padded((text if isinstance(text, bytes) else str(text).encode()) + b"\0", unit)


def zstd(data):
    return subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout


@dataclass
class Event:
    name: str
    sample_type: int
    ids: list
    attr: bytes
    read_format: int
    branch_sample_type: int
    regs_mask: int
    stack_size: int
    has_trailer: bool


@dataclass
class Branch:
    source: int
    target: int
    mispredicted: bool = False
    predicted: bool = False
    abort: bool = False
    cycles: int = 0
    type: int = 0
    speculation: int = 0
    not_taken: bool = False


class Recording:
    """`clock` is (wall ns, clock ns) of one moment, as `perf record -k mono` stores it."""

    def __init__(
        self,
        hostname="testhost",
        arch="x86_64",
        osrelease="6.1.0-test",
        command_line=("perf", "record"),
        clock=None,
        big_endian=False,
        attr_size=128,
    ):
        self.order = ">" if big_endian else "<"
        self.attr_size = attr_size
        self.events, self.records, self.build_ids, self.formats = [], [], [], []
        self.features = {}  # the content of each feature section, by its bit
        self.time = 1_000_000
        for bit, text in ((3, hostname), (4, osrelease), (6, arch)):
            if text is not None:
                self.features[bit] = self.string(text)
        words = b"".join(map(self.string, command_line))
        self.features[11] = self.pack("I", len(command_line)) + words
        if clock:
            self.features[29] = self.pack("IIQQ", 1, 1, *clock)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *(value % 2**64 for value in values))

    def string(self, text):
        data = terminated(text, 64)
        return self.pack("I", len(data)) + data

    def bit_fields(self, *fields):
        """A 64-bit word of C bit fields, each (value, width), in the writer's layout."""
        word = position = 0
        for value, width in fields:
            word |= int(value) << (position if self.order == "<" else 64 - position - width)
            position += width
        return self.words(word)

    def event(
        self,
        name="cpu-clock",
        sample_type=BASIC,
        *,
        type=SOFTWARE,
        config=0,
        period=1000,
        read_format=0,
        branch_sample_type=0,
        regs_mask=0,
        stack_size=0,
        ids=None,
        **flags,
    ):
        """Adds an event. `flags` are those of ATTR_FLAGS, such as freq=True."""
        flags = {"sample_id_all": True, "use_clockid": 29 in self.features, **flags}
        assert set(flags) <= set(ATTR_FLAGS)
        attr = self.pack("II4Q", type, self.attr_size, config, period, sample_type, read_format)
        attr += self.bit_fields(*((flags.get(flag, 0), 1) for flag in ATTR_FLAGS))
        attr += bytes(24) + self.pack("QQI", branch_sample_type, regs_mask, stack_size)
        attr += self.pack("i", flags["use_clockid"])  # 1 is CLOCK_MONOTONIC
        attr = attr.ljust(self.attr_size, b"\0")[: self.attr_size]
        ids = [1000 + len(self.events)] if ids is None else ids
        layout = (read_format, branch_sample_type, regs_mask, stack_size, flags["sample_id_all"])
        self.events.append(Event(name, sample_type, ids, attr, *layout))
        return self.events[-1]

    def tracepoint(self, name, fields, sample_type=BASIC | RAW):
        """Adds an event and its format. `fields` lists (declaration, offset, size, is signed)."""
        system, event = name.split(":")
        config = 300 + len(self.formats)
        line = "\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format
        text = f"name: {event}\nID: {config}\nformat:\n"
        text += line("unsigned short common_type", 0, 2, 0) + "\n"
        text += "".join(line(*field) for field in fields) + '\nprint fmt: "%d", 1 / 0\n'
        self.formats.append(terminated(system, 1) + self.pack("IQ", 1, len(text)) + text.encode())
        head = b"\x17\x08Dtracing0.6\0" + self.pack("?BI", self.order == ">", 8, 4096)
        head += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        self.features[1] = head + self.pack("II", 0, len(self.formats)) + b"".join(self.formats)
        self.features[1] += bytes(16)
        return self.event(name, sample_type, type=TRACEPOINT, config=config, period=1)

    def group(self, leader, size):
        """Declares that `size` events from `leader` on are a group."""
        index = self.events.index(leader)
        self.features[17] = self.pack("I", 1) + self.string("{anon_group}")
        self.features[17] += self.pack("II", index, size)

    def build_id(self, path, build_id, mode=USER, pid=-1):
        """Lists a build id (hex) in the table at the file's end. Kernel code needs mode=KERNEL."""
        raw = bytes.fromhex(build_id)
        body = self.pack("i20sB3x", pid, raw, len(raw)) + terminated(path, 64)
        self.build_ids.append(self.encode(67, body, mode | 1 << 15))

    def encode(self, type, body, misc=0):
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    def add(self, type, body=b"", misc=0):
        """Adds any record, byte for byte."""
        self.records.append(self.encode(type, body, misc))

    def _identity(self, pid=100, tid=None, time=None, cpu=0, event=None, id=None):
        """The event, and the encoded fields that samples share with the other records."""
        event = event or (self.events[0] if self.events else self.event())
        time = self.time + 1000 if time is None else time
        self.time = max(self.time, time)
        id = self.words(id if id is not None else event.ids[0] if event.ids else 0)
        task = self.pack("ii", pid, pid if tid is None else tid)
        fields = {TID: task, TIME: self.words(time), ID: id, STREAM_ID: id}
        return event, {**fields, CPU: self.pack("II", cpu, 0), IDENTIFIER: id}

    def side_band(self, type, body, misc=USER, about_task=False, **identity):
        """Adds a record with its trailer; `about_task` puts pid and tid before the body."""
        event, fields = self._identity(**identity)
        trailer = [value for bit, value in fields.items() if event.sample_type & bit]
        body = (fields[TID] if about_task else b"") + body
        self.add(type, body + b"".join(trailer if event.has_trailer else []), misc)

    def _counts(self, event, counts):
        form = event.read_format
        times = [1] * bin(form & (READ_ENABLED | READ_RUNNING)).count("1")
        words = [len(counts), *times] if form & READ_GROUP else []
        for member, value in counts:
            words += [value] + ([] if form & READ_GROUP else times)
            words += [getattr(member, "ids", [member])[0]] if form & READ_ID else []
            words += [0] if form & READ_LOST else []
        return self.words(*words)

    def _branches(self, event, branches):
        data = self.words(len(branches))
        data += self.words(0) if event.branch_sample_type & BRANCH_HW_INDEX else b""
        for b in branches:
            flags = [(flag, 1) for flag in (b.mispredicted, b.predicted, 0, b.abort)]
            data += self.words(b.source, b.target)
            flags += [(b.cycles, 16), (b.type, 4), (b.speculation, 2), (0, 7), (b.not_taken, 1)]
            data += self.bit_fields(*flags)
        return data + bytes(8 * len(branches) if event.branch_sample_type & BRANCH_COUNTERS else 0)

    def _registers(self, event, regs, abi):
        if regs is None:
            return self.words(0)
        return self.words(abi, *(regs.get(n, 0) for n in range(64) if event.regs_mask >> n & 1))

    def _stack(self, event, stack):
        size = event.stack_size or len(padded(stack or b""))
        if stack is None or not size:
            return self.words(0)
        return self.words(size) + stack[:size].ljust(size, b"\0") + self.words(len(stack[:size]))

    def sample(
        self,
        ip=None,
        *,
        period=1000,
        mode=None,
        callchain=(),
        regs=None,
        abi=2,
        stack=None,
        branches=(),
        raw=b"",
        counts=(),
        addr=0,
        weight=0,
        data_src=0,
        phys_addr=0,
        cgroup=0,
        data_page_size=0,
        code_page_size=0,
        aux=b"",
        **identity,
    ):
        """Adds a sample with the fields that its event's sample_type names.

        `ip` defaults to the chain's first address, and `mode` to what the address suggests.
        `regs` maps perf's register numbers to values. `counts` lists (event or id, total so far).
        """
        event, shared = self._identity(**identity)
        if ip is None:
            ip = next((entry for entry in callchain if entry < 2**64 - 4095), 0x1000)
        raw = padded(bytes(4) + raw)[4:]
        fields = {
            IDENTIFIER: shared[IDENTIFIER],
            IP: self.words(ip),
            TID: shared[TID],
            TIME: shared[TIME],
            ADDR: self.words(addr),
            ID: shared[ID],
            STREAM_ID: shared[ID],
            CPU: shared[CPU],
            PERIOD: self.words(period),
            READ: self._counts(event, counts),
            CALLCHAIN: self.words(len(callchain), *callchain),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self._branches(event, branches),
            REGS_USER: self._registers(event, regs, abi),
            STACK_USER: self._stack(event, stack),
            WEIGHT | WEIGHT_STRUCT: self.words(weight),
            DATA_SRC: self.words(data_src),
            TRANSACTION: self.words(0),
            REGS_INTR: self.words(0),
            PHYS_ADDR: self.words(phys_addr),
            CGROUP: self.words(cgroup),
            DATA_PAGE_SIZE: self.words(data_page_size),
            CODE_PAGE_SIZE: self.words(code_page_size),
            AUX: self.words(len(aux)) + aux,
        }
        body = b"".join(value for bit, value in fields.items() if event.sample_type & bit)
        self.add(9, body, mode if mode is not None else KERNEL if ip >> 63 else USER)

    def mmap(
        self,
        start,
        size,
        path,
        offset=0,
        *,
        build_id=None,
        inode=0,
        device=(8, 1),
        generation=0,
        executable=True,
        mode=USER,
        version=2,
        flags=2,
        **identity,
    ):
        """Adds an MMAP2 that holds either `build_id` (hex) or the inode; version=1 adds an MMAP."""
        body, misc = self.words(start, size, offset), mode | (0 if executable else 1 << 13)
        if version == 2 and build_id:
            body += self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
            misc |= 1 << 14
        elif version == 2:
            body += self.pack("IIQQ", *(device if inode else (0, 0)), inode, generation)
        if version == 2:
            body += self.pack("II", 5 if executable else 3, flags)
        self.side_band(10 if version == 2 else 1, body + terminated(path), misc, True, **identity)

    def kernel_mmap(self, start=KERNEL_START, size=0x2000000, path=None, build_id=None, **options):
        """Maps the kernel with `_text` at `start`, or a module at `path`, as perf does."""
        options = {"pid": -1, "tid": 0, "time": 0, "mode": KERNEL, "version": 1, **options}
        options.setdefault("offset", 0 if path else start)
        self.mmap(start, size, path or "[kernel.kallsyms]_text", **options)
        if build_id:
            self.build_id(path or "[kernel.kallsyms]", build_id, options["mode"], options["pid"])

    def comm(self, name, exec=False, **identity):
        self.side_band(3, terminated(name), USER | exec << 13, True, **identity)

    def _task(self, type, pid, parent, parent_tid, misc, tid=None, time=None, **identity):
        tid, time = pid if tid is None else tid, self.time + 1000 if time is None else time
        parent_tid = parent if parent_tid is None else parent_tid
        body = self.pack("iiiiQ", pid, parent, tid, parent_tid, time)
        # The trailer of a FORK names the parent, which was running.
        pid, tid = (parent, parent_tid) if type == 7 else (pid, tid)
        self.side_band(type, body, misc, pid=pid, tid=tid, time=time, **identity)

    def fork(self, pid, parent=100, *, parent_tid=None, synthesized=False, **identity):
        """A new process, or with pid == parent and a `tid`, a new thread."""
        self._task(7, pid, parent, parent_tid, synthesized << 13, **identity)

    def exit(self, pid=100, parent=1, **identity):
        self._task(4, pid, parent, None, 0, **identity)

    def switch(self, out, preempted=False, other=None, **identity):
        """A context switch; `other`, the (pid, tid) on the other side, makes it CPU-wide."""
        body = self.pack("ii", *other) if other else b""
        self.side_band(15 if other else 14, body, out << 13 | preempted << 14, **identity)

    def ksymbol(self, start, size, name, removed=False, type=1, **identity):
        body = self.pack("QIHH", start, size, type, removed) + terminated(name)
        self.side_band(17, body, 0, **identity)

    def cgroup(self, cgroup_id, path, **identity):
        self.side_band(19, self.words(cgroup_id) + terminated(path), 0, **identity)

    def namespaces(self, links, **identity):
        """`links` lists (device, inode) for net, uts, ipc, pid, user, mnt and cgroup."""
        body = self.words(len(links), *(word for link in links for word in link))
        self.side_band(16, body, 0, True, **identity)

    def lost(self, count, **identity):
        self.side_band(2, self.words(0, count), 0, **identity)

    def lost_samples(self, count, filtered=False, **identity):
        self.side_band(13, self.words(count), filtered << 15, **identity)

    def throttle(self, **identity):
        self.side_band(5, self.words(self.time, 0, 0), 0, **identity)

    def deferred_callchain(self, cookie, addresses, **identity):
        """The user frames of the samples whose chains end with DEFERRED_CONTEXT, cookie."""
        self.side_band(22, self.words(cookie, len(addresses), *addresses), **identity)

    def round(self):
        self.add(68)

    def _all_features(self):
        names = self.pack("II", len(self.events), self.attr_size)
        for event in self.events:
            names += event.attr + self.pack("I", len(event.ids)) + self.string(event.name)
            names += self.words(*event.ids)
        named = {12: names} if all(event.name for event in self.events) else {}
        listed = {2: b"".join(self.build_ids)} if self.build_ids else {}
        return dict(sorted({**named, **listed, **self.features}.items()))

    def _data(self, records, compress, chunk_size):
        data = b"".join(records)
        if not compress or not data:
            return data
        stream = zstd(data)
        chunks = [stream[i : i + chunk_size] for i in range(0, len(stream), chunk_size)]
        if compress == 83:
            chunks = [self.words(len(chunk)) + padded(chunk) for chunk in chunks]
        return b"".join(self.encode(compress, chunk) for chunk in chunks)

    def _magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def _pipe(self, data):
        parts = [self._magic(), self.words(16)]
        parts += [self.encode(64, event.attr + self.words(*event.ids)) for event in self.events]
        for bit, content in self._all_features().items():
            if bit == 1:
                parts += [self.encode(66, self.pack("I4x", len(padded(content)))), padded(content)]
            elif bit != 2:
                parts.append(self.encode(80, self.words(bit) + padded(content)))
        return b"".join([*parts, self.encode(80, self.words(32)), *self.build_ids, data])

    def _file(self, data, finished, more_features):
        features = dict(sorted({**self._all_features(), **more_features}.items()))
        ids, attrs = b"", b""
        for event in self.events:
            attrs += event.attr + self.words(104 + len(ids), 8 * len(event.ids))
            ids += self.words(*event.ids)
        start = 104 + len(ids) + len(attrs)
        header = self._magic() + self.words(104, self.attr_size + 16, 104 + len(ids), len(attrs))
        header += self.words(start, len(data) if finished else 0, 0, 0)
        header += self.words(*(sum(1 << bit for bit in features) >> 64 * n for n in range(4)))
        table, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += self.words(offset, len(content))
            offset += len(content)
        tail = table + b"".join(features.values()) if finished else b""
        return header + ids + attrs + data + tail

    def to_bytes(self, pipe=False, compress=None, chunk_size=60000, finished=True):
        """`compress` is 81 or 83, the record type. finished=False is as a killed perf leaves it."""
        if not self.events:
            self.event()
        data = self._data(self.records, compress, chunk_size)
        return self._pipe(data) if pipe else self._file(data, finished, {})

    def write(self, path, **form):
        """Takes the options of `to_bytes`, and returns the path."""
        Path(path).write_bytes(self.to_bytes(**form))
        return Path(path)

    def write_directory(self, path, parts, compress=None, chunk_size=60000, finished=True):
        """As `perf record --threads`: `parts` lists the records of data, data.0, data.1 and on."""
        path = Path(path)
        path.mkdir()
        (path / "data").write_bytes(self._file(b"".join(parts[0]), finished, {24: self.words(1)}))
        for number, records in enumerate(parts[1:]):
            (path / f"data.{number}").write_bytes(self._data(records, compress, chunk_size))
        return path

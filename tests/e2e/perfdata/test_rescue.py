"""Damaged, cut and foreign input: what is intact is kept, and the rest is named."""

import array
import gzip
import io
import os
import random
import re
import signal
import struct
import subprocess
import tarfile
import time

import pytest
from support import perf_writer as w
from support.every_record import every_record
from support.product import PERF2DB, convert, perf2db
from support.programs import build, need_perf, record, run

COUNT = 100
BUSY = ["sh", "-c", "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done"]


def numbered(count=COUNT):
    recording = w.Recording()
    recording.event("cpu-clock", w.BASIC | w.CALLCHAIN)
    recording.comm("counter")
    for number in range(count):
        recording.sample(period=number, callchain=[w.USER_CONTEXT, 0x1000 + number])
    return recording


def periods(db):
    return db.column("select period from samples order by id")


def damage_of(db):
    assert db.value("select is_complete from profiles") == 0
    return db.value("select detail from diagnostics where kind = 'damaged_input'")


def saved(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("form", ["file", "unfinished", "pipe", "live"])
@pytest.mark.parametrize("into_record", [3, 8, 50])
def test_cut_keeps_every_whole_record_and_gives_way_to_the_whole(form, into_record, tmp_path):
    recording = numbered()
    is_pipe = form in ("pipe", "live")
    data = recording.to_bytes(pipe=is_pipe, finished=form != "unfinished")
    offset = data.index(recording.records[1 + 40])
    cut = saved(tmp_path / "cut", data[: offset + into_record])
    db = (
        convert("-", input=cut.read_bytes(), text=False, status=3)
        if form == "live"
        else convert(cut, status=3)
    )
    assert periods(db) == list(range(40))
    assert f"at offset {offset}," in damage_of(db)

    convert(recording.write(tmp_path / "whole", pipe=is_pipe), target=db.path)
    convert(cut, target=db.path, status=None)
    assert periods(db) == list(range(COUNT))
    assert db.column("select is_complete from profiles") == [1]


def test_cut_between_records_or_within_the_features_is_noticed(tmp_path):
    recording = numbered()
    data = recording.to_bytes()
    db = convert(saved(tmp_path / "a", data[: data.index(recording.records[11])]), status=3)
    assert periods(db) == list(range(10)) and "header promises more" in damage_of(db)
    db = convert(saved(tmp_path / "b", data[:-10]), status=3)
    assert periods(db) == list(range(COUNT)) and "facts that follow" in damage_of(db)


def test_pipe_cut_between_the_records_of_a_batch_is_noticed(tmp_path):
    recording = w.Recording()
    recording.add(82)
    recording.sample()
    recording.round()
    recording.sample()
    assert "within a batch" in damage_of(
        convert(recording.write(tmp_path / "a", pipe=True), status=3)
    )
    recording.round()
    convert(recording.write(tmp_path / "b", pipe=True))


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_damage_in_the_middle_keeps_what_precedes_it(filler, tmp_path):
    recording = numbered()
    whole = recording.write(tmp_path / "whole")
    offset = whole.read_bytes().index(recording.records[1 + 70])
    recording.records[1 + 70] = filler * len(recording.records[1 + 70])
    db = convert(recording.write(tmp_path / "damaged"), status=3)
    assert periods(db) == list(range(70)) and f"at offset {offset}," in damage_of(db)
    assert periods(convert(whole, target=db.path)) == list(range(COUNT))


@pytest.mark.parametrize("kind", [64, 66, 71, 75, 80, 81, 83])
def test_sample_that_turns_into_a_record_of_the_recorder_spares_those_before(kind, tmp_path):
    recording = numbered()
    recording.records[1 + 70] = recording.encode(
        kind, recording.words(1) + b"\xff" * 56 if kind == 80 else b"\xff" * 64
    )
    db = convert(recording.write(tmp_path / "damaged"), status=3)
    assert periods(db)[:70] == list(range(70))


def test_damage_within_one_record_costs_only_that_record(tmp_path):
    recording = numbered()
    whole = recording.write(tmp_path / "whole")
    sample = recording.records[1 + 5]
    recording.records[1 + 5] = sample[:56] + recording.words(1 << 61) + sample[64:]
    db = convert(recording.write(tmp_path / "damaged"), status=3)
    assert periods(db) == [n for n in range(COUNT) if n != 5]
    assert f"at offset {whole.read_bytes().index(sample)}," in damage_of(db)
    assert periods(convert(whole, target=db.path)) == list(range(COUNT))


@pytest.mark.parametrize("form", [81, 83, "whole"])
def test_cut_compressed_data_keeps_its_whole_blocks(form, tmp_path):
    recording = numbered(8000)
    data = (
        w.zstd(recording.to_bytes())
        if form == "whole"
        else recording.to_bytes(compress=form, chunk_size=999)
    )
    db = convert(saved(tmp_path / "cut", data[: len(data) * 3 // 4]), status=3)
    kept = periods(db)
    assert len(kept) > 3000 and kept == list(range(len(kept))) and "at offset" in damage_of(db)
    convert(recording.write(tmp_path / "plain"), target=db.path)
    convert(saved(tmp_path / "whole", data), target=db.path)
    assert periods(db) == list(range(8000))


def test_overflowed_size_of_a_compressed_record_is_no_empty_success(tmp_path):
    recording = w.Recording()
    recording.add(83, recording.words(65536 + 16) + bytes(16))
    assert "shorter than its data" in damage_of(convert(recording.write(tmp_path / "a"), status=3))


def test_rescued_directory_gives_way_to_longer_and_finished_ones(tmp_path):
    recording = numbered()
    head, samples = recording.records[:1], recording.records[1:]
    even, odd, target = samples[::2], samples[1::2], tmp_path / "perf.db"
    for name, parts in {"a": [[], odd[:9]], "b": [even[:30], odd[:20]]}.items():
        path = recording.write_directory(tmp_path / name, [head, *parts], finished=False)
        assert len(periods(convert(path, target=target, status=3))) == len(sum(parts, []))
    whole = recording.write_directory(tmp_path / "whole", [head, even, odd])
    assert periods(convert(whole / "data", target=target)) == list(range(COUNT))

    os.truncate(whole / "data.1", 10 * len(odd[0]) + 1)
    assert "of data.1" in damage_of(convert(whole, status=3))
    (whole / "data.0").unlink()
    db = convert(whole, status=3)
    assert "of data.0, the file is missing" in damage_of(db) and len(periods(db)) == 10


def test_names_come_from_the_attrs_when_the_features_are_gone(tmp_path):
    recording = w.Recording()
    recording.event("", type=w.HARDWARE, exclude_kernel=True, exclude_hv=True, precise_2=True)
    recording.event("", config=2)
    recording.event("", type=w.HW_CACHE, config=0x10002)
    recording.event("", type=w.RAW_EVENT, config=0xC4)
    recording.sample(event=recording.tracepoint("a:b", []), raw=bytes(8))
    db = convert(recording.write(tmp_path / "data", finished=False), status=3)
    assert db.column("select name from events order by id") == [
        "cycles:upp",
        "page-faults",
        "LLC-load-misses",
        "raw 0xc4",
        "tracepoint/config=0x12c/",
    ]
    assert (
        db.diagnostics()["unfinished_recording"] == db.diagnostics()["undecoded_tracepoints"] == 1
    )


def size_of(path):
    files = path.glob("data*") if path.is_dir() else [path] if path.exists() else []
    return sum(file.stat().st_size for file in files)


def start_recorder(path, options, *command):
    """Returns once it has written some samples."""
    need_perf()
    words = ["perf", "record", "-q", "--no-bpf-event", "-N", "-m", "16", "-e", "cpu-clock"]
    recorder = subprocess.Popen(
        [*words, *options.split(), "-o", path, *command], start_new_session=True
    )
    deadline = time.monotonic() + 60
    while size_of(path) < 60000 and time.monotonic() < deadline:
        time.sleep(0.02)
    return recorder


@pytest.mark.parametrize("options", ["-g", "--call-graph dwarf -z", "-g --threads"])
def test_recording_in_progress_gives_way_to_the_finished_one(options, tmp_path):
    with start_recorder(tmp_path / "data", options, "sha1sum", "/dev/zero") as recorder:
        run("cp", "-r", tmp_path / "data", tmp_path / "early")
        os.killpg(recorder.pid, signal.SIGINT)
    db = convert(tmp_path / "early", status=3)
    assert db.value("select count(*) from samples") > 0
    convert(tmp_path / "data", target=db.path)
    assert db.column("select is_complete from profiles") == [1]
    expected = run("perf", "script", "-i", tmp_path / "data", "-G", "-F", "period").split()
    assert db.value("select count(*) from samples") == len(expected)


def test_killed_recorder_still_gives_names_and_dwarf_stacks(tmp_path):
    program = build(tmp_path / "work", "split_work.c", "-O1", "-g", "-pthread")
    with start_recorder(
        tmp_path / "data",
        "-F 500 --call-graph dwarf,2048",
        "sh",
        "-c",
        f"while {program}; do :; done",
    ) as recorder:
        os.killpg(recorder.pid, signal.SIGKILL)
    db = convert(tmp_path / "data", status=3)
    assert db.column("select name from events") == ["cpu-clock"]
    assert any(stack[:3] == ["churn", "light", "work"] for stack in db.stacks())


def test_parts_and_injected_copies_are_recordings_of_their_own(tmp_path):
    (tmp_path / "parts").mkdir()
    record(tmp_path / "parts/data", "-N -m 4 -F 20000 -g --switch-output=12K", *BUSY)
    whole = record(tmp_path / "whole", "-N", *BUSY)
    run("perf", "inject", "-i", whole, "-o", tmp_path / "copy")
    paths = [*(tmp_path / "parts").iterdir(), whole, tmp_path / "copy"]
    for path in paths + paths:
        db = convert(path, target=tmp_path / "perf.db")
    assert db.value("select count(*) from profiles") == len(paths) > 3


@pytest.mark.parametrize("change", ["shrink", "grow"])
def test_file_that_changes_while_it_is_read_is_no_crash(change, tmp_path):
    recording = numbered(1000)
    recording.records *= 300
    path = recording.write(tmp_path / "data")
    with subprocess.Popen([PERF2DB, "-q", path, "-o", tmp_path / "db"]) as process:
        while process.poll() is None and str(path) not in open_maps(process.pid):
            pass
        os.truncate(path, 1 << 20 if change == "shrink" else 1 << 26)
    assert process.returncode in ((0, 3) if change == "shrink" else (0,))
    db = convert(recording.write(tmp_path / "again"), target=tmp_path / "db")
    assert db.rows("select sample_count from profiles where is_complete") == [(300_000,)]


def open_maps(pid):
    with open(f"/proc/{pid}/maps") as maps:
        return maps.read()


@pytest.mark.parametrize("seed", range(4))
def test_flipped_bytes_never_crash_an_import(seed, tmp_path):
    choose = random.Random(seed)
    intact = every_record(seed, 30).to_bytes(pipe=seed % 2)
    for number in range(25):
        data = bytearray(intact)
        for _ in range(choose.randint(1, 20)):
            data[choose.randrange(400, len(data))] = choose.choice((0, 255, choose.randrange(256)))
        saved(tmp_path / f"{number}.data", data)
    done = perf2db(*tmp_path.glob("*.data"), "-o", tmp_path / "db", status=None, errors="replace")
    assert done.stdout


def test_endless_jumps_back_in_time_are_refused(tmp_path):
    recording = w.Recording()
    recording.event("cpu-clock", w.TIME)
    recording.sample(time=2)
    recording.sample(time=1)
    recording.records = [b"".join(recording.records) * 4_300_000]
    done = perf2db(recording.write(tmp_path / "data"), "-o", tmp_path / "db", status=1)
    assert "jump back in time more than 4194304 times" in done.stderr


def tar_of(data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("notes.txt")
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


def with_events(count, sample_type=w.BASIC):
    recording = w.Recording()
    attr = recording.encode(64, recording.event("", sample_type).attr)
    return recording.to_bytes(pipe=True) + attr * (count - 1)


def with_huge_formats():
    recording = w.Recording()
    recording.add(66, recording.pack("I4x", 64 << 20))
    return recording.to_bytes(pipe=True)


def bomb():
    """A zstd frame with a hardware trace that goes on in blocks of one repeated byte."""
    recording = w.Recording()
    head = recording.encode(71, recording.words(1 << 50, 0, 0, 0, 0))
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + struct.pack("<I", len(head) << 3)[:3] + head
    recording.add(81, frame + (struct.pack("<I", 1 << 20 | 2)[:3] + b"\0") * 15000)
    return recording.to_bytes()


REFUSED = {
    "empty": lambda: b"",
    "text, such as `perf script`": lambda: b"\xef\xbb\xbfsh 12 [000] 1.5: 250 cpu-clock:\r\n" * 30,
    "decompressed: .*text": lambda: gzip.compress(b"sh 12 [000] 1.5: 250 cpu-clock:\n"),
    "archive holds no perf recording": lambda: w.zstd(tar_of(b"notes")),
    "zeros where the header": lambda: bytes(20000),
    "cut short within its header": lambda: numbered().to_bytes()[:60],
    "description of its events": lambda: numbered().to_bytes()[:150],
    "describes no event": lambda: numbered().to_bytes(pipe=True)[:16],
    "needs a newer perf2db": lambda: with_events(1, 1 << 40),
    "more than 65536 events": lambda: with_events(65537),
    "limit of 64 MiB": with_huge_formats,
    "over 10000 times its size": bomb,
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.parametrize("is_piped", [False, True])
def test_refusal_names_the_input_and_the_cause(message, is_piped, tmp_path):
    path = saved(tmp_path / "input", REFUSED[message]())
    options = {"input": path.read_bytes()} if is_piped else {}
    done = perf2db(
        "-" if is_piped else path, "-o", tmp_path / "db", status=1, text=False, **options
    )
    (line,) = done.stderr.decode().splitlines()
    assert re.search(f"{'standard input' if is_piped else path}: .*{message}", line)
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize("rest", ["-o data true", "true | cat > data"])
def test_perf_stat_output_is_refused(rest, tmp_path):
    need_perf()
    run("sh", "-c", f"perf stat record -e task-clock {rest}", cwd=tmp_path)
    assert "perf stat report" in perf2db(tmp_path / "data", "-o", tmp_path / "db", status=1).stderr


def test_unreadable_recording_names_the_remedy(tmp_path):
    path = numbered().write(tmp_path / "data")
    path.chmod(0)
    as_user = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    done = subprocess.run(
        [*as_user, PERF2DB, path, "-o", tmp_path / "db"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "permission denied" in done.stderr and "chown" in done.stderr


@pytest.mark.parametrize("pipe", [False, True])
def test_recordings_that_differ_in_one_detail_are_both_stored(pipe, tmp_path):
    def variant(path="/lib/" + "x" * 60 + "/one/" + "y" * 60, middle=(2, 3), period=1):
        recording = numbered(5)
        recording.mmap(0x1000, 0x1000, path)
        recording.sample(period=period, callchain=[w.USER_CONTEXT, 1, *middle, 4])
        recording.sample()
        return recording

    other_path = "/lib/" + "x" * 60 + "/two/" + "y" * 60
    variants = variant(), variant(other_path), variant(middle=(3, 2)), variant(period=2)
    paths = [one.write(tmp_path / str(n), pipe=pipe) for n, one in enumerate(variants)]
    assert perf2db(*paths, *paths, "-o", tmp_path / "db").stdout.split() == list("12341234")


@pytest.mark.parametrize("is_first", [False, True])
def test_garbled_copy_and_its_original_are_stored_once(is_first, tmp_path):
    recording = numbered()
    whole = recording.write(tmp_path / "whole")
    sample = recording.records[1 + 5]
    recording.records[1 + 5] = sample[:16] + b"\x7f" * (len(sample) - 16)
    paths = [recording.write(tmp_path / "garbled"), whole]
    db = convert(*(paths if is_first else reversed(paths)), status=3)
    assert periods(db) == list(range(COUNT))


def test_cut_look_alike_is_not_taken_for_a_part(tmp_path):
    recording = numbered()
    db = convert(recording.write(tmp_path / "whole"))
    del recording.records[10]
    data = recording.to_bytes()
    convert(saved(tmp_path / "cut", data[: len(data) // 2]), target=db.path, status=3)
    assert db.column("select is_complete from profiles order by id") == [1, 0]


@pytest.mark.parametrize(
    "absurd", [{"period": 2**63}, {"period": 2**64 - 1}, {"period": 2**62}, {"time": 2**63}]
)
def test_values_that_no_database_can_add_up_are_damage(absurd, tmp_path):
    recording = w.Recording()
    recording.sample(period=2**62)
    recording.sample(**absurd)
    recording.sample(period=5, time=2_000_000)
    db = convert(recording.write(tmp_path / "data"), status=3)
    assert periods(db) == [2**62, 5] and "a record of type 9" in damage_of(db)
    assert db.value("select sum(self_period) from function_costs") == 2**62 + 5


def test_absurd_counter_reading_costs_only_its_member(tmp_path):
    recording = w.Recording()
    form = {"sample_type": w.BASIC | w.READ, "read_format": w.READ_GROUP | w.READ_ID}
    first, second = recording.event("first", **form), recording.event("second", **form)
    recording.sample(counts=[(first, 2**63), (second, 7)])
    db = convert(recording.write(tmp_path / "data"), status=3)
    assert periods(db) == [7] and "impossible period" in damage_of(db)


def test_hardware_trace_within_samples_is_counted(tmp_path):
    recording = w.Recording()
    recording.event("cycles", w.BASIC | w.AUX)
    recording.sample(aux=bytes(64))
    recording.sample(aux=bytes(8))
    assert convert(recording.write(tmp_path / "data")).diagnostics()["aux_trace_bytes"] == 72


def test_directory_with_too_many_files_is_refused(tmp_path):
    path = numbered().write_directory(tmp_path / "many", [[], []])
    (path / "data.8192").touch()
    assert "more than 8192 data files" in perf2db(path, "-o", tmp_path / "db", status=1).stderr


def test_whole_pipes_that_begin_alike_are_both_stored(tmp_path):
    shorter, longer = numbered(70), numbered(70)
    for recording, count in ((shorter, 20), (longer, 40)):
        for _ in range(count):
            recording.sample(period=count)
    db = convert(shorter.write(tmp_path / "a", pipe=True), longer.write(tmp_path / "b", pipe=True))
    assert db.column("select sample_count from profiles order by id") == [90, 110]


def falling(times):
    """A recording of bare samples at these times."""
    recording = w.Recording()
    recording.event("cpu-clock", w.TIME, write_backward=True)
    words = array.array("Q", recording.encode(9, bytes(8), w.USER) * len(times))
    words[1::2] = times
    recording.records = [words.tobytes()]
    return recording


def test_records_written_backwards_are_not_limited_as_jumps(tmp_path):
    count = 4_300_000
    path = falling(array.array("Q", range(count, 0, -1))).write(tmp_path / "data")
    db = convert(path, "--time", "0.004,0.00405")
    assert db.column("select time_ns from samples order by id") == [*range(4_000_000, 4_050_001)]
    assert db.diagnostics()["samples_read"] == count and "late_records" not in db.diagnostics()


def test_endless_backward_stretches_over_one_time_are_refused(tmp_path):
    path = falling(array.array("Q", range(1000, 0, -1)) * 4600).write(tmp_path / "data")
    assert "which is the limit" in perf2db(path, "-o", tmp_path / "db", status=1).stderr


def test_too_many_counters_are_refused(tmp_path):
    recording = w.Recording()
    attr = recording.event().attr
    for first in range(0, 4_200_000, 8000):
        recording.add(64, attr + array.array("Q", range(first, first + 8000)).tobytes())
    done = perf2db(recording.write(tmp_path / "data", pipe=True), "-o", tmp_path / "db", status=1)
    assert "more than 4194304 counters" in done.stderr


@pytest.mark.parametrize("between, unjoined", [(2**20 - 1, 0), (2**20, 1)])
def test_deferred_callchain_is_awaited_up_to_its_limit(between, unjoined, tmp_path):
    recording = w.Recording()
    recording.event("cpu-clock", w.IP | w.TID | w.TIME | w.CALLCHAIN)
    recording.sample(callchain=[w.KERNEL_CONTEXT, w.KERNEL_START, w.DEFERRED_CONTEXT, 7])
    recording.exit(pid=5)
    recording.records[-1] *= between
    recording.deferred_callchain(7, [0x1000])
    db = convert(recording.write(tmp_path / "data"))
    assert db.diagnostics().get("unjoined_callchains", 0) == unjoined

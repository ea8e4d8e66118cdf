"""The places that off-cpu and wakers name, however a profile came to be stored."""

from support.product import perf2db
from support.scheduling import RUNNABLE, Scheduler
from support.toy_profiles import query

# The first two differ only in a line, and so are one path.
WAITS = [
    ([("main", 1), "lock"], ["main", "unlock"], 100),
    ([("main", 2), "lock"], ["main", "unlock"], 200),
    (["main", ("work", 3), "read"], ["main", "work", "unlock"], 50),
]


def write(library):
    scheduler = Scheduler(library.recording(), library.chain)
    library.start(scheduler.recording, {100: "sleeper", 101: "waker"})
    for turn, (waiting, waking, length) in enumerate(WAITS):
        at = 1000 * turn
        scheduler.switch(at, 100, 101, stack=waiting)
        scheduler.wake(at + length - 1, 101, 100, stack=waking)
        scheduler.switch(at + length, 101, 100, RUNNABLE, stack=["main"])
    return scheduler.recording.write(library.path.with_name(f"{library.count}.data"))


def check(target, library, *options, copies=1):
    rows = [row for row in query(target, "off-cpu", *options) if row["comm"] == "sleeper"]
    assert [(r["function"], r["called_from"], r["line"], r["waits"]) for r in rows] == [
        ("lock", "main", None, 2 * copies),
        ("read", "work", library.line(("work", 3)), copies),
    ]
    wakers = query(target, "wakers", *options)
    assert [(r["path"], r["waker_path"], r["wakes_in"], r["wakeups"]) for r in wakers] == [
        ("main > lock", "main > unlock", "main", 2 * copies),
        ("main > work > read", "main > work > unlock", "work", copies),
    ]
    assert query(target, "wakers", "--function", "work", *options) == wakers[1:]


def test_stored_narrowed_and_added_up(target, library):
    perf2db(write(library), write(library), "-o", target)
    check(target, library)
    check(target, library, "--comms", "sleeper")  # which drops the waker's own samples
    check(target, library, "--profile", "all", copies=2)


def test_merged(target, library):
    perf2db(write(library), write(library), "--merge", "-o", target)
    check(target, library, copies=2)


def test_named_later(target, library, tmp_path_factory):
    recording = write(library)
    away = tmp_path_factory.mktemp("away")
    library.path.rename(away / library.path.name)
    perf2db(recording, "-o", target)
    assert {row["function"] for row in query(target, "off-cpu")} == {"[libtoy.so]"}
    perf2db("symbolize", target, "--debug-dir", away)
    check(target, library)

"""Seeds for fuzz_perf_data.c: every kind of record, in every form of one file."""

from support.every_record import every_record
from support.perf_writer import Recording
from support.scheduling import Scheduler, ns


def scheduling():
    kernel = Scheduler(Recording())
    kernel.call(0, 100, 0, result=-2)
    kernel.switch(5, 100, 101)
    kernel.hit("sched:sched_stat_runtime", 6, 101, 100, b"first")
    kernel.wake(7, 101, 100)
    kernel.switch(9, 101, 100)
    kernel.recording.lost(1, time=ns(10))
    return kernel.recording


def seeds(folder):
    scheduling().write(folder / "scheduling")
    forms = ({}, {"pipe": True}, {"finished": False}, {"compress": 81}, {"compress": 83})
    for big_endian in (False, True):
        recording = every_record(seed=1, sample_count=8, big_endian=big_endian)
        for number, form in enumerate(forms):
            recording.write(folder / f"{number}-{big_endian}", chunk_size=300, **form)

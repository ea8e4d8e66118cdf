"""Seeds for fuzz_perf_data.c: every kind of record, in every form of one file."""

from support.every_record import every_record


def seeds(folder):
    forms = ({}, {"pipe": True}, {"finished": False}, {"compress": 81}, {"compress": 83})
    for big_endian in (False, True):
        recording = every_record(seed=1, sample_count=8, big_endian=big_endian)
        for number, form in enumerate(forms):
            recording.write(folder / f"{number}-{big_endian}", chunk_size=300, **form)

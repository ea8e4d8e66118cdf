"""Short recordings of the toy library, made on a chosen host and at a chosen time."""

from support.perf_writer import BASIC, CALLCHAIN, Recording
from support.product import perf2db
from support.toy_profiles import EVENT_CONFIGS, random_samples

NAMES = list("abcde")
MIDNIGHT_S = 1_699_920_000


def short_recording(library, samples, minute=0, host="web", threads=None, is_dated=True):
    library.count += 1
    clock = ((MIDNIGHT_S + 60 * minute) * 10**9, 0) if is_dated else None
    recording = Recording(hostname=host, clock=clock)
    recording.time += library.count
    events = {
        name: recording.event(name, BASIC | CALLCHAIN, config=EVENT_CONFIGS[name])
        for name in dict.fromkeys(sample.event for sample in samples)
    }
    library.start(recording, threads)
    for stack, period, event, tid in samples:
        chain = library.chain(stack)
        recording.sample(callchain=chain, period=period, event=events[event], tid=tid)
    return recording.write(library.path.with_name(f"{library.path.name}-{library.count}.data"))


def random_recording(chance, library, minute):
    """Its threads and events come in any order, and some have no page faults."""
    tids = chance.sample(range(100, 110), 4)
    threads = dict(zip(tids, ["main", "worker", "worker", "io"]))
    samples = [
        sample
        for tid in tids
        for event in ["cpu-clock", "page-faults"][: chance.randint(1, 2)]
        for sample in random_samples(chance.random(), NAMES, 12, event=event, tid=tid)
    ]
    chance.shuffle(samples)
    return short_recording(library, samples, minute, threads=threads)


def compact(target, period, *options):
    """Returns the ids of the new profiles."""
    done = perf2db("compact", target, "--older-than", "1d", "--per", period, *options)
    return [int(line) for line in done.stdout.split()]

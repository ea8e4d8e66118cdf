"""Seeds for fuzz_trace.c: short Intel PT traces of every form, with their code, and ARM SPE."""

import shutil

from support import spe_recording as spe
from support import stepping as s
from support.pt_recording import PtRecording
from support.traced_programs import TracedPrograms

FORMS = [
    {},
    {"timing": ("tsc", "mtc", "cyc"), "is_cpu_wide": True},
    {"buffers": "thread", "timing": ()},
    {"is_snapshot": True},
]


def pt_trace(traced, run, steps, **options):
    trace = PtRecording(**options)
    trace.psb_distance = 64
    trace.start(run)
    start = traced.call_of(steps, "main").first
    for cpu in range(2):
        trace.switch_in(cpu)
        part = steps[start + 600 * cpu :][:600]
        trace.run(part[:400])
        if cpu and len(part) > 420:
            trace.overflow(part[400:420])
            trace.fill_buffer()
        trace.run(part[400 + 20 * cpu :])
        trace.switch_out()
        trace.snapshot(200) if trace.is_snapshot else trace.save(100)
    return trace


def seeds(folder):
    files = folder.with_name("trace-files")
    shutil.rmtree(files, ignore_errors=True)
    files.mkdir()
    traced = TracedPrograms(files)
    kernel = traced.kernel()
    kernel.write_kcore_dir(files / "kcore_dir")
    for way, options in zip(["signals", "longjmp", "ptwrite", "tail"], FORMS):
        run = traced.run(way)
        pt_trace(traced, run, run.steps, **options).recording.write(folder / way)
        steps = kernel.around([step for step in run.steps if step.kind != s.PTWRITE])
        trace = pt_trace(traced, run, steps, kernel=kernel, **options)
        trace.recording.write(folder / f"{way}-kernel", pipe=True)
    for name in ("is_by_thread", "has_new_settings"):
        trace = spe.SpeRecording(**{name: True})
        for kind in spe.OPERATIONS:
            trace.add(spe.Operation(0x1000, kind, 0xFFF, 9, 2, 1, 0x2000, 0x3000, 8, 0x1008, 100))
        trace.report()
        trace.write(folder / name)

"""Run by `make test-builds`, with the program that was built with WITH_IPT=0."""

from support.product import convert, perf2db
from support.pt_recording import PtRecording
from support.spe_recording import Operation, SpeRecording


def test_intel_pt_is_not_decoded_and_says_so(tmp_path):
    trace = PtRecording()
    trace.switch_in()
    path = trace.write(tmp_path / "data")
    assert "built without libipt" in perf2db(path, "-o", tmp_path / "db").stderr
    refused = perf2db(path, "-o", tmp_path / "db", "--itrace=b", status=1)
    assert "built without libipt" in refused.stderr


def test_arm_spe_is_still_decoded(tmp_path):
    trace = SpeRecording()
    trace.add(Operation(0x1000, latency=77))
    assert convert(trace.write(tmp_path / "data")).column("select weight from sample_memory") == [
        77
    ]

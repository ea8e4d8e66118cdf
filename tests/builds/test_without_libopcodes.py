"""A build with WITH_BFD=0 annotates source, and says why it shows no instructions."""

from support.annotated import Annotated
from support.product import perf2db


def test_asm_is_refused(tmp_path):
    recording = Annotated(tmp_path / "project").record()
    assert "outer works" in perf2db("annotate", recording).stdout
    assert "WITH_BFD=0" in perf2db("annotate", recording, "--asm", status=2).stderr
